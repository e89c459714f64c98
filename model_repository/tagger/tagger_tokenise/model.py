from sublink.serving.models.tagger import Tokenise

TritonPythonModel = Tokenise
