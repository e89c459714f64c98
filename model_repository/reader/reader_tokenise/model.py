from sublink.serving.models.ned_ner import TokeniseQuestions

TritonPythonModel = TokeniseQuestions
