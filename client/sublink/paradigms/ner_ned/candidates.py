"""The concepts that a string may stand for, each with the evidence for it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from math import log, log1p
from typing import NamedTuple

from sublink.backends import Backend
from sublink.paradigms.ner_ned.scoring import Features
from sublink.salts import other_forms, without_salt
from sublink.view import View
from sublink_kb.keys import fold, loosen

_NAMES, _ALIASES, _CONCEPTS = 16, 6, 3  # neighbours fetched of each kind, and concepts kept of them
_BEHIND = 0.1  # a concept whose cosine is this far under the best has next to no chance
_NUMBER = re.compile(r"\d+|\b(?:[ivx]{1,3}|[a-z])\b")
_BY_KIND = [
    [f"{kind}: {feature}" for feature in ("similar", "cosine", "spelling", "name within")]
    for kind in ("other", "chemical")
]
_Neighbour = tuple[float, int, int, int]  # minus its cosine, its concept, whether it is an alias, and its row


class Query(NamedTuple):
    text: str
    type: str


class Candidate(NamedTuple):
    concepts: tuple[int, ...]
    features: Features
    exact: bool


def _is_acronym(text: str) -> bool:
    return len(text) <= 2 or (len(text) <= 6 and not text[1:].islower())


def _general(query: Query, concept: int, view: View, tagged_types: frozenset[str]) -> Features:
    """`tagged_types` are the tagger's types that the KB uses too: without any, no type can be wrong."""
    types = view.kb.types[concept]
    return {
        "wrong type": bool(tagged_types and types and query.type not in types),
        "seen in training": log1p(view.aliases.documents.get(concept, 0)),
    }


def exact_candidates(query: Query, view: View, tagged_types: frozenset[str]) -> list[Candidate]:
    """The concepts that have the string as a name or an alias."""
    kb, folded = view.kb, fold(query.text)
    key = loosen(folded)
    rows, aliases = kb.by_name[key] if key else [], view.aliases.find(key)
    if not rows and not aliases:
        return []
    acronym = _is_acronym(query.text)
    found: dict[tuple[int, ...], Features] = {}

    def note(concepts: tuple[int, ...], name: str) -> Features:
        if (features := found.get(concepts)) is None:
            features = found[concepts] = _general(query, concepts[0], view, tagged_types)
            features["acronym"], features["exact chemical"] = acronym, query.type == "Chemical"
        if "same letters" not in features and (name.lower() == folded or fold(name) == folded):
            features["same letters"] = 1
        if acronym and name == query.text:
            features["same acronym"] = 1
        return features

    for row in rows:
        if (concept := kb.concept_of_name.item(row)) in view:
            features = note((concept,), kb.names[row])
            features["name"] = 1
            if row == kb.first_name.item(concept):
                features["preferred"] = 1
    counts: dict[tuple[int, ...], int] = {}
    for _, concepts, count in aliases:
        counts[concepts] = counts.get(concepts, 0) + count
    for text, concepts, _ in aliases:
        if inside := tuple(filter(view.__contains__, concepts)):
            features, share = note(inside, text), counts[concepts] / sum(counts.values())
            if share > features.get("alias", 0):
                features["alias"], features["documents"] = share, log(counts[concepts])
    return [Candidate(concepts, features, True) for concepts, features in found.items()]


def salt_candidates(query: Query, view: View, tagged_types: frozenset[str]) -> list[Candidate]:
    """The concepts named as a salt of a chemical, or as the drug in a salt."""
    if query.type != "Chemical" or not (keys := other_forms(fold(query.text), view.kb.by_name)):
        return []
    rows = (row for key in keys for row in view.kb.by_name[key])
    concepts = sorted({concept for row in rows if (concept := view.kb.concept_of_name.item(row)) in view})
    return [Candidate((c,), {"salt": 1} | _general(query, c, view, tagged_types), False) for c in concepts]


def _trigrams(folded: str) -> set[str]:
    padded = f" {folded} "
    return {padded[start : start + 3] for start in range(len(folded))}


def _similar(
    query: Query, folded: str, neighbours: Iterable[_Neighbour], view: View, tagged_types: frozenset[str]
) -> Iterator[Candidate]:
    ranked = sorted(neighbours)
    concepts = [concept for _, concept, _, _ in ranked]
    grams, words, numbers = _trigrams(without_salt(folded)), set(folded.split()), set(_NUMBER.findall(folded))
    # One morpheme apart is another chemical, but often the same disease.
    similar, by_cosine, by_spelling, within = _BY_KIND[query.type == "Chemical"]
    for concept in list(dict.fromkeys(concepts))[:_CONCEPTS]:
        distance, _, is_alias, row = ranked[concepts.index(concept)]
        if distance > ranked[0][0] + _BEHIND:
            break
        name = fold((view.aliases.texts if is_alias else view.kb.names)[row])
        other, other_words = _trigrams(without_salt(name)), set(name.split())
        features = {
            similar: 1,
            by_cosine: -distance,
            by_spelling: 2 * len(grams & other) / (len(grams) + len(other) or 1),
            within: other_words <= words,
            "behind the nearest": distance - ranked[0][0],
            "same start": name[:4] == folded[:4],
            "near names": log(concepts.count(concept)),
            "other numbers": numbers != set(_NUMBER.findall(name)),
            "name says more": words < other_words,
            "similar acronym": _is_acronym(query.text),
            **_general(query, concept, view, tagged_types),
        }
        yield Candidate((concept,), features, False)


def similar_candidates(
    queries: Sequence[Query], view: View, backend: Backend, tagged_types: frozenset[str]
) -> list[list[Candidate]]:
    """For each string, the concepts of the nearest names and aliases, in one batched search."""
    folded = [fold(query.text) for query in queries]
    vectors = backend.embed(folded)
    neighbours: list[list[_Neighbour]] = [[] for _ in queries]
    for is_alias, (index, k) in enumerate(((view.names, _NAMES), (view.alias_names, _ALIASES))):
        if index is not None:
            rows, cosines = index.search(vectors, k, view.subset)
            columns = (-cosines).tolist(), index.concepts[rows].tolist(), rows.tolist()
            for found, distances, concepts, its_rows in zip(neighbours, *columns, strict=True):
                near = zip(distances, concepts, repeat(is_alias), its_rows)
                found += near if min(its_rows) >= 0 else (one for one in near if one[3] >= 0)
    return [
        list(_similar(query, text, found, view, tagged_types)) if text else []
        for query, text, found in zip(queries, folded, neighbours, strict=True)
    ]
