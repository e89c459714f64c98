"""The two ends of the name encoder's ensemble."""

from sublink.backends import embedding
from sublink.serving.models.step import Step, Tensors, TokeniseStep


class Tokenise(TokeniseStep):
    def run(self, inputs: Tensors) -> Tensors:
        self.check_rows(inputs["text"].size)
        rows, places = embedding.encode(self.packer, self.texts(inputs), packed=False)
        return self.outputs(rows, places=places)


class Decode(Step):
    def run(self, inputs: Tensors) -> Tensors:
        return {"embeddings": embedding.decode(inputs["vectors"], inputs["places"])}
