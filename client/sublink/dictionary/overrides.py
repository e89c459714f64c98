"""A user's corrections, which beat the model."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

import marisa_trie

from sublink.bundle import digest
from sublink.composites import readings
from sublink.dictionary.contest import Contest
from sublink.dictionary.matching import Text, is_written_as
from sublink.dictionary.override_table import Override, OverrideTable
from sublink.dictionary.spotting import type_of
from sublink.paradigms.link import Link
from sublink_kb.errors import InputError
from sublink_kb.keys import fold, name_key
from sublink_kb.naming import concepts_named, why_unresolved
from sublink_kb.store import KB

Concepts = tuple[int, ...]  # none for "never link"


def _concept(kb: KB, entry: str, row: Override) -> int:
    if (found := kb.find_id(entry)) is not None:
        return found
    if len(named := concepts_named(kb, entry)) != 1:
        problem = why_unresolved(kb, entry)
        raise InputError(f'{row.place}: the concept of "{row.text}" is no id of this KB, and {problem}')
    return named[0]


def _stands(link: Link, threshold: float | None) -> bool:
    return link.via == "override" or (link.via == "name" and (threshold is None or link.score >= threshold))


class Overrides:
    """A table, bound to the rows of one KB."""

    def __init__(self, table: OverrideTable, kb: KB, tagged_types: Collection[str]) -> None:
        self._kb, self._tagged_types = kb, tagged_types
        by_key: dict[str, dict[str, Concepts]] = defaultdict(dict)
        for row in table.rows:
            if not (key := name_key(row.text)):
                raise InputError(f'{row.place}: the text "{row.text}" has no letter or digit. Fill it in.')
            entries = filter(None, map(str.strip, row.concept.split("|")))
            concepts = tuple(dict.fromkeys(_concept(kb, entry, row) for entry in entries))
            if by_key[key].setdefault(row.text, concepts) != concepts:
                raise InputError(
                    f'{row.place}: an earlier row gives "{row.text}" another concept. '
                    'Keep one row, or join both concepts by "|".'
                )
        self._by_key = {key: sorted(texts.items()) for key, texts in sorted(by_key.items())}
        self._trie = marisa_trie.Trie(self._by_key)
        self.id = digest(repr(self._by_key).encode())
        self.bytes = 4096 + 500 * len(table.rows)

    def find(self, key: str, written: str, across: bool = False) -> Concepts | None:
        """The row in just these letters wins, so that "ALL" and "all" can have a row each."""
        rows = [row for row in self._by_key.get(key, ()) if is_written_as(row[0], written, across)]
        closest = min(rows, key=lambda row: (row[0] != written, fold(row[0]) != fold(written)), default=None)
        return closest and closest[1]

    def links(self, start: int, end: int, sentence: int, concepts: Concepts) -> list[Link]:
        kinds = (type_of(self._kb.types[concept], self._tagged_types) for concept in concepts)
        pairs = zip(kinds, concepts, strict=True)
        return [Link(start, end, kind, sentence, concept, 1.0, "override") for kind, concept in pairs]

    def _in_composites(self, text: str, links: list[Link]) -> Iterator[Link]:
        """A row for "renal failure" corrects that part of "renal and hepatic failure", and no other."""
        for (start, end), group in groupby(links, key=lambda link: (link.start, link.end)):
            parts = list(group)
            ways = [way for way in readings(text[start:end]) if len(way) == len(parts)] if parts[1:] else []
            corrected: dict[int | None, Link] = {}
            for at, link in enumerate(parts):
                rows = (self.find(name_key(way[at]), way[at]) for way in ways)
                forced = next((row for row in rows if row is not None), None)
                for each in [link] if forced is None else self.links(start, end, link.sentence, forced):
                    corrected.setdefault(each.concept, each)
            yield from corrected.values()

    def apply(self, text: Text, links: list[Link], threshold: float | None) -> list[Link]:
        """Only a longer name of the KB stands: a row for "lead" leaves "lead poisoning" alone."""
        contest = Contest(list(self._in_composites(text.document.text, links)))
        matches = text.with_abbreviations(list(text.find(self._trie, self.find)))
        for start, end, concepts, _ in matches:
            rivals = contest.overlapping(start, end)
            longer = [
                x for x in rivals if x.start <= start and end <= x.end and x.end - x.start > end - start
            ]
            if not concepts:
                contest.replace([link for link in rivals if link not in longer], [])
            elif not any(_stands(link, threshold) for link in longer):
                contest.replace(rivals, self.links(start, end, text.sentence_at(start), concepts))
        return contest.result()
