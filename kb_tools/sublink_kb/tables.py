"""Tables as people save them: CSV, TSV or xlsx, with the header anywhere near the top."""

import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from sublink_kb import delimited, workbooks
from sublink_kb.errors import InputError, did_you_mean, first_few
from sublink_kb.files import Source
from sublink_kb.limits import MAX_COLUMNS

Row = tuple[int, list[str]]
_NOT_WORD = re.compile(r"[\W_]+")


def column_key(name: str) -> str:
    """What `Concept ID`, `concept_id` and `# conceptId` have in common."""
    return _NOT_WORD.sub("", name).casefold() or name.strip()


@dataclass(frozen=True, slots=True)
class Table:
    """`rows` gives a row's number and its cells, one per header, or the error for a row that is broken."""

    header: tuple[str, ...]
    rows: Iterator[Row | InputError]

    def find(self, *names: str) -> int | None:
        """The column of the first of these names that the header has, whatever its case and spacing."""
        keys = [column_key(title) for title in self.header]
        for name in names:
            if name in self.header:
                return self.header.index(name)
            if column_key(name) in keys:
                return keys.index(column_key(name))
        return None


def looks_like_table(source: Source, wanted: Sequence[Collection[str]]) -> bool:
    """Whether this is a workbook, or text that has the wanted header near its top. Consumes nothing."""
    if workbooks.is_workbook(source):
        return True
    lines = io.StringIO(source.head_text, newline="")
    return delimited.rows_from_header(source.name, lines, partial(_has_all, wanted)) is not None


def read_table(source: Source, wanted: Sequence[Collection[str]], how: str = ".") -> Table:
    """Start at the first row that has, for each item of `wanted`, one of its names.

    `how` ends the advice to say which column to use.
    """
    rejected: list[list[str]] = []

    def is_header(cells: list[str]) -> bool:
        rejected.append([cell.strip()[:40] for cell in cells[:MAX_COLUMNS] if cell.strip()])
        return _has_all(wanted, cells)

    if workbooks.is_workbook(source):
        found = workbooks.rows_from_header(source, is_header)
    else:
        found = delimited.rows_from_header(source.name, source.lines(), is_header)
    if found is None:
        raise _no_header(source.name, wanted, rejected, how)
    titles, rows = found
    if len(titles) > MAX_COLUMNS:
        raise InputError(
            f"{source.name} has over {MAX_COLUMNS:,} columns. Remove those that you do not need."
        )
    return Table(_unique(titles), _filled(source.name, titles, rows))


def _has(names: Collection[str], cells: list[str]) -> bool:
    return not {column_key(name) for name in names}.isdisjoint(column_key(c) for c in cells if len(c) < 200)


def _has_all(wanted: Sequence[Collection[str]], cells: list[str]) -> bool:
    return any(map(str.strip, cells)) and all(_has(names, cells) for names in wanted)


def _no_header(name: str, wanted: Sequence[Collection[str]], rows: list[list[str]], how: str) -> InputError:
    if not any(rows):
        return InputError(f"{name} is empty. Check that it is the right file.")
    likely = max(rows, key=lambda cells: (sum(_has(names, cells) for names in wanted), min(len(cells), 2)))
    missing = next((names for names in wanted if not _has(names, likely)), wanted[0])  # `rows` are shortened
    names = list(missing) if isinstance(missing, Sequence) else sorted(missing)
    others = f" (or {first_few(names[1:], 4)})" if names[1:] else ""
    return InputError(
        f'{name} has no column "{names[0]}"{others}. Its columns seem to be: {first_few(likely, 12)}.'
        f"{did_you_mean(names[0], likely)} Rename a column, or say which one to use{how}"
    )


def _unique(titles: list[str]) -> tuple[str, ...]:
    header: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, written in enumerate(titles, 1):
        title = base = written.strip() or f"column {position}"
        while title in header:
            copies[base] = copies.get(base, 1) + 1
            title = f"{base} ({copies[base]})"
        header[title] = None
    return tuple(header)


def _filled(name: str, titles: list[str], rows: Iterable[Row | InputError]) -> Iterator[Row | InputError]:
    width = len(titles)
    for row in rows:
        if isinstance(row, InputError):
            yield row
            continue
        number, cells = row
        if any(map(str.strip, cells[width:])):
            yield InputError(
                f"{name}, row {number}: {len(cells)} cells under {width} headers. "
                "Put a cell that holds the separator in double quotes."
            )
        elif any(map(str.strip, cells)) and cells != titles:  # joined exports repeat their header
            yield number, cells[:width] + [""] * (width - len(cells))
