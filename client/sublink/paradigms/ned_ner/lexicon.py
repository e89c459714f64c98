"""Lexical candidates: the names and aliases that a passage spells out."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import marisa_trie

from sublink.view import View
from sublink_kb.columns import Mask
from sublink_kb.keys import name_key

_WORD = re.compile(r"[^\W_]+(?:['’]s\b)?|\+")
_LONGEST = 120  # of the keys looked for
_REMEMBERED = 50_000


class Candidate(NamedTuple):
    """A concept, under the name that brought it up. The reader gets candidates in sorted order."""

    end: int  # of the words that brought it up
    rank: int  # among those that the same words brought up; negative for a name that is spelled out
    name: str
    concepts: tuple[int, ...]  # several for the alias of a composite


@lru_cache(_REMEMBERED)
def _word_key(word: str) -> str:
    return name_key(word)


def _may_be_written(name: str, written: str) -> bool:
    """ "WAS" is a syndrome, and "was" is not."""
    if len(name) <= 2:
        return name == written
    return not (len(name) <= 6 and name[1:].isupper() and written[1:].islower())


class Lexicon:
    """Finds names among the concepts of one view that `wanted` marks."""

    def __init__(self, view: View, wanted: Mask) -> None:
        self._view, self._wanted = view, wanted
        self._tries = view.kb.by_name.trie, marisa_trie.Trie(map(name_key, view.aliases.texts))
        self._meanings = lru_cache(_REMEMBERED)(self._look_up)

    def _look_up(self, key: str) -> list[tuple[str, tuple[int, ...], int]]:
        """Each name with this key, its concepts and the documents that use it so, the likeliest first."""
        kb, aliases = self._view.kb, self._view.aliases
        uses = Counter[tuple[int, ...]]()
        found: list[tuple[str, tuple[int, ...], bool]] = []
        for text, concepts, documents in aliases.find(key):
            uses[concepts] += documents
            found.append((text, concepts, False))
        for row in kb.by_name[key]:
            concept = kb.concept_of_name.item(row)
            uses[concept,] += 1
            found.append((kb.names[row], (concept,), row == kb.first_name.item(concept)))
        found.sort(key=lambda f: (-uses[f[1]], not f[2], -aliases.documents[f[1][0]], f[1], f[0]))
        return [
            (name, inside, uses[concepts])
            for name, concepts, _ in found
            if (inside := tuple(c for c in concepts if self._wanted[c] and c in self._view))
        ]

    def is_name(self, text: str) -> bool:
        return any(name == text for name, *_ in self._meanings(name_key(text)))

    def _matches(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The runs of words whose key is a name's. Joining the words' keys gives the key of any run."""
        words = list(_WORD.finditer(text))
        keys = [_word_key(word[0]) for word in words]
        for at in range(1, len(keys)):
            if keys[at][:1].isdigit() and keys[at - 1][-1:].isdigit():
                keys[at] = f" {keys[at]}"
        joined, edges = "".join(keys), [0, *accumulate(map(len, keys))]
        ending = dict(zip(edges[1:], words, strict=True))
        for edge, key, word in zip(edges, keys, words, strict=False):
            at = edge + key.startswith(" ")
            rest = joined[at : at + _LONGEST]
            for found in {*self._tries[0].prefixes(rest), *self._tries[1].prefixes(rest)}:
                if found and (last := ending.get(at + len(found))):
                    yield word.start(), last.end(), found

    def find(self, text: str, *, held_out: frozenset[str] = frozenset()) -> list[Candidate]:
        """One candidate for each distinct name: the reader cannot tell two concepts of one name apart.

        A key in `held_out` loses one use, so that a training text does not meet the alias that it taught.
        """
        found: dict[str, Candidate] = {}
        for start, end, key in sorted(self._matches(text)):
            for name, concepts, uses in () if key in found else self._meanings(key):
                if key in held_out and uses == 1 and not self._view.kb.by_name[key]:
                    continue
                if _may_be_written(name, text[start:end]):
                    found[key] = Candidate(end, start - end, text[start:end], concepts)
                    break
        return list(found.values())
