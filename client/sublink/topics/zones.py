"""Which parts of an article speak for it."""

from bisect import bisect_right
from enum import IntEnum

from sublink.document import Document, Passage
from sublink.result import Result

_LONGEST_SUMMARY = 4_000  # characters. Few abstracts are longer
_OPENING = 2_000  # stands in for the abstract that an article lacks
_LONGEST_TITLE = 600  # PubTator puts a text that has no title on the title line
_TITLES = ("title", "keywords", "front")
_ASIDES = {
    "methods",
    "table",
    "references",
    "appendix",
    "glossary",
    "suppl",
    "ack_fund",
    "auth_cont",
    "comp_int",
}


class Zone(IntEnum):
    ASIDE = 0  # reagents, table rows and cited titles say nothing of what an article is about
    BODY = 1
    SUMMARY = 2
    TITLE = 3  # the title and keywords, which are part of the summary


def _is_title(passage: Passage) -> bool:
    return passage.section in _TITLES and passage.end - passage.start < _LONGEST_TITLE


def has_body(article: Document | Result) -> bool:
    """Whether there is more than a title and keywords."""
    rest = [article.text[p.start : p.end] for p in article.passages if not _is_title(p)]
    return any(map(str.strip, rest if article.passages else [article.text]))


class Zones:
    def __init__(self, result: Result) -> None:
        self._text = result.text
        passages = sorted(result.passages, key=lambda p: p.start) or [Passage(0, len(result.text), "text")]
        has_abstract = any(passage.section == "abstract" for passage in passages)
        short = len(result.text) <= _LONGEST_SUMMARY
        room = _LONGEST_SUMMARY if has_abstract or short else _OPENING
        self._parts: list[tuple[int, int, Zone]] = []
        self._offsets: list[int] = []  # the characters of the summary that come before each part
        self.summary_length = body = 0
        for passage in passages:
            start, end, section = passage.start, passage.end, passage.section
            titles = _is_title(passage)
            opens = section == "abstract" or titles or (not has_abstract and section not in _ASIDES)
            cut = end if titles else min(end, start + max(0, room - self.summary_length)) if opens else start
            rest = Zone.ASIDE if section in _ASIDES else Zone.BODY
            for part in ((start, cut, Zone.TITLE if titles else Zone.SUMMARY), (cut, end, rest)):
                if size := part[1] - part[0]:
                    self._parts.append(part)
                    self._offsets.append(self.summary_length)
                    self.summary_length += size * (part[2] >= Zone.SUMMARY)
                    body += size * (part[2] == Zone.BODY)
        self._starts = [start for start, _, _ in self._parts]
        self.body_weight = min(1.0, _OPENING / max(body, 1))  # what one of its mentions counts for

    def _part(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def at(self, offset: int) -> Zone:
        return self._parts[part][2] if (part := self._part(offset)) >= 0 else Zone.BODY

    def place(self, offset: int) -> float:
        """Where an offset lies in the summary, from 0 to 1."""
        part = self._part(offset)
        return min(1.0, (self._offsets[part] + offset - self._starts[part]) / self.summary_length)

    def text(self, least: Zone) -> str:
        return " ".join(self._text[start:end] for start, end, zone in self._parts if zone >= least)
