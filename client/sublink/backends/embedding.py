"""The name encoder's two ends, for every backend: names to rows, and the rows' vectors to the names'."""

from collections.abc import Sequence

from sublink.backends.rows import Ints, Packer, Rows, max_segments
from sublink_kb.vectors import Floats


def encode(packer: Packer, names: Sequence[str], *, packed: bool) -> tuple[Rows, Ints]:
    """The rows, and which of their vectors is each name's. A name is known by as much of it as fits a row."""
    encodings = packer.tokenizer.encode_batch_fast(list(names), add_special_tokens=False)
    rows, slots, segments = packer.pack([e.ids[: packer.room] for e in encodings], one_per_row=not packed)
    return rows, slots // packer.width * max_segments(packer.width) + segments - 1


def decode(vectors: Floats, places: Ints) -> Floats:
    return vectors.reshape(-1, vectors.shape[-1])[places]
