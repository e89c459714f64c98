"""What a backend's `generate` takes and returns. Offsets are within the sentence."""

from typing import NamedTuple


class Allowed(NamedTuple):
    """A span that may be a mention, and the names that may follow it."""

    start: int
    end: int
    names: list[str]


class Prompt(NamedTuple):
    """A sentence to copy. Without `allowed`, the answer is a draft: likely mentions, which may overlap."""

    text: str
    context: str = ""  # is read, and not copied
    allowed: list[Allowed] | None = None


class Marked(NamedTuple):
    sentence: int
    start: int
    end: int
    name: int  # its place among the span's allowed names
    score: float  # the mean log-likelihood of the mention, its markers and the name
