"""A sentence as the generator reads it, in training and in use: its tokens, and where its words part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sublink.backends.rows import Packer

WIDTH = 128  # tokens in a row of the encoder
MAX_NAME = 40  # tokens of a mention, and of a name


@dataclass(frozen=True, slots=True)
class Piece:
    """A sentence, or as much of a long one as fits a row. Gap n is the place before token n."""

    tokens: list[int]
    context: list[int]  # read after the tokens, and not copied
    starts: dict[int, int]  # the gaps where a word starts, each with its offset in the sentence
    ends: dict[int, int]  # and those where one ends


def with_context(packer: Packer, tokens: list[int], context: list[int]) -> list[int]:
    return tokens + packer.suffix + context if context else tokens


def name_tokens(packer: Packer, names: Sequence[str]) -> list[list[int]]:
    """As inside a sentence, after a space. A very long name is known by its beginning."""
    return [packer.tokenizer.encode(f" {name}", add_special_tokens=False).ids[:MAX_NAME] for name in names]


def _word_edges(text: str, offsets: list[tuple[int, int]]) -> tuple[dict[int, int], dict[int, int]]:
    starts: dict[int, int] = {}
    ends, opening, reached, last = {}, 0, 0, None
    for gap, (start, end) in enumerate(offsets):
        joined = start < reached or (start > 0 and text[start - 1 : start + 1].isalnum())
        if not joined:
            if last is not None:
                ends[gap], last = last, None
            opening = gap
        if word := text[start:end].strip():  # some tokens hold the space before them, and some nothing else
            start = text.index(word, start)
            starts.setdefault(opening, start)
            last = start + len(word)
        reached = max(reached, end)
    return starts, ends if last is None else ends | {len(offsets): last}


def cut(packer: Packer, text: str, context: str, *, spare: int = 0) -> Iterator[Piece]:
    """The pieces of a sentence, of about equal length and parted between words. Each leaves `spare` room."""
    encoding = packer.tokenizer.encode(text, add_special_tokens=False)
    tokens, (starts, ends) = encoding.ids, _word_edges(text, encoding.offsets)
    extra = (
        packer.tokenizer.encode(context, add_special_tokens=False).ids[: packer.room // 4] if context else []
    )
    room, first = packer.room - spare - len(with_context(packer, [], extra)), 0
    while left := len(tokens) - first:
        last = first + -(-left // -(-left // room))
        if last < len(tokens):
            spaced = (g for g in range(last, first, -1) if g in starts and starts[g] > ends.get(g, 0))
            last = next(spaced, last)
        yield Piece(
            tokens[first:last],
            extra,
            {gap - first: starts[gap] for gap in range(first, last) if gap in starts},
            {gap - first: ends[gap] for gap in range(first + 1, last + 1) if gap in ends},
        )
        first = last
