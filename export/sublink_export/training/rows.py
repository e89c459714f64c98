"""Token sequences packed into rows, so that hardly any work goes into padding."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink_export.training.loop import Arrays, Batch

Ints = NDArray[np.int64]

WIDTH = 128
# These take a mask for each pair of tokens, and count positions from 0. Others get a row for each sequence.
_PACKABLE = ("bert", "electra", "megatron-bert")


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> Ints:
    """`arange(start, start + length)` for each pair, joined."""
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))


def _row_starts(lengths: Ints) -> Ints:
    """Fill each row with the longest sequence that still fits."""
    waiting = np.argsort(lengths, kind="stable").tolist()
    sizes, starts, at = sorted(lengths.tolist()), [0] * len(lengths), 0
    while waiting:
        room = WIDTH - at % WIDTH
        if fitting := bisect_right(sizes, room):
            starts[waiting.pop(fitting - 1)] = at
            at += sizes.pop(fitting - 1)
        else:
            assert room < WIDTH, "a sequence is longer than a row"
            at += room
    return np.array(starts)


class Packer:
    """Lays sequences out for one model, and gives them to it so that none sees another."""

    def __init__(self, config: Any) -> None:
        self._shares_rows = config.model_type in _PACKABLE
        self._pad = config.pad_token_id or 0

    def pack(self, ids: NDArray[Any], lengths: Ints) -> Arrays:
        """`ids` holds the sequences end to end. `slots` is where each token went in the flattened rows."""
        width = WIDTH if self._shares_rows else int(lengths.max())
        starts = _row_starts(lengths) if self._shares_rows else np.arange(len(lengths)) * width
        slots = ranges(starts, lengths)
        rows = np.zeros((3, starts.max() // width + 1, width), np.int64)
        rows[0] = self._pad
        segments = np.repeat(np.arange(len(lengths)) + 1, lengths)
        rows.reshape(3, -1)[:, slots] = ids, ranges(np.zeros_like(lengths), lengths), segments
        return {"rows": rows, "slots": slots}

    def inputs(self, batch: Batch) -> Batch:
        ids, positions, segments = batch["rows"]
        if not self._shares_rows:
            return {"input_ids": ids, "attention_mask": (segments > 0).long()}
        return {
            "input_ids": ids,
            "position_ids": positions,
            "token_type_ids": ids.new_zeros(ids.shape),
            "attention_mask": segments[:, :, None] == segments[:, None, :],
        }
