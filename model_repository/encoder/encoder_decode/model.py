from sublink.serving.models.encoder import Decode

TritonPythonModel = Decode
