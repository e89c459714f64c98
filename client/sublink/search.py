"""The concepts that a string may stand for, ranked, for a person to choose from."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from sublink.backends import Backend
from sublink.view import View
from sublink_kb.keys import fold, name_key

_NAMES_PER_CONCEPT = 8  # how many neighbours to fetch for each concept asked for
Match = Literal["id", "name", "alias", "similar"]


class Hit(msgspec.Struct, frozen=True):
    concept: str
    name: str
    types: tuple[str, ...]
    matched: str  # the name or alias that came closest
    via: Match
    similarity: float  # 1 for an exact match, otherwise the encoder's cosine


def _matches(text: str, limit: int, view: View, backend: Backend) -> Iterator[tuple[int, str, Match, float]]:
    kb, folded = view.kb, fold(text)
    if (row := kb.find_id(text.strip())) is not None:
        yield row, kb.ids[row], "id", 1.0
        return
    for row in sorted(kb.find_names(text), key=lambda row: fold(kb.names[row]) != folded):
        yield kb.concept_of_name.item(row), kb.names[row], "name", 1.0
    for alias, concepts, _ in sorted(view.aliases.find(name_key(text)), key=lambda found: -found[2]):
        yield from ((concept, alias, "alias", 1.0) for concept in concepts)
    if folded:
        k = min(limit * _NAMES_PER_CONCEPT, len(kb.names))
        rows, cosines = view.names.search(backend.embed([folded]), k, view.subset)
        for cosine, row in sorted(zip(cosines[0].tolist(), rows[0].tolist(), strict=True), reverse=True):
            if row >= 0:
                yield kb.concept_of_name.item(row), kb.names[row], "similar", round(cosine, 4)


def search(text: str, limit: int, view: View, backend: Backend) -> list[Hit]:
    """Exact matches first, then the nearest names. Each concept comes once."""
    kb, hits = view.kb, dict[int, Hit]()
    for row, *how in _matches(text, limit, view, backend):
        if row in view and row not in hits:
            hits[row] = Hit(kb.ids[row], kb.name(row), kb.types[row], *how)  # type: ignore[arg-type]
    return list(hits.values())[:limit]
