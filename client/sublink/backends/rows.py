"""Packing sequences of tokens into rows of one width: the input of every graph.

`segment_ids` number a row's sequences from 1 and keep them from seeing each other; 0 marks unused room.
`position_ids` start again at 0 in each sequence.
"""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sublink.backends.words import Words

Ints = NDArray[np.int32]
INPUTS = ("input_ids", "segment_ids", "position_ids")


class Rows(NamedTuple):
    """Three arrays of shape [rows, width], named as the graphs' inputs."""

    input_ids: Ints
    segment_ids: Ints
    position_ids: Ints


def max_segments(width: int) -> int:
    """The most sequences in one row, and so the number of vectors that an encoder returns for it."""
    return width // 4


def join(parts: Sequence[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _place(lengths: list[int], width: int) -> tuple[list[int], list[int]]:
    """Each sequence's first slot and segment id. Longest first, each into the fullest row with room."""
    slots, segments, limit = [0] * len(lengths), [0] * len(lengths), max_segments(width)
    with_room: list[list[int]] = [[] for _ in range(width + 1)]  # rows, by how much room they have left
    rooms = 0  # bit n is set while with_room[n] is not empty
    counts: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        length = lengths[index]
        if fitting := rooms >> length:
            room = length + (fitting & -fitting).bit_length() - 1
            row = with_room[room].pop()
            rooms ^= (not with_room[room]) << room
        else:
            room, row = width, len(counts)
            counts.append(0)
        counts[row] += 1
        slots[index], segments[index] = (row + 1) * width - room, counts[row]
        if counts[row] < limit:
            with_room[room - length].append(row)
            rooms |= 1 << (room - length)
    return slots, segments


class Packer:
    """A tokenizer, and the rows that its model takes."""

    def __init__(self, tokenizer_json: bytes, width: int) -> None:
        self.width = width
        self.tokenizer = Tokenizer.from_buffer(tokenizer_json)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        sample = self.tokenizer.encode("a")
        content = [place for place, sequence in enumerate(sample.sequence_ids) if sequence is not None]
        self.prefix, self.suffix = sample.ids[: content[0]], sample.ids[content[-1] + 1 :]
        self.room = width - len(self.prefix) - len(self.suffix)
        self.words, self._positions = Words(self.tokenizer), array("i", range(width))

    def pack(self, sequences: Sequence[list[int]], *, one_per_row: bool = False) -> tuple[Rows, Ints, Ints]:
        """The rows (at least one), and each sequence's first slot in them, flattened, and segment id."""
        lengths = [len(sequence) + self.width - self.room for sequence in sequences]
        if one_per_row:
            slots, segments = list(range(0, len(lengths) * self.width, self.width)), [1] * len(lengths)
        else:
            slots, segments = _place(lengths, self.width)
        size = (max(slots, default=0) // self.width + 1) * self.width
        flat = array("i", bytes(12 * size))  # for so few numbers, slices of it are faster than NumPy
        for sequence, slot, segment, length in zip(sequences, slots, segments, lengths, strict=True):
            flat[slot : slot + length] = array("i", self.prefix + sequence + self.suffix)
            flat[size + slot : size + slot + length] = array("i", (segment,)) * length
            flat[2 * size + slot : 2 * size + slot + length] = self._positions[:length]
        flat[size] = 1  # even with nothing to pack, a graph needs one token
        rows = Rows(*np.frombuffer(flat, np.int32).reshape(3, -1, self.width))
        return rows, np.array(slots, np.int32), np.array(segments, np.int32)
