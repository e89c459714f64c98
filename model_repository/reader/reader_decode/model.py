from sublink.serving.models.ned_ner import DecodeAnswers

TritonPythonModel = DecodeAnswers
