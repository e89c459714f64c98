"""Sentence boundaries in scientific prose."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sublink.document import Document

# A single line break is no boundary: plain text is often wrapped in the middle of a name.
_GAP = re.compile(r"""[.?!]["'”’)\]]*(\s+)(?=\S)|(\n[^\S\n]*\n\s*)""")
_NO_END = re.compile(
    r"(?:\b(?:al|approx|ca|cf|[Dd]r|e\.g|[Ee]qs?|[Ff]igs?|i\.e|Mrs?|[Nn]os?|Prof|[Rr]efs?|St|subsp|var|viz|vs))\Z"
)
_CAPITAL_INSIDE = re.compile(r"[a-z]{1,2}[A-Z]|(?:alpha|beta|gamma|[a-z])-|p\d")  # mRNA, beta-blocker, p53


def _starts_sentence(text: str, stop: int, start: int) -> bool:
    if _NO_END.search(text, max(0, stop - 7), stop):
        return False
    return not "a" <= text[start] <= "z" or bool(_CAPITAL_INSIDE.match(text, start))


def _cuts(text: str) -> Iterator[int]:
    for gap in _GAP.finditer(text):
        if gap[2] or gap[1].count("\n") > 1 or _starts_sentence(text, gap.start(), gap.end()):
            yield gap.end()


def split_sentences(document: Document) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the space around it. None crosses a passage's edge."""
    text = document.text
    edges = (edge for passage in document.passages for edge in (passage.start, passage.end))
    sentences = []
    for start, end in pairwise(sorted({0, len(text), *edges, *_cuts(text)})):
        piece = text[start:end].lstrip()
        if piece:
            start = end - len(piece)
            sentences.append((start, start + len(piece.rstrip())))
    return sentences
