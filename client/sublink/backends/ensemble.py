"""Several taggers as one: a weighted mean of their probabilities, over the pieces of text that all see."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from sublink.backends import Span, tagging
from sublink.backends.rows import Ints
from sublink.bundle import Model
from sublink_kb.vectors import Floats

_SENTENCE = 1 << 32  # a place in a document is its sentence times this, plus its offset


class Tagged(NamedTuple):
    """What one tagger made of one document: its graph's output, and the words from `tagging.encode`."""

    probabilities: Floats
    words: Ints


def labels_of(types: Sequence[str]) -> tuple[str, ...]:
    """An ensemble's labels. It has no O: each type is averaged alone, among the members that know it."""
    return tuple(f"{edge}-{kind}" for kind in types for edge in "BI")


def align(members: Sequence[Ints]) -> tuple[Ints, Ints]:
    """The units, in the form of words, and for each member the word that holds each unit.

    A unit is what one word of every member has in common. So a word is cut wherever another tokenizer cuts
    it, and a character that some tokenizer drops, such as a space, is in no unit.
    """
    places = [words[:, 1:2].astype(np.int64) * _SENTENCE + words[:, 2:] for words in members]
    starts = reduce(np.union1d, (words[:, 0] for words in places))
    holders = np.array([np.searchsorted(words[:, 0], starts, side="right") - 1 for words in places], np.int32)
    # Before a member's first word the holder is -1, and so finds the end appended here.
    ends = np.min([np.append(words[:, 1], 0)[at] for words, at in zip(places, holders, strict=True)], axis=0)
    kept = starts < ends
    units = np.arange(kept.sum()), *np.divmod(starts[kept], _SENTENCE), ends[kept] % _SENTENCE
    return np.column_stack(units).astype(np.int32), holders[:, kept]


def votes(members: Sequence[Model], tagged: Sequence[Tagged], types: Sequence[str]) -> tuple[Ints, Floats]:
    """The units, and the chances of B and I as [member, unit, type, 2]: 0 for a type a member lacks."""
    units, holders = align([one.words for one in tagged])
    labels = labels_of(types)
    chances = np.zeros((len(members), len(units), len(labels)), np.float32)
    for member, (probabilities, words), held, own in zip(members, tagged, holders, chances, strict=True):
        of_unit = probabilities.reshape(-1, len(member.labels))[words[held, 0]]
        for column, label in enumerate(labels):
            if label in member.labels:
                own[:, column] = of_unit[:, member.labels.index(label)]
        later = np.flatnonzero(held[1:] == held[:-1]) + 1  # the rest of a word goes on with what it began
        own[later, 1::2] += own[later, ::2]
        own[later, ::2] = 0
    return units, chances.reshape(len(members), len(units), len(types), 2)


def decode(tagger: Model, tagged: Sequence[Tagged]) -> list[Span]:
    """One document's spans, from each of `tagger.parts()`."""
    if not tagger.members:
        return tagging.decode(*tagged[0], tagger.labels)
    types = tagging.label_types(tagger.labels)
    units, chances = votes(tagger.members, tagged, types)
    weights = np.array([[m.weights.get(kind, 0) for kind in types] for m in tagger.members], np.float32)
    mean = (chances * weights[:, None, :, None]).sum(axis=0)  # not by BLAS, whose rounding varies by build
    return tagging.decode(mean.reshape(len(units), 2 * len(types)), units, labels_of(types))
