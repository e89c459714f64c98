"""The abbreviations that a document defines, found by Schwartz and Hearst's matching of letters (2003)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BRACKETED = re.compile(
    r"[(\[] ?([^\s()\[\],;=<>]{2,12}(?: [A-Z0-9][^\s()\[\],;=<>]{0,3})?) ?(?:[)\]]|[,;] )"
)
_STATISTIC = re.compile(r"a?(?:[HOR]R|IRR|SD|SE|CI), \d")  # "heart failure (HR, 1.42; ..."
_LOOK_BACK = 200


class Definition(NamedTuple):
    short: str
    short_start: int
    long_start: int | None  # None where the letters do not match, as in "cisplatin (CDDP)"
    long_end: int


def _may_be_short(text: str) -> bool:
    if not text[0].isalnum() or "%" in text or re.fullmatch(r"[\d.]+ ?\S*/\S+|[A-Z][a-z]{4,}|[IVX]+", text):
        return False
    return any(c.isupper() for c in text) or (text.isalpha() and len(text) <= 4)


def _long_start(text: str, short: str, floor: int, end: int) -> int | None:
    """Match the short form's letters from right to left. Its first must start a word."""
    letters, at = [c.lower() for c in short if c.isalnum()], end
    for index in reversed(range(len(letters))):
        at -= 1
        while at >= floor and (
            text[at].lower() != letters[index] or (index == 0 and text[at - 1 : at].isalnum())
        ):
            at -= 1
        if at < floor:
            return None
    long = text[at:end]
    fits = len(long.split()) <= min(len(letters) + 5, 2 * len(letters)) and len(long) > len(short)
    return at if fits and short not in long.split() else None


def find_definitions(text: str, sentences: Sequence[tuple[int, int]]) -> Iterator[Definition]:
    """Each "long form (SHORT)". A long form never reaches back past the start of its sentence."""
    for start, end in sentences:
        for match in _BRACKETED.finditer(text, start, end):
            short, floor = match[1], max(start, match.start() - _LOOK_BACK)
            long_end = floor + len(text[floor : match.start()].rstrip())
            if long_end > floor and _may_be_short(short) and not _STATISTIC.match(text, match.start(1)):
                yield Definition(short, match.start(1), _long_start(text, short, floor, long_end), long_end)
