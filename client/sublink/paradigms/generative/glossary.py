"""A document's abbreviations. The generator reads one sentence at a time, and is told what they stand for."""

import re
from collections.abc import Sequence

from sublink.abbreviations import find_definitions

_MAX_ABBREVIATIONS = 500


class Glossary:
    def __init__(self, text: str, sentences: Sequence[tuple[int, int]]) -> None:
        self._long: dict[str, str] = {}
        for short, _, start, end in find_definitions(text, sentences):
            if start is not None and len(self._long) < _MAX_ABBREVIATIONS:
                plural = len(short) > 2 and short[-1] == "s" and short[-2].isupper()
                self._long.setdefault(short[:-1] if plural else short, text[start:end])
        either = "|".join(map(re.escape, sorted(self._long, key=len, reverse=True)))
        self._shorts = re.compile(rf"(\s*\()?(?<!\w)({either})s?(?!\w)(?(1)\))") if either else None

    def context(self, sentence: str) -> str:
        """The definitions of the abbreviations in a sentence."""
        used = dict.fromkeys(match[2] for match in self._shorts.finditer(sentence)) if self._shorts else ()
        return " ; ".join(f"{short} = {self._long[short]}" for short in used)

    def expand(self, mention: str) -> str:
        """With its abbreviations written out. One in brackets only repeats the words before it, and goes."""
        if self._shorts is None:
            return mention
        return self._shorts.sub(lambda m: "" if m[1] and m.start() else self._long[m[2]], mention)
