"""The reader's two ends, for every backend: passages with their candidates to rows, and the rows to answers.

One sequence holds a passage and many candidates, as in ReLiK (Orlando and others, 2024):
`[CLS] passage [SEP] name [SEP] name [SEP]`. For each token the graph gives a logit and a vector for starts,
and the same for ends.

- P(concept), that the passage mentions a candidate, comes from the logits of its name's first and last token.
- P(start) compares the name's first token with one of the passage.
- P(end) compares the name's last token with each from the start on. A span stops at the first that says so.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sublink.backends.retrieving import window_starts
from sublink.backends.rows import Packer, Rows
from sublink_kb.vectors import Floats

WIDTH = 128
VECTOR = 64
OUTPUTS = 2 * (1 + VECTOR)
SCALE = VECTOR**-0.5
PRIOR, SAME_TOKEN = -4.0, 5.0  # added to every comparison, and to one of a token with its like
SPELLED = 4.0  # between the logits of a concept whose name the text spells out, and of any other
FLOOR = 0.05  # a less likely answer is not returned
_NAME_TOKENS = 24


class Question(NamedTuple):
    """Where does this passage mention each of these names' concepts, if it does?"""

    text: str
    names: Sequence[str]


class Answer(NamedTuple):
    """Offsets are within the question's text. Answers may overlap."""

    question: int
    name: int
    start: int
    end: int
    probability: float


class Name(NamedTuple):
    number: int
    first: int  # of its tokens, counted from the text's first
    last: int
    spelled: bool


class Page(NamedTuple):
    """One sequence. Most questions need one; a long text or a long list of names needs more."""

    question: int
    text: str
    ids: list[int]  # the text's tokens, and then the names'
    slot: int  # of the first of them
    offsets: list[tuple[int, int]]  # of the text's tokens
    names: list[Name]


def _sequences(
    ids: list[int], names: list[list[int]], packer: Packer
) -> Iterator[tuple[list[int], list[Name]]]:
    sequence, placed, written = list(ids), list[Name](), "".join(map(chr, ids))
    for number, name in enumerate(names):
        # Another separator tells the reader that the text spells this name out, which is slow to learn.
        spelled = "".join(map(chr, name)) in written
        separator = packer.prefix[:1] if spelled else packer.suffix[-1:]
        if len(name) > _NAME_TOKENS:  # its two ends are what a span's ends are compared with
            name = name[: _NAME_TOKENS // 2] + name[-_NAME_TOKENS // 2 :]
        if len(sequence) + len(separator) + len(name) > packer.room:
            yield sequence, placed
            sequence, placed = list(ids), []
        if name:
            sequence += separator + name
            placed.append(Name(number, len(sequence) - len(name), len(sequence) - 1, spelled))
    if placed:
        yield sequence, placed


def encode(packer: Packer, questions: Sequence[Question]) -> tuple[Rows, list[Page]]:
    """One document's rows, and where everything is in them."""
    room, tokenize = packer.room - _NAME_TOKENS - 1, packer.tokenizer.encode
    distinct = {name for question in questions for name in question.names}
    pieces = {name: tokenize(name, add_special_tokens=False).ids for name in distinct}
    pages = []
    for number, (text, names) in enumerate(questions):
        if names:
            encoding, asked = tokenize(text, add_special_tokens=False), [pieces[name] for name in names]
            ids, offsets = encoding.ids, encoding.offsets
            for start in window_starts(len(ids), room):
                for sequence, placed in _sequences(ids[start : start + room], asked, packer):
                    pages.append(Page(number, text, sequence, 0, offsets[start : start + room], placed))
    rows, slots, _ = packer.pack([page.ids for page in pages])
    firsts = (slots + len(packer.prefix)).tolist()
    return rows, [page._replace(slot=slot) for page, slot in zip(pages, firsts, strict=True)]


def _sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)  # type: ignore[no-any-return]


def _compare(values: Floats, ids: NDArray[Any], names: NDArray[Any], count: int) -> NDArray[Any]:
    """Of each name's token with each of the text's `count`."""
    products = SCALE * (values[names, 1:] @ values[:count, 1:].T)
    return _sigmoid(products + values[:count, 0] + PRIOR + SAME_TOKEN * (ids[names, None] == ids[:count]))


def _inside_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()


def _answers(values: Floats, page: Page) -> Iterator[Answer]:
    numbers, firsts, lasts, spelled = np.array(page.names).T
    text, offsets = page.text, page.offsets
    ids, of_start, of_end = np.array(page.ids), values[:, : 1 + VECTOR], values[:, 1 + VECTOR :]
    concepts = _sigmoid(of_start[firsts, :1] + of_end[lasts, :1] + SPELLED * (spelled[:, None] - 0.5))
    starts = concepts * _compare(of_start, ids, firsts, len(offsets))
    ends = _compare(of_end, ids, lasts, len(offsets))
    for name, first in np.argwhere(starts >= FLOOR).tolist():
        start, left = offsets[first][0], starts.item(name, first)
        if _inside_word(text, start) or text[start : start + 1].isspace():
            continue
        for last in range(first, len(offsets)):
            if (end := offsets[last][1]) > start and not _inside_word(text, end):
                probability = left * ends.item(name, last)
                if probability >= FLOOR:
                    yield Answer(page.question, numbers.item(name), start, end, probability)
                if (left := left - probability) < FLOOR:
                    break


def decode(output: Floats, pages: Sequence[Page]) -> list[Answer]:
    flat = output.reshape(-1, OUTPUTS).astype(np.float32, copy=False)
    return [
        answer for page in pages for answer in _answers(flat[page.slot : page.slot + len(page.ids)], page)
    ]
