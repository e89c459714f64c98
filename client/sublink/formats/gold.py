"""The ids and offsets of annotations, as corpora write them."""

import re

from sublink_kb.concept import curie

_DRIFT = 50  # how far from its stated place an annotation's text is looked for
_NO_CONCEPT = ("-1", "-", "")
_CORPUS_ID = re.compile(r"\s*(?:(?:[\w.]+:)?[A-Za-z_]*\d+|-1?)\s*")


def concepts_in(field: str) -> tuple[str | None, ...]:
    """Bars join ids. So do commas and plus signs, except inside an id such as `my:1,2-dioxane`."""
    ids: list[str] = []
    for group in field.split("|"):
        parts = re.split("[,+]", group)
        ids += parts if all(map(_CORPUS_ID.fullmatch, parts)) else [group]
    return tuple(
        None if identifier in _NO_CONCEPT else curie(identifier) for identifier in map(str.strip, ids)
    )


def nearest(text: str, words: str, start: int, end: int) -> tuple[int, int]:
    """The stated span, or the closest that holds these words: padded titles and wrong offsets shift them."""
    before = text.rfind(words, max(0, start - _DRIFT), max(0, start + len(words)))
    after = text.find(words, max(0, start), max(0, start + _DRIFT + len(words)))
    found = [at for at in (before, after) if at >= 0]
    if not found or len(words) != end - start:
        return start, end
    closest = min(found, key=lambda at: abs(at - start))
    return closest, closest + len(words)
