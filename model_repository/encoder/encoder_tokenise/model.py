from sublink.serving.models.encoder import Tokenise

TritonPythonModel = Tokenise
