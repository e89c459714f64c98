"""The two ends of the tagger's ensemble."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import msgspec
import numpy as np

from sublink.backends import ensemble, tagging
from sublink.backends.rows import join
from sublink.serving.models.step import Step, Tensors, TokeniseStep
from sublink_kb.errors import UsageError


class Tokenise(TokeniseStep):
    def run(self, inputs: Tensors) -> Tensors:
        sentences = self.texts(inputs)
        counts = inputs["sentence_counts"].tolist() if "sentence_counts" in inputs else [len(sentences)]
        if sum(counts) != len(sentences) or min(counts) < 0:
            raise UsageError(f'"sentence_counts" must be counts that add up to the {len(sentences)} texts.')
        self.check_rows(len(counts))
        cuts = pairwise(accumulate(counts, initial=0))
        rows, words = zip(*(tagging.encode(self.packer, sentences[a:b]) for a, b in cuts), strict=True)
        sizes = [(len(part.input_ids), len(found)) for part, found in zip(rows, words, strict=True)]
        return self.outputs(join(rows), words=np.concatenate(words), sizes=np.array(sizes))


def _by_document(inputs: Tensors, number: str) -> Iterator[ensemble.Tagged]:
    row_ends, word_ends = np.cumsum(inputs[f"sizes{number}"], axis=0)[:-1].T
    probabilities = np.split(inputs[f"probabilities{number}"], row_ends)
    return map(ensemble.Tagged, probabilities, np.split(inputs[f"words{number}"], word_ends))


class Decode(Step):
    def run(self, inputs: Tensors) -> Tensors:
        documents = zip(*(_by_document(inputs, number) for number in self.model.parts()), strict=True)
        spans = [msgspec.json.encode(ensemble.decode(self.model, tagged)) for tagged in documents]
        return {"spans": np.array(spans, object)}
