"""A decoder's key-value cache, kept as a tree of tokens.

A token attends to its ancestors alone. So hypotheses share what they have in common, nothing is reordered
when a beam changes, and one pass reads many tokens of many hypotheses of many sources, with no padding.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublink.backends.rows import Ints
from sublink_kb.vectors import Floats

NOTHING = 0  # the slot that a sequence's first token follows
LIKELIEST = 4  # how many free choices the graph reports after each token
MAX_NEW, MAX_CHOICES = 256, 64  # tokens in one call of the graph, and choices after each


class Step(NamedTuple):
    """The decoder graph's inputs, for N new tokens, P cached ones and S source tokens."""

    token_ids: Ints  # [N]
    positions: Ints  # [P + N]
    past: Floats  # [P, features]: every layer's keys and values
    sees: NDArray[np.bool_]  # [N, P + N]
    source: Floats  # [S, features]: the same for attending to the source, from the encoder graph
    reads: NDArray[np.bool_]  # [N, S]
    choices: Ints  # [N, any]: the next tokens to score


class Scores(NamedTuple):
    """The decoder graph's outputs."""

    log_probs: Floats  # of `choices`, over the whole vocabulary
    likeliest_ids: Ints  # [N, LIKELIEST]
    likeliest_log_probs: Floats
    present: Floats  # [N, features]


Graph = Callable[[Mapping[str, NDArray[Any]]], Sequence[NDArray[Any]]]


class TreeCache:
    """The state of one search. Each token that is fed gets the next slot, starting at `next_slot`."""

    def __init__(self, decoder: Graph, memories: Sequence[Floats]) -> None:
        self._decoder, self._memories = decoder, memories
        self._reading: list[int] = []
        self._source, self._owners = memories[0], np.zeros(0, np.int32)
        # NOTHING has a place that no token sees, because Triton and TensorRT refuse empty tensors.
        self._slots, self._positions = np.array([NOTHING]), np.array([-1], np.int32)
        self._past, self._sees = np.zeros_like(memories[0][:1]), np.zeros((1, 1), bool)
        self.next_slot = NOTHING + 1

    def feed(self, sources: list[int], tokens: list[int], parents: list[int], choices: Ints) -> Scores:
        """Read tokens, each for one source and after the slot of its parent, which may be among them."""
        parts = (slice(start, start + MAX_NEW) for start in range(0, len(tokens), MAX_NEW))
        scores = [self._run(sources[part], tokens[part], parents[part], choices[part]) for part in parts]
        return scores[0] if len(scores) == 1 else Scores(*map(np.concatenate, zip(*scores, strict=True)))

    def _run(self, sources: list[int], tokens: list[int], parents: list[int], choices: Ints) -> Scores:
        if (reading := sorted(set(sources))) != self._reading:
            memories = [self._memories[source] for source in reading]
            self._reading, self._source = reading, np.concatenate(memories)
            self._owners = np.repeat(reading, [len(memory) for memory in memories])
        cached, total = len(self._slots), len(self._slots) + len(tokens)
        self._slots = np.append(self._slots, np.arange(len(tokens)) + self.next_slot)
        self.next_slot += len(tokens)
        sees = np.zeros((total, total), bool)
        sees[:cached, :cached] = self._sees
        for place, parent in enumerate(np.searchsorted(self._slots, parents).tolist(), cached):
            sees[place] = sees[parent]
            sees[place, place] = True
        self._sees = sees
        self._positions = np.append(self._positions, sees[cached:].sum(1) - 1).astype(np.int32)
        reads = np.array(sources)[:, None] == self._owners
        ids = np.array(tokens, np.int32)
        step = Step(ids, self._positions, self._past, sees[cached:], self._source, reads, choices)
        scores = Scores(*self._decoder(step._asdict()))
        self._past = np.concatenate([self._past, scores.present])
        return scores

    def keep(self, slots: list[int]) -> None:
        """Forget all but these slots and their ancestors."""
        needed = np.logical_or.reduce(self._sees[np.searchsorted(self._slots, slots)])
        needed[0] = True
        self._slots, self._positions, self._past = (
            self._slots[needed],
            self._positions[needed],
            self._past[needed],
        )
        self._sees = self._sees[needed][:, needed]
