from sublink.serving.models.link import Link

TritonPythonModel = Link
