from sublink.serving.models.generator import Generate

TritonPythonModel = Generate
