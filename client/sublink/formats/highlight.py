"""A result's text cut into plain and marked pieces, for the views that show it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sublink.result import Mention, Result


class Piece(NamedTuple):
    text: str
    mentions: list[Mention]  # all that cover it; none for plain text


class Block(NamedTuple):
    section: str  # empty for text outside every passage
    pieces: list[Piece]


def blocks(result: Result) -> Iterator[Block]:
    """One block for each passage. Mentions may repeat a span, nest or overlap: the text shows once."""
    sections = {passage.start: passage.section for passage in result.passages}
    edges = {0, len(result.text), *sections, *(passage.end for passage in result.passages)}
    cuts = edges | {edge for mention in result.mentions for edge in (mention.start, mention.end)}
    waiting = sorted(result.mentions, key=lambda mention: mention.start)[::-1]
    covering: list[Mention] = []
    block = Block(sections.get(0, ""), [])
    for start, end in pairwise(sorted(cuts)):
        while waiting and waiting[-1].start <= start:
            covering.append(waiting.pop())
        covering = [mention for mention in covering if mention.end > start]
        block.pieces.append(Piece(result.text[start:end], list(covering)))
        if end in edges:
            if any(piece.text.strip() for piece in block.pieces):
                yield block
            block = Block(sections.get(end, ""), [])
