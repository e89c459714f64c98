"""The abbreviations that a document defines, found by Schwartz and Hearst's matching of letters (2003)."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_BRACKETED = re.compile(
    r"[(\[] ?([^\s()\[\],;=<>]{2,12}(?: [A-Z0-9][^\s()\[\],;=<>]{0,3})?) ?(?:[)\]]|[,;] )"
)
_STATISTIC = re.compile(r"a?(?:[HOR]R|IRR|SD|SE|CI), \d")  # "heart failure (HR, 1.42; ..."
_NO_SHORT = re.compile(r"[\d.]+ ?\S*/\S+|[A-Z][a-z]{4,}|[IVX]+")
_LISTED = re.compile(r"(?:(?<![^\s(])([^\s()\[\],;:=]{2,12})( \(|[,:] | ?= ?| [-–|] | ))\Z")
_LOOK_BACK = 200


class Definition(NamedTuple):
    short: str
    short_start: int
    long_start: int | None  # None where the letters do not match, as in "cisplatin (CDDP)"
    long_end: int


def singular(short: str) -> str:
    return short[:-1] if len(short) > 2 and short[-1] == "s" and short[-2].isupper() else short


def _may_be_short(text: str) -> bool:
    if not text[0].isalnum() or "%" in text or _NO_SHORT.fullmatch(text):
        return False
    return text != text.lower() or (text.isalpha() and len(text) <= 4)


def _long_start(text: str, short: str, floor: int, end: int) -> int | None:
    """Match the short form's letters from right to left. Its first must start a word."""
    first, *rest = filter(str.isalnum, short.lower())
    before = text[floor:end].replace("İ", "I").lower()  # the one letter that is longer in lower case
    at = len(before)
    for letter in reversed(rest):
        if (at := before.rfind(letter, 0, at)) < 0:
            return None
    while (at := before.rfind(first, 0, at)) >= 0 and text[floor + at - 1 : floor + at].isalnum():
        pass
    if at < 0:
        return None
    words, letters = text[floor + at : end].split(), len(rest) + 1
    fits = len(words) <= min(letters + 5, 2 * letters) and end - floor - at > len(short)
    return floor + at if fits and short not in words else None


def find_definitions(text: str, sentences: Sequence[tuple[int, int]]) -> Iterator[Definition]:
    """Each "long form (SHORT)". A long form never reaches back past the start of its sentence."""
    for start, end in sentences:
        for match in _BRACKETED.finditer(text, start, end):
            short, floor = match[1], max(start, match.start() - _LOOK_BACK)
            if _may_be_short(short) and not _STATISTIC.match(text, match.start(1)):
                long_end = floor + len(text[floor : match.start()].rstrip())
                if long_end > floor:
                    yield Definition(
                        short, match.start(1), _long_start(text, short, floor, long_end), long_end
                    )


def short_before(text: str, start: int, end: int, sentence: tuple[int, int]) -> str | None:
    """The short form of a name, as in "DOX (doxorubicin)" or the legend "DOX, doxorubicin; ..."."""
    after = text[end] if end < sentence[1] else ""
    if after not in ").;," or not (listed := _LISTED.search(text, max(sentence[0], start - 15), start)):
        return None
    short, joint = listed.groups()
    opens_entry = listed.start() == sentence[0] or text[listed.start() - 2 : listed.start()] in ("; ", ": ")
    if joint == " (":
        fits = after == ")"
    elif joint == " ":  # a glossary's line
        fits = listed.start() == sentence[0] and not after
    else:  # "AF, atrial flutter, and stroke" is a list
        fits = "=" in joint or (opens_entry and after != ",")
    fits = fits and not short.islower() and not short.istitle() and _may_be_short(short)
    return short if fits and _long_start(text, singular(short), start, end) == start else None
