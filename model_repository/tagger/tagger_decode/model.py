from sublink.serving.models.tagger import Decode

TritonPythonModel = Decode
