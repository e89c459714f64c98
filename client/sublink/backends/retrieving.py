"""The retriever's two ends, for every backend: a document's passages to rows, and the rows to probes.

For each token the graph gives a salience, and a unit vector in the name encoder's space. One vector for a
whole passage blurs its concepts together, so every salient token is a query of its own.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sublink.backends.rows import Ints, Packer, Rows
from sublink_kb.vectors import Floats

FLOOR = 0.1  # a less salient token is a probe only where its passage has no better one
_PER_PASSAGE = 24


class Probes(NamedTuple):
    """A document's queries, by passage, the most salient first."""

    passages: Ints
    ends: Ints  # of the token, within its passage
    saliences: Floats
    vectors: Floats


def window_starts(count: int, room: int) -> range:
    """Where windows of `room` tokens start, so that they cover `count` and overlap by a quarter."""
    overlap = room // 4
    return range(0, max(count - overlap, min(count, 1)), room - overlap)


def encode(packer: Packer, passages: Sequence[str]) -> tuple[Rows, Ints]:
    """One document's rows, and its tokens as [slot, passage, start, end]. A token may be in two windows."""
    sequences, owners, offsets = [], [], []
    for number, text in enumerate(passages):
        encoding = packer.tokenizer.encode(text, add_special_tokens=False)
        ids, places = encoding.ids, encoding.offsets
        for start in window_starts(len(ids), packer.room):
            sequences.append(ids[start : start + packer.room])
            offsets += places[start : start + packer.room]
            owners.append(number)
    rows, slots, _ = packer.pack(sequences)
    sizes = np.fromiter(map(len, sequences), np.int32)
    tokens = np.empty((len(offsets), 4), np.int32)
    tokens[:, 0] = np.repeat(slots + len(packer.prefix) - np.cumsum(sizes) + sizes, sizes)
    tokens[:, 0] += np.arange(len(offsets), dtype=np.int32)
    tokens[:, 1] = np.repeat(np.array(owners, np.int32), sizes)
    tokens[:, 2:] = np.fromiter(chain.from_iterable(offsets), np.int32).reshape(-1, 2)
    return rows, tokens


def decode(output: Floats, tokens: Ints) -> Probes:
    flat = output.reshape(-1, output.shape[-1])
    slots, passages, _, ends = tokens[np.lexsort((-flat[tokens[:, 0], 0], tokens[:, 1]))].T
    saliences = flat[slots, 0].astype(np.float32)
    ranks = np.arange(len(slots)) - np.searchsorted(passages, passages)
    kept = (ranks == 0) | ((saliences >= FLOOR) & (ranks < _PER_PASSAGE))
    return Probes(passages[kept], ends[kept], saliences[kept], flat[slots[kept], 1:].astype(np.float32))
