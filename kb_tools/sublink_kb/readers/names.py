"""Tidying the names that a vocabulary gives one concept."""

from collections.abc import Iterable

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u2060\xad"))


def tidy(text: str) -> str:
    """No stray, doubled or invisible spaces."""
    return " ".join((text if text.isascii() else text.translate(_INVISIBLE)).split())


def distinct(values: Iterable[str]) -> tuple[str, ...]:
    """Tidied and in their order, without blanks or repeats."""
    return tuple(dict.fromkeys(filter(None, map(tidy, values))))
