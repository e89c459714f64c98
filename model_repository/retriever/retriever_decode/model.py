from sublink.serving.models.ned_ner import DecodeProbes

TritonPythonModel = DecodeProbes
