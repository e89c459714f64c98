"""What a backend's `generate` takes and returns. Offsets are within the sentence."""

from typing import Literal, NamedTuple

Task = Literal["entities", "topics"]


class Allowed(NamedTuple):
    """A span that may be a mention, and the names that may follow it."""

    start: int
    end: int
    names: list[str]


class Prompt(NamedTuple):
    """A sentence to mark. Without `allowed`, the answer is a draft: likely mentions, which may overlap."""

    text: str
    context: str = ""  # is read, and not copied
    allowed: list[Allowed] | None = None
    task: Task = "entities"  # what a draft finds. Only a text-to-text generator knows topics.


class Marked(NamedTuple):
    sentence: int
    start: int
    end: int
    name: int  # its place among the span's allowed names
    score: float  # the mean log-likelihood of the mention, its markers and the name
