"""The concept ids of an annotation, as corpora write them."""

import re

from sublink_kb.concept import curie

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
