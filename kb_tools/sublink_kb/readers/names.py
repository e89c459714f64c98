"""Tidying the names that a vocabulary gives one concept."""

import re
from collections.abc import Iterable

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff]")


def tidy(text: str) -> str:
    """No stray or doubled spaces, invisible characters or terminal colours."""
    return " ".join((text if text.isprintable() else _INVISIBLE.sub("", text)).split())


def distinct(values: Iterable[str]) -> tuple[str, ...]:
    """Tidied and in their order, without blanks or repeats."""
    return tuple(dict.fromkeys(filter(None, map(tidy, values))))
