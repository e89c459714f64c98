"""What a reader can be told."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Columns:
    """The fields of a record that hold a document's id, title and text. None means the usual names."""

    id: str | None = None
    title: str | None = None
    text: str | None = None
