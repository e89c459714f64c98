"""A sequence-to-sequence model: its tokenizer and its two graphs, in this process or in Triton."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sublink.backends.rows import Packer
from sublink.decoding.beam import Constraint, Hypothesis, S, search
from sublink.decoding.cache import Graph, TreeCache

BATCH_TOKENS = 256  # of the sources in one search. Every token attends over all of them, behind a mask.


def _batches(sources: Sequence[list[int]]) -> Iterator[slice]:
    start = size = 0
    for end, source in enumerate(sources):
        if size and size + len(source) > BATCH_TOKENS:
            yield slice(start, end)
            start, size = end, 0
        size += len(source) + 2
    if size:
        yield slice(start, len(sources))


@dataclass(frozen=True, slots=True)
class Seq2Seq:
    packer: Packer
    start_token: int
    encoder: Graph
    decoder: Graph
    style: str = ""  # as in the manifest

    def read(self, sources: Sequence[list[int]]) -> TreeCache:
        """Run the encoder. Each source must fit a row, and comes without the tokenizer's special tokens."""
        rows, slots, _ = self.packer.pack(sources)
        (memory,) = self.encoder(rows._asdict())
        flat, special = memory.reshape(-1, memory.shape[-1]), self.packer.width - self.packer.room
        spans = zip(slots.tolist(), sources, strict=True)
        return TreeCache(self.decoder, [flat[slot : slot + len(source) + special] for slot, source in spans])

    def decode(
        self, sources: Sequence[list[int]], constraints: Sequence[Constraint[S]], *, beams: int, margin: float
    ) -> Iterator[list[Hypothesis[S]]]:
        """Each source's best outputs. Their last digits depend on the other sources of the call."""
        for batch in _batches(sources):
            cache = self.read(sources[batch])
            yield from search(cache, constraints[batch], self.start_token, beams=beams, margin=margin)
