"""The two ends of the tagger's ensemble."""

from itertools import accumulate, pairwise

import msgspec
import numpy as np

from sublink.backends import tagging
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


class Decode(Step):
    def run(self, inputs: Tensors) -> Tensors:
        row_ends, word_ends = np.cumsum(inputs["sizes"], axis=0)[:-1].T
        documents = zip(
            np.split(inputs["probabilities"], row_ends), np.split(inputs["words"], word_ends), strict=True
        )
        spans = [msgspec.json.encode(tagging.decode(*pair, self.model.labels)) for pair in documents]
        return {"spans": np.array(spans, object)}
