"""Reading a user's overrides: rows of a text and its concept, where no concept means "never link"."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from sublink_kb import delimited, workbooks
from sublink_kb.errors import InputError
from sublink_kb.files import open_source
from sublink_kb.readers.names import tidy
from sublink_kb.tables import Row, column_key

MAX_ROWS = 1_000_000
_TEXT = ("text", "mention", "string", "term", "phrase", "name")
_CONCEPT = ("concept", "conceptid", "id", "curie", "code", "meshid", "mesh", "cui")


@dataclass(frozen=True, slots=True)
class Override:
    text: str
    concept: str  # ids or names joined by "|", or nothing
    place: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class OverrideTable:
    rows: tuple[Override, ...]

    def __hash__(self) -> int:
        return hash((len(self.rows), self.rows[:8], self.rows[-8:]))  # a cache asks for it on every call


def _columns(cells: list[str]) -> tuple[int, int] | None:
    keys = [column_key(cell) for cell in cells]
    text, concept = (next((keys.index(n) for n in names if n in keys), None) for names in (_TEXT, _CONCEPT))
    return None if text is None or concept is None else (text, concept)


def _is_header(cells: list[str]) -> bool:
    return _columns(cells) is not None


def _rows(path: str) -> tuple[tuple[int, int] | None, list[Row | InputError]]:
    """The columns that a header names and the rows below it, or else every row."""
    with open_source(path) as source:
        if workbooks.is_workbook(source):
            if not (found := workbooks.rows_from_header(source, _is_header)):
                raise InputError(f'{path} has no header. Put "text" and "concept" above the columns.')
        elif not (
            found := delimited.rows_from_header(path, lines := list(source.lines(MAX_ROWS)), _is_header)
        ):
            separator = next((s for s in "\t;," if s in source.head_text), "\t")
            return None, list(delimited.numbered_rows(path, lines, separator, width=2))
        return _columns(found[0]), list(found[1])


def _read(path: str) -> Iterator[Override]:
    columns, rows = _rows(path)
    for row in rows:
        if isinstance(row, InputError):
            raise row
        place, cells = f"{path}, row {row[0]}", [tidy(cell) for cell in row[1]]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if columns is None and any(cells[2:]):
            raise InputError(
                f"{place} has more than a text and a concept. Quote a cell that holds the separator, "
                'or put the headers "text" and "concept" above the two columns.'
            )
        text, concept = (cells[at] if at < len(cells) else "" for at in columns or (0, 1))
        yield Override(text, concept, place)


def _as_cell(concept: object) -> str:
    """A data frame has NaN for an empty cell."""
    if isinstance(concept, list | tuple):
        return "|".join(map(_as_cell, concept))
    return "" if concept is None or (isinstance(concept, float) and math.isnan(concept)) else str(concept)


def read_overrides(given: str | os.PathLike[str] | Mapping[str, str | None] | OverrideTable) -> OverrideTable:
    if isinstance(given, OverrideTable):
        return given
    if isinstance(given, str | os.PathLike):
        return OverrideTable(tuple(_read(os.fspath(given))))
    if not isinstance(given, Mapping):
        raise TypeError(f"overrides are of type {type(given).__name__}. Pass a path, or a dict of texts.")
    rows = (Override(tidy(str(text)), _as_cell(concept), "overrides") for text, concept in given.items())
    return OverrideTable(tuple(rows))
