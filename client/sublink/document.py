"""What goes into the linker."""

from collections.abc import Iterable
from typing import Any

import msgspec


class Passage(msgspec.Struct, frozen=True, gc=False):
    """A part of a document's text that no sentence runs out of."""

    start: int
    end: int
    section: str


class Annotation(msgspec.Struct, frozen=True, gc=False):
    """A mention that a corpus labelled. Linking ignores these; training and evaluation read them."""

    start: int
    end: int
    text: str
    type: str
    concepts: tuple[str | None, ...] = ()  # several for a composite; None where the corpus says "no concept"
    parts: tuple[str, ...] = ()  # a composite's mentions, written out, one for each concept


class Document(msgspec.Struct, frozen=True):
    """A text to link. Offsets count its code points, and `meta` passes through to the result."""

    id: str
    text: str
    passages: tuple[Passage, ...] = ()
    meta: dict[str, Any] = {}
    annotations: tuple[Annotation, ...] = ()


def join_passages(sections: Iterable[tuple[str, str]]) -> tuple[str, tuple[Passage, ...]]:
    """Join (section, text) pairs by single spaces, leaving out the empty ones."""
    texts, passages, start = [], [], 0
    for section, text in sections:
        if text:
            texts.append(text)
            passages.append(Passage(start, start + len(text), section))
            start += len(text) + 1
    return " ".join(texts), tuple(passages)


def titled(title: str, body: str) -> tuple[str, tuple[Passage, ...]]:
    """The text and passages of a record with a title and a body, either of which may be empty."""
    return join_passages([("title", title), ("abstract" if title else "text", body)])
