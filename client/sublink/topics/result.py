"""What comes out of the indexer."""

from typing import Any

import msgspec

from sublink.result import Mention


class Topic(msgspec.Struct, frozen=True):
    """`mentions` name it or, if it is not `named`, a narrower concept. Words alone may imply a topic too."""

    concept: str
    name: str
    score: float
    named: bool
    mentions: list[Mention]


class Topics(msgspec.Struct, frozen=True):
    """A document's topics, the best first. `linker` is a digest of the bundle, KB and settings."""

    id: str
    topics: list[Topic]
    meta: dict[str, Any]
    linker: str
