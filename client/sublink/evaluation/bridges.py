"""What two sets of ids gain from a hierarchy, so that a near miss earns part of the credit."""

from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path

import msgspec

from sublink_kb.concept import curie
from sublink_kb.errors import InputError
from sublink_kb.files import open_source
from sublink_kb.limits import MAX_PARTS, MAX_RECORD, has_too_many_values
from sublink_kb.store import KB

Parents = Callable[[str], Sequence[str] | None]  # None for an id that the hierarchy lacks
Bridge = frozenset[str]
_ROOT = ""  # above every top concept. It joins all trees, and is never counted


def parents_in(kb: KB) -> Parents:
    def parents(concept: str) -> list[str] | None:
        row = kb.find_id(concept)
        return None if row is None else [kb.ids[parent] for parent in kb.parents[row]]

    return parents


def read_parents(path: Path) -> Parents:
    """A JSON object that gives each id the list of its parents, as the track published it."""
    with open_source(path) as source:
        content = source.text().read(MAX_RECORD + 1)
    if len(content) > MAX_RECORD or has_too_many_values(content):
        raise InputError(
            f"{path} has over {MAX_RECORD:,} characters or {MAX_PARTS:,} values. "
            "Leave --parents out to use the KB's hierarchy."
        )
    try:
        listed = msgspec.json.decode(content, type=dict[str, list[str]])
    except msgspec.DecodeError as error:
        raise InputError(
            f'{path} holds no parents ({error}). Give JSON such as {{"MESH:D001241": ["MESH:D012459"]}}.'
        ) from None
    tops: dict[str, list[str]] = {curie(parent): [] for parents in listed.values() for parent in parents}
    return (tops | {curie(child): list(map(curie, parents)) for child, parents in listed.items()}).get


def _ways_up(concept: str, parents: Parents) -> dict[str, Bridge]:
    """A shortest way to each ancestor, both ends included. Cycles do no harm."""
    ways, queue = {concept: frozenset([concept])}, [concept]
    for child in queue:
        above = parents(child)
        if not above:
            ways.setdefault(_ROOT, ways[child])
        for parent in sorted(above or ()):
            if parent not in ways:
                ways[parent] = ways[child] | {parent}
                queue.append(parent)
    return ways


def _shortest(ways: Mapping[str, Bridge], others: Sequence[Mapping[str, Bridge]]) -> set[Bridge]:
    """The shortest paths from one concept, up to a common ancestor and down to any of the others."""
    paths = {ways[top] | other[top] for other in others for top in ways.keys() & other.keys()}
    length = min(map(len, paths), default=0)
    return {path for path in paths if len(path) == length}


def augment(gold: Set[str], predicted: Set[str], parents: Parents) -> tuple[set[str], set[str]]:
    """Each set, with those of its ancestors that lie on a shortest path from any id to the other set."""
    ours, theirs = (
        [_ways_up(concept, parents) for concept in side if parents(concept) is not None]
        for side in (gold, predicted)
    )
    bridged = {
        concept
        for side, other in ((ours, theirs), (theirs, ours))
        for ways in side
        for path in _shortest(ways, other)
        for concept in path
    }
    above_gold, above_predicted = ({a for ways in side for a in ways} for side in (ours, theirs))
    return {*gold, *(bridged & above_gold)}, {*predicted, *(bridged & above_predicted)}
