"""Aliases: how a training corpus writes each concept. They apply to any KB that has the id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sublink_kb.keys import name_key
from sublink_kb.store import KB


class Alias(NamedTuple):
    text: str
    concepts: tuple[str, ...]  # several for a composite
    documents: int  # how many use it so


def format_aliases(aliases: Iterable[Alias]) -> bytes:
    return "".join(f"{a.text}\t{'|'.join(a.concepts)}\t{a.documents}\n" for a in sorted(aliases)).encode()


def parse_aliases(table: bytes) -> list[Alias]:
    rows = (line.split("\t") for line in table.decode().split("\n") if line)
    return [Alias(text, tuple(concepts.split("|")), int(documents)) for text, concepts, documents in rows]


class AliasTable:
    """A bundle's aliases, bound to the rows of one KB."""

    def __init__(self, aliases: list[Alias], kb: KB) -> None:
        self.texts = [alias.text for alias in aliases]
        self.concepts = np.full(len(aliases), -1, np.int32)  # of each text that stands for one concept
        self.documents: Counter[int] = Counter()  # how often the corpus mentions each concept
        self._by_key: dict[str, list[tuple[str, tuple[int, ...], int]]] = defaultdict(list)
        row_of = {curie: kb.find_id(curie) for curie in {c for alias in aliases for c in alias.concepts}}
        for place, alias in enumerate(aliases):
            rows = tuple(row for curie in alias.concepts if (row := row_of[curie]) is not None)
            if len(rows) == len(alias.concepts) == 1:
                self.concepts[place] = rows[0]
                self.documents[rows[0]] += alias.documents
            if rows:
                self._by_key[name_key(alias.text)].append((alias.text, rows, alias.documents))

    def find(self, key: str) -> Sequence[tuple[str, tuple[int, ...], int]]:
        """Each alias with this `name_key`: its text, its concepts and its count of documents."""
        return self._by_key.get(key, ())
