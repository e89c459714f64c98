"""A span that may be a mention, with what its document says of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sublink.paradigms.ner_ned.candidates import Query

LIKELY = 0.3  # a span the tagger doubts more than this links by an exact name or not at all


@dataclass(slots=True)
class Proposal:
    start: int
    end: int
    sentence: int
    written: Query
    probability: float
    elsewhere: float = 0.0  # the mean probability of this string over the document
    partner: float | None = None  # the probability of its long form, or of its short one
    expanded: Query | None = None  # with the document's abbreviations written out
    is_short: bool = False
    is_line: bool = False  # of a span that runs over several, or over a table's cells
    stands_for_whole: bool = True

    @property
    def likely(self) -> bool:
        return not self.is_line and (
            self.probability >= LIKELY or self.elsewhere >= LIKELY or (self.partner or 0) >= LIKELY
        )


def occurrences(string: str, text: str) -> Iterator[tuple[int, int]]:
    """Where it stands as a whole word, with any plural s. Compiling a pattern would take far longer."""
    start = text.find(string)
    while start >= 0:
        end = start + len(string)
        end += text.startswith("s", end)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            yield start, end
        start = text.find(string, start + 1)
