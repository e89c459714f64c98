"""Counting indexers' habits in a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sublink.topics.evidence import Evidence
from sublink.topics.features import Featurer
from sublink.topics.habits import Habits, circumstances, cues_of
from sublink_kb.store import KB

_LEAST_TOGETHER, _LEAST_SHARE, _LEAST_LIFT = 2, 0.05, 4.0  # for a cue and a topic to be associated
_TOPICS_PER_CUE = 8


class Example(NamedTuple):
    evidence: Evidence
    topics: frozenset[int]  # rows of the KB
    listed: int  # with those that the KB lacks


def _met(example: Example, featurer: Featurer) -> Iterator[tuple[str, bool]]:
    """Each circumstance of each candidate, and whether the candidate was listed."""
    evidence, topics, _ = example
    for row, naming in evidence.chemicals.items():
        facts = featurer.facts(row)
        yield from (
            (key, row in topics) for keys in circumstances(facts.id, naming, facts.branch) for key in keys
        )
    parents = {parent for row in evidence.chemicals for parent in featurer.facts(row).parents}
    for how, rows in (("above", parents), ("worded", featurer.candidates(evidence)[1])):
        unnamed = (row for row in rows if row not in evidence.chemicals)
        yield from ((f"{how} {featurer.facts(row).id}", row in topics) for row in unnamed)


def _cues(examples: Sequence[Example], kb: KB, rows: list[int], listed: list[int]) -> dict[str, list[int]]:
    place = {row: at for at, row in enumerate(rows)}
    numbers: dict[str, int] = {}
    seen, together = [], []
    for evidence, topics, _ in examples:
        kinds = cues_of(evidence, [kb.ids[row] for row in evidence.chemicals])
        seen.append(np.array([numbers.setdefault(c, len(numbers)) for cues in kinds for c in cues], np.int64))
        together += [seen[-1] * len(rows) + place[row] for row in topics]
    documents = np.bincount(np.concatenate(seen))
    pairs, counts = np.unique(np.concatenate([np.zeros(0, np.int64), *together]), return_counts=True)
    cue, topic = np.divmod(pairs, max(len(rows), 1))
    share, usual = counts / (documents[cue] + 3), np.array(listed)[topic] / len(examples)
    kept = np.flatnonzero(
        (counts >= _LEAST_TOGETHER) & (share >= np.maximum(_LEAST_SHARE, _LEAST_LIFT * usual))
    )
    names, table = list(numbers), dict[str, list[int]]()
    for at in kept[np.argsort(-counts[kept], kind="stable")]:
        entry = table.setdefault(names[cue[at]], [int(documents[cue[at]])])
        if len(entry) < 2 * _TOPICS_PER_CUE:
            entry += [int(topic[at]), int(counts[at])]
    return table


def count_habits(examples: Sequence[Example], kb: KB) -> Habits:
    frequency = Counter(row for example in examples for row in example.topics)
    rows = sorted(frequency, key=lambda row: (-frequency[row], row))
    topics, listed = [kb.ids[row] for row in rows], [frequency[row] for row in rows]
    featurer = Featurer(kb, Habits(len(examples), topics, listed, {}, {}))
    met = Counter(pair for example in examples for pair in _met(example, featurer))
    rates = {key: (met[key, False] + met[key, True], met[key, True]) for key, _ in met}
    return Habits(len(examples), topics, listed, rates, _cues(examples, kb, rows, listed))
