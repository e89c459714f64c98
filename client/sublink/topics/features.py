"""An article's candidate topics, each as a row of numbers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublink.topics.concepts import Facts, facts_of
from sublink.topics.evidence import Evidence, Naming
from sublink.topics.habits import Habits, circumstances, cues_of
from sublink_kb.store import KB

Floats = NDArray[np.float32]

_TREES = ("D01", "D02", "D03", "D04", "D06", "D08", "D09", "D10", "D12", "D13", "D20", "D23", "D26", "D27")
_ASSOCIATED = 8  # candidates that only other words and concepts suggest
_LEAST_ASSOCIATION = 0.1
_NAMING, _RATES, _CUES, _KIN, _ANY = 13, 6 * 3, 3 * 3, 9, 15
WIDTH = _NAMING + _RATES + _CUES + _KIN + _ANY + len(_TREES)


class Sheet(NamedTuple):
    concepts: list[int]
    features: Floats
    below: dict[int, list[int]]  # the named concepts under each heading


class Featurer:
    def __init__(self, kb: KB, habits: Habits) -> None:
        self._habits = habits
        self.facts = lru_cache(50_000)(partial(facts_of, kb))
        self._rows = [kb.find_id(concept) for concept in habits.topics]
        self._place = {row: place for place, row in enumerate(self._rows) if row is not None}
        self._cue = lru_cache(50_000)(self._read_cue)
        self._by_word: dict[str, list[tuple[int, frozenset[str]]]] = defaultdict(list)
        names = [(row, name) for row in self._place for name in self.facts(row).names[:1]]
        frequency = Counter(word for _, name in names for word in name)
        for row, name in names:
            self._by_word[min(name, key=lambda word: (frequency[word], word))].append((row, name))

    def _read_cue(self, cue: str) -> tuple[NDArray[np.intp], Floats]:
        """The topics that go with a cue, and how often. A rare cue is believed less."""
        documents, *pairs = self._habits.cues[cue]
        return np.array(pairs[::2], np.intp), np.divide(pairs[1::2], documents + 3, dtype=np.float32)

    def _associations(self, evidence: Evidence) -> Floats:
        """For each known topic and kind of cue: the strongest, their sum, and the sum of their squares."""
        found = np.zeros((_CUES, len(self._rows) + 1), np.float32)  # the last column is for unknown topics
        for kind, cues in enumerate(cues_of(evidence, [self.facts(row).id for row in evidence.chemicals])):
            if known := [self._cue(cue) for cue in cues if cue in self._habits.cues]:
                topics, shares = (np.concatenate(column) for column in zip(*known, strict=True))
                np.maximum.at(found[3 * kind], topics, shares)
                np.add.at(found[3 * kind + 1], topics, shares)
                np.add.at(found[3 * kind + 2], topics, shares * shares)
        return found

    def candidates(self, evidence: Evidence) -> tuple[dict[int, list[int]], list[int]]:
        """The headings above the named chemicals, and the topics whose words are all in the summary."""
        below = defaultdict[int, list[int]](list)
        for row in evidence.chemicals:
            for ancestor in self.facts(row).above:
                below[ancestor].append(row)
        listed = (entry for word in evidence.words for entry in self._by_word.get(word, ()))
        return below, [row for row, name in listed if name <= evidence.words]

    def __call__(self, evidence: Evidence) -> Sheet:
        associations, (below, worded) = self._associations(evidence), self.candidates(evidence)
        strength = associations[::3].max(axis=0) + 0.2 * np.log1p(associations[2::3].sum(axis=0))
        strong = np.flatnonzero(strength >= _LEAST_ASSOCIATION)
        best = strong[np.argsort(-strength[strong], kind="stable")[:_ASSOCIATED]]
        parents = (parent for row in evidence.chemicals for parent in self.facts(row).parents)
        associated = (row for place in best if (row := self._rows[place]) is not None)
        concepts = sorted({*evidence.chemicals, *parents, *worded, *associated})
        most = max((naming.times for naming in evidence.chemicals.values()), default=1)
        cues = np.sqrt(associations[:, [self._place.get(row, -1) for row in concepts]].T).tolist()
        rows = [
            [
                *self._named(self.facts(row), evidence.chemicals.get(row), most),
                *own_cues,
                *self._kin(row, evidence, below.get(row, []), most),
                *self._any(row, evidence),
            ]
            for row, own_cues in zip(concepts, cues, strict=True)
        ]
        return Sheet(concepts, np.array(rows, np.float32).reshape(len(concepts), WIDTH), below)

    def _rate(self, keys: Iterable[str], usual: float) -> tuple[float, float, float]:
        """How much more often than usual a topic was listed then: the mean, the least, and on how many."""
        counts = [self._habits.rates.get(key, (0, 0)) for key in keys]
        lifts = [(listed + 2 * usual) / (met + 2) - usual for met, listed in counts]
        return sum(lifts) / len(lifts), min(lifts), math.log1p(max(counts)[0])

    def _named(self, facts: Facts, naming: Naming | None, most: float) -> list[float]:
        if naming is None:
            return [0.0] * (_NAMING + _RATES)
        values = [1, naming.times < 2, math.log(naming.times), naming.times / most, naming.linked]
        values += [naming.nested, naming.titled, naming.first, naming.last, naming.score * naming.linked]
        values += [naming.similar, len(naming.written) <= 3, math.log1p(len(naming.written))]
        groups = circumstances(facts.id, naming, facts.branch)
        return values + [value for keys in groups for value in self._rate(keys, 0.45)]

    def _kin(self, row: int, evidence: Evidence, below: list[int], most: float) -> list[float]:
        """Indexers list the narrowest heading that fits, and with a supplementary concept its headings."""
        named = evidence.chemicals
        children = [child for child in below if row in self.facts(child).parents]
        mapped = [child for child in children if self.facts(child).supplementary]
        return [
            *(max((named[c].times / most for c in group), default=0) for group in (below, children, mapped)),
            *(any(named[c].titled for c in group) for group in (below, children, mapped)),
            math.log1p(len(below)),
            math.log1p(len(children)),
            any(ancestor in named for ancestor in self.facts(row).above),
        ]

    def _any(self, row: int, evidence: Evidence) -> list[float]:
        facts, place = self.facts(row), self._place.get(row)
        shares = [
            max((len(name & words) / len(name) for name in facts.names), default=0)
            for words in (evidence.words, evidence.title_words)
        ]
        unnamed = row not in evidence.chemicals
        return [
            *shares,
            *(share == 1 for share in shares),
            math.log1p(len(facts.names[0]) if facts.names else 0),
            0 if place is None else math.log1p(10_000 * self._habits.listed[place] / self._habits.documents),
            facts.supplementary,
            min(facts.depth, 6),
            math.log1p(len(evidence.chemicals)),
            math.log1p(sum(naming.titled for naming in evidence.chemicals.values())),
            math.log(min(max(evidence.length, 200), 2_000)),
            *(
                unnamed * self._rate([f"{how} {facts.id}"], 0.1)[part]
                for how in ("above", "worded")
                for part in (0, 2)
            ),
            *(tree in facts.trees for tree in _TREES),
        ]
