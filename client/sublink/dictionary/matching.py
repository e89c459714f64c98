"""Finding the names of a dictionary in a text, at the edges of its words."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, NamedTuple, TypeVar

from sublink.abbreviations import find_definitions
from sublink.dictionary.words import FUNCTION_WORDS, common_keys
from sublink.document import Document
from sublink.sentences import split_sentences
from sublink_kb.keys import fold, name_key
from sublink_kb.word_keys import WordKeys

T = TypeVar("T")

# A word runs on over accents and invisible characters, and holds its possessive.
_WORD = re.compile(r"([^\W_]+(?:[\xad\u0300-\u036f\u200b-\u200d\u2060\ufeff]+[^\W_]*)*(?:['’]s\b)?|\+)")
_BREAK = re.compile(r"[,;:()\[\]]")
_CLIPPED = re.compile(r"[A-Za-z][a-z]{2}\.? ")  # "Hep B" is two words, and no symbol
_LONGEST_KEY = 200
_WORD_KEYS = WordKeys()


class Match(NamedTuple, Generic[T]):
    start: int
    end: int
    value: T
    abbreviated: bool = False


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).removesuffix("s")


def is_written_as(name: str, written: str, across: bool) -> bool:
    """For two strings with one key: "CAT" is not "cat", nor "atrophy" "a trophy" or "a, trophy".

    Only a name that holds the full stop itself, as "vit. D" does, stands `across` a sentence's end.
    """
    if across and not ("." in written and written.casefold() in name.casefold()):
        return False
    letters = _letters(name)
    is_symbol = letters.isalpha() and not letters[1:].islower() and letters != letters.lower()
    if is_symbol and not _CLIPPED.match(name) and (len(letters) <= 4 or name_key(name) in common_keys()):
        return letters == _letters(written)
    if _BREAK.search(written) and not _BREAK.search(name):
        return False
    first, *rest = written.split() or [""]
    return not rest or FUNCTION_WORDS.intersection([first.lower(), *rest]).issubset(fold(name).split())


class Text:
    """A document as one long key, so that a trie finds every name that starts at a word in one call."""

    def __init__(self, document: Document) -> None:
        self.document = document
        pieces = _WORD.split(document.text)
        self._edges = list(accumulate(map(len, pieces)))  # the start and the end of each word
        keys = list(map(_WORD_KEYS.__getitem__, pieces[1::2]))
        self._starts, self._word_at = [], {}
        at = 0
        for word, key in enumerate(keys):
            if key[:1].isdecimal() and word and keys[word - 1][-1:].isdecimal():
                keys[word], at = f" {key}", at + 1
            self._starts.append(at)
            at += len(key)
            self._word_at[at] = word
        self._key = "".join(keys)
        # The American "e" for "ae" does not apply at the start of a name.
        self._opening = {w: name_key(p) for w, p in enumerate(pieces[1::2]) if p[:2].lower() == "ae"}

    @cached_property
    def sentences(self) -> list[tuple[int, int]]:
        return split_sentences(self.document)

    def sentence_at(self, offset: int) -> int:
        return max(0, bisect_right(self.sentences, (offset, len(self.document.text))) - 1)

    def _span(self, first: int, last: int) -> tuple[int, int]:
        text, start, end = self.document.text, self._edges[2 * first], self._edges[2 * last + 1]
        closes = text[end : end + 1] == ")" and text.count("(", start, end) > text.count(")", start, end)
        return start, end + closes

    def find(self, trie: Any, read: Callable[[str, str, bool], T | None]) -> Iterator[Match[T]]:
        """From left to right, the longest string that `read` makes something of.

        `read` gets the string's key, the string, and whether it runs across a sentence's end.
        """
        text, whole, word_at, done = self.document.text, self._key, self._word_at, -1
        for first, at in enumerate(self._starts):
            if first <= done:
                continue
            rest = whole[at : at + _LONGEST_KEY]
            if first in self._opening:
                at, rest = at - 1, f"a{rest}"
            for key in reversed(trie.prefixes(rest)):
                if (last := word_at.get(at + len(key), -1)) < first:
                    continue
                start, end = self._span(first, last)
                value = read(key, text[start:end], False)
                if value is not None and last > first and end > self.sentences[self.sentence_at(start)][1]:
                    value = read(key, text[start:end], True)
                if value is not None:
                    yield Match(start, end, value)
                    done = last
                    break

    def with_abbreviations(
        self, matches: list[Match[T]], stands: Callable[[T, str, str], bool] = lambda *_: True
    ) -> list[Match[T]]:
        """Add the short forms that the text defines for these matches.

        A match that is itself a short form stays if it `stands`, given its value, itself and its long form.
        """
        text, by_end = self.document.text, {match.end: match for match in matches}
        if not matches or not ("(" in text or "[" in text):
            return matches
        long_forms: dict[str, str] = {}
        values: dict[str, T] = {}
        for short, _, long_start, long_end in find_definitions(text, self.sentences):
            if long_start is not None and short not in long_forms:
                long_forms[short] = text[long_start:long_end]
                if (long := by_end.get(long_end)) and long.start <= long_start:
                    values[short] = long.value
        kept = [
            match
            for match in matches
            if (short := text[match.start : match.end]) not in long_forms
            or stands(match.value, short, long_forms[short])
        ]
        if values:
            taken = {at for match in kept for at in range(match.start, match.end)}
            either = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
            uses = re.finditer(rf"(?<!\w)({either})s?(?!\w)", text)
            kept += [Match(*u.span(), values[u[1]], True) for u in uses if taken.isdisjoint(range(*u.span()))]
        return sorted(kept, key=lambda match: match.start)
