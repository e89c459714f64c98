"""Batches for the tagger, in which some mentions give way to KB names of their type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sublink_export.training.loop import Arrays
from sublink_export.training.rows import Ints, Packer, ranges
from sublink_export.training.tags import to_spans
from sublink_export.training.tokens import MAX_TOKENS, Tokens, WindowSampler, bracket, encode
from sublink_kb.concept import Concept

_SHORT_WINDOW = 60  # linking may cut a sentence to this
_CUT_SHARE = 0.25
_HEADING_WEIGHT = 4  # concepts with a place in a tree are the common ones


@dataclass(frozen=True, slots=True)
class Tagged:
    tokens: Tokens
    targets: NDArray[np.float16]  # each token's distribution over the labels


class Names:
    """The KB's names of the tagger's types. Short ones are drawn more often, as authors write them more."""

    def __init__(self, concepts: Iterable[Concept], types: Sequence[str], tokenizer: Any) -> None:
        listed = sorted(
            (types.index(kind), name, _HEADING_WEIGHT if concept.tree_numbers else 1)
            for concept in concepts
            for kind in concept.types
            if kind in types
            for name in concept.names
            if ", " not in name  # "Failure, Renal" is for indexes
        )
        kinds = np.array([kind for kind, _, _ in listed], np.int64)
        self.ids, self._lengths = encode([f" {name}" for _, name, _ in listed], tokenizer)
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.labels = np.repeat(2 * kinds + 2, self._lengths)
        self.labels[self._starts[self._lengths > 0]] -= 1
        weights = np.array([weight for *_, weight in listed]) / np.maximum(self._lengths, 4) ** 2
        self._edges = np.cumsum(np.append(0, weights * (self._lengths > 0)))
        self._type_edges = self._edges[np.searchsorted(kinds, np.arange(len(types) + 1))]
        self.types = np.flatnonzero(np.diff(self._type_edges))

    def draw(self, kinds: NDArray[np.int32], rng: np.random.Generator) -> tuple[Ints, Ints]:
        """The first token and length of a name for each type number."""
        points = rng.uniform(self._type_edges[kinds], self._type_edges[kinds + 1])
        chosen = np.searchsorted(self._edges, points, side="right") - 1
        return self._starts[chosen], self._lengths[chosen]


class TaggedText:
    """All corpora and names lie in one array, and a batch is a list of places in it."""

    def __init__(
        self,
        corpora: Sequence[Tagged],
        sampler: WindowSampler,
        names: Names,
        *,
        swap: float,
        tokenizer: Any,
        packer: Packer,
    ) -> None:
        self._sampler, self._names, self._swap = sampler, names, swap
        self._tokenizer, self._packer = tokenizer, packer
        one_hot = np.eye(corpora[0].targets.shape[1], dtype=np.float16)
        self._ids = np.concatenate([*(corpus.tokens.ids for corpus in corpora), names.ids])
        self._targets = np.concatenate([*(corpus.targets for corpus in corpora), one_hot[names.labels]])
        self._mention_length, self._mention_type = np.zeros((2, len(self._ids)), np.int32)  # at first tokens
        self._names_start = 0
        for corpus in corpora:
            spans = to_spans(corpus.targets.argmax(1), corpus.tokens)
            sure = corpus.targets[spans[:, 0], 2 * spans[:, 2] + 1] > 0.7
            first, end, kind = spans[sure & np.isin(spans[:, 2], names.types)].T
            self._mention_length[self._names_start + first] = end - first
            self._mention_type[self._names_start + first] = kind
            self._names_start += len(corpus.targets)

    def __call__(self, rng: np.random.Generator) -> Arrays:
        starts, lengths, corpus = self._sampler.draw(rng)
        places, window = ranges(starts, lengths), np.repeat(np.arange(len(lengths)), lengths)
        # Each token stands for a run of places: itself, or a whole name, or nothing if its mention has gone.
        runs = np.ones_like(places)
        swapped = np.flatnonzero((self._mention_length[places] > 0) & (rng.random(len(places)) < self._swap))
        runs[ranges(swapped, self._mention_length[places[swapped]].astype(np.int64))] = 0
        name_starts, runs[swapped] = self._names.draw(self._mention_type[places[swapped]], rng)
        places[swapped] = self._names_start + name_starts
        places, lengths = ranges(places, runs), np.bincount(window, runs).astype(np.int64)

        kept = np.minimum(lengths, np.where(rng.random(len(lengths)) < _CUT_SHARE, _SHORT_WINDOW, MAX_TOKENS))
        skipped = (lengths - kept) * rng.integers(2, size=len(lengths))
        places = places[ranges(np.cumsum(lengths) - lengths + skipped, kept)]
        ids, lengths, inner = bracket(self._ids[places], kept, self._tokenizer)
        batch = self._packer.pack(ids, lengths)
        targets, corpus = self._targets[places], np.repeat(corpus, kept)
        return batch | {"slots": batch["slots"][inner], "targets": targets, "corpus": corpus}
