from sublink.serving.models.ned_ner import TokenisePassages

TritonPythonModel = TokenisePassages
