"""Dense candidates: the concepts whose names and aliases lie nearest to a passage's probes."""

from collections.abc import Iterable, Sequence
from math import exp
from typing import NamedTuple

import numpy as np

from sublink.paradigms.ned_ner.lexicon import Candidate
from sublink.view import View
from sublink_kb.columns import Mask
from sublink_kb.store import KB
from sublink_kb.vectors import Floats

TEMPERATURE = 0.06
NOTHING = 0.5  # the cosine at which no concept at all is as likely
_WORTH_READING = 0.05
_PER_PASSAGE = 16


class Neighbour(NamedTuple):
    cosine: float
    concept: int
    name: str


class Hit(NamedTuple):
    """What one probe found."""

    end: int
    salience: float
    neighbours: Sequence[Neighbour]  # one for each concept, the nearest first


def of_types(kb: KB, types: Iterable[str]) -> Mask:
    """The concepts worth asking a reader about that knows these types: all, if the KB uses none of them."""
    vocabulary, known = kb.types.vocabulary(), set(types)
    if known.isdisjoint(vocabulary):
        return np.ones(len(kb), bool)
    return kb.types.holding([kind in known for kind in vocabulary]) | ~kb.types.holding(
        [True] * len(vocabulary)
    )


def search(vectors: Floats, view: View, depth: int) -> list[list[Neighbour]]:
    """The concepts of each vector's `depth` nearest names, and of a few aliases, inside the view's subset."""
    found: list[list[Neighbour]] = [[] for _ in vectors]
    sources = (view.names, view.kb.names, depth), (view.alias_names, view.aliases.texts, max(2, depth // 4))
    for index, names, k in sources:
        if index is not None and len(vectors):
            rows, cosines = index.search(vectors, k, view.subset)
            for near, *columns in zip(found, rows.tolist(), cosines.tolist(), index.concepts[rows].tolist()):  # noqa: B905
                near += [Neighbour(c, concept, names[row]) for row, c, concept in zip(*columns) if row >= 0]  # noqa: B905
    return [nearest_by_concept(near) for near in found]


def nearest_by_concept(neighbours: Iterable[Neighbour]) -> list[Neighbour]:
    best: dict[int, Neighbour] = {}
    for neighbour in sorted(neighbours, key=lambda n: (-n.cosine, n.concept, n.name)):
        best.setdefault(neighbour.concept, neighbour)
    return list(best.values())


def rank(hits: Iterable[Hit]) -> list[tuple[float, Candidate]]:
    """Each concept once, with the chance that a probe means it, the likeliest first."""
    best: dict[int, tuple[float, Candidate]] = {}
    for end, salience, neighbours in hits:
        odds = [exp((neighbour.cosine - NOTHING) / TEMPERATURE) for neighbour in neighbours]
        share = salience / (1 + sum(odds))
        for place, ((_, concept, name), odd) in enumerate(zip(neighbours, odds, strict=True)):
            if concept not in best or best[concept][0] < share * odd:
                best[concept] = share * odd, Candidate(end, place, name, (concept,))
    return sorted(best.values(), key=lambda pair: (-pair[0], pair[1]))


def shortlist(lexical: Sequence[Candidate], hits: Iterable[Hit], wanted: Mask) -> list[Candidate]:
    """What the reader gets. Most of the top 100 have no chance, and are not worth the time."""
    concepts = {candidate.concepts for candidate in lexical}
    names, dense = {candidate.name.lower() for candidate in lexical}, list[Candidate]()
    for chance, candidate in rank(hits):
        if chance < _WORTH_READING or len(dense) == _PER_PASSAGE:
            break
        name = candidate.name.lower()
        if wanted[candidate.concepts[0]] and candidate.concepts not in concepts and name not in names:
            names.add(name)
            dense.append(candidate)
    return sorted([*lexical, *dense])
