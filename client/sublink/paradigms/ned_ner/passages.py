"""A document as the retriever and the reader see it: short passages, with its abbreviations written out."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sublink.abbreviations import find_definitions, singular
from sublink.document import Document
from sublink.sentences import split_sentences

_LENGTH, _OVERLAP = 320, 100  # in characters; a shorter sentence is one passage
_MAX_ABBREVIATIONS = 500
_SPACE = re.compile(r"\s+")


class Passage(NamedTuple):
    """`text` stands for the document's characters from `start` on."""

    text: str
    start: int
    sentence: int
    own: range  # where the mentions start that this passage answers for; its neighbours have the others
    edits: list[tuple[int, int, int, int]]  # each short form's span in the document, and its long one's here

    def _moved(self, start: int, end: int, source: int, target: int) -> tuple[int, int] | None:
        shifts = [self.start * (1 if source else -1)] * 2
        for edit in self.edits:
            for side, offset in enumerate((start, end)):
                if offset >= edit[source + 1]:
                    shifts[side] = edit[target + 1] - edit[source + 1]
                elif offset > edit[source]:
                    return None
        return start + shifts[0], end + shifts[1]

    def to_document(self, start: int, end: int) -> tuple[int, int] | None:
        """None for a span that takes only a part of a long form: "albumin" is not "HSA"."""
        return self._moved(start, end, 2, 0)

    def from_document(self, start: int, end: int) -> tuple[int, int] | None:
        """None for a span that is not all here, or that cuts a short form."""
        span = self._moved(start, end, 0, 2)
        return span if span and span[0] >= 0 and span[1] <= len(self.text) else None


def _windows(text: str, start: int, end: int) -> Iterator[tuple[int, int, range]]:
    """A sentence in overlapping parts, cut at spaces where it has any."""
    own = start
    spaces = [m.span() for m in _SPACE.finditer(text, start, end)] if end - start > _LENGTH else []
    while end - start > _LENGTH:
        before = bisect_right(spaces, (start + _LENGTH, 0)) - 1
        cut = spaces[before][0] if before >= 0 else 0
        cut = cut if cut > start + _LENGTH // 2 else start + _LENGTH
        after = bisect_left(spaces, (cut - _OVERLAP, 0))
        resume = (
            min(spaces[after][1], cut) if after < len(spaces) and spaces[after][0] < cut else cut - _OVERLAP
        )
        handover = resume + (cut - resume) // 4  # a mention needs more room after its start than before
        yield start, cut, range(own, handover)
        start, own = resume, handover
    yield start, end, range(own, end)


def _long_forms(
    text: str, sentences: Sequence[tuple[int, int]], known: Callable[[str], bool]
) -> dict[str, str]:
    defined: dict[str, str] = {}
    for short, _, start, end in find_definitions(text, sentences):
        short = singular(short)
        # MPTP is better known than its long form. A shorter form means too many things to be trusted.
        if start is not None and len(defined) < _MAX_ABBREVIATIONS and not (len(short) > 3 and known(short)):
            defined.setdefault(short, text[start:end])
    return defined


def split_passages(document: Document, known: Callable[[str], bool]) -> list[Passage]:
    """`known` tells whether a short form is a name in its own right."""
    text, sentences = document.text, split_sentences(document)
    defined = _long_forms(text, sentences, known)
    either = "|".join(map(re.escape, sorted(defined, key=len, reverse=True)))
    shorts = re.compile(rf"(?<!\w)({either})s?(?!\w)") if defined else None
    passages = []
    for sentence, edges in enumerate(sentences):
        for start, end, own in _windows(text, *edges):
            written, done, edits = "", start, []
            for match in shorts.finditer(text, start, end) if shorts else ():
                long = defined[match[1]]
                written += text[done : match.start()] + long
                edits.append((*match.span(), len(written) - len(long), len(written)))
                done = match.end()
            passages.append(Passage(written + text[done:end], start, sentence, own, edits))
    return passages
