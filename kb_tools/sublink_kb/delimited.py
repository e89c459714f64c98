"""The rows of CSV and TSV text."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count

from sublink_kb.errors import InputError
from sublink_kb.limits import MAX_PARTS, MAX_RECORD, MAX_RECORD_LINES, TOO_MANY_PARTS

TITLE_ROWS = 100  # how far down a header may stand
Rows = Iterator[tuple[int, list[str]] | InputError]

_SEPARATORS = "\t,;|"
_LINE_COST = 64  # of reading one, in characters
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_DECLARED = re.compile(r'"?sep=(.)', re.IGNORECASE)


class _Lines:
    """Lines that can be put back, so that an unclosed quote costs one row and not the rest of the file."""

    def __init__(self, name: str, lines: Iterable[str]) -> None:
        self._name, self._lines = name, enumerate(lines, 1)
        self._again: deque[str] = deque()
        self._spare = MAX_RECORD  # how much may be read again: each row could open a quote to the file's end
        self._number = self._size = self._separators = 0
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self._again:
            line = self._again.popleft()
        else:
            self._number, line = next(self._lines)
            self._spare += 2 * (len(line) + _LINE_COST)
        self._size = len(line) + (self._size if self.taken else 0)
        self._separators = max(map(line.count, _SEPARATORS)) + (self._separators if self.taken else 0)
        if self._separators > MAX_PARTS:
            raise InputError(f"{self._name}, line {self._number}: {TOO_MANY_PARTS}.")
        self.taken.append(line)
        if self._size > MAX_RECORD or len(self.taken) > MAX_RECORD_LINES:
            raise csv.Error("a quote is not closed")
        return line

    def keep_first(self) -> None:
        self._spare -= sum(len(line) + _LINE_COST for line in self.taken[1:])
        if self._spare < 0:
            raise InputError(
                f'{self._name}: row after row has a quote (") that is not closed, so reading stops here. '
                "Save the table again, with any quote in a cell doubled."
            )
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def rows_from_header(
    name: str, text: Iterable[str], is_header: Callable[[list[str]], bool]
) -> tuple[list[str], Rows] | None:
    """The header and the numbered rows below it. The separator is the one that makes the widest header."""
    csv.field_size_limit(MAX_RECORD)
    lines = _Lines(name, text)
    separators = _SEPARATORS
    for number in range(1, TITLE_ROWS + 1):
        lines.taken.clear()
        if not (line := next(lines, "")):
            break
        if number == 1 and (declared := _DECLARED.match(line)):
            separators = declared[1]
            continue
        with suppress(StopIteration, csv.Error):
            while line.count('"') % 2 and len(lines.taken) < 10:  # a title may hold line breaks
                line += next(lines)
        tried = [separator for separator in separators if separator in line] or [_ONE_COLUMN]
        splits = [(separator, _padded_cells(line, separator) or []) for separator in tried]
        for separator, cells in sorted(splits, key=lambda split: -len(split[1])):
            if is_header(cells):
                separator = separator if len(cells) > 1 else _ONE_COLUMN
                spaced = f"{separator} " in line
                return cells, _rows(name, lines, separator, spaced, len(cells), number + 1)
        if not any(cells for _, cells in splits):
            lines.keep_first()
    return None


def numbered_rows(name: str, text: Iterable[str], separator: str, *, width: int) -> Rows:
    """Every row of a table that has no header."""
    return _rows(name, _Lines(name, text), separator, True, width, 1)


def _padded_cells(record: str, separator: str) -> list[str] | None:
    """One record's cells, allowing spaces around the quotes. None where its quotes do not pair up."""
    edge = re.escape(separator)
    record = re.sub(rf'(^|{edge}) *+("(?:[^"]++|"")*+") ++(?={edge}|[\r\n]*$)', r"\1\2", record)
    try:
        return next(csv.reader([record], delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return None


def _rows(name: str, lines: _Lines, separator: str, spaced: bool, width: int, first: int) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    for number in count(first):
        lines.taken.clear()
        cells: list[str] | None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = _padded_cells("".join(lines.taken), separator)
        if cells is None:
            lines.keep_first()
            cells = _unquoted_cells(lines.taken[0], separator, width)
        elif len(cells) > width:
            cells = _padded_cells("".join(lines.taken), separator) or cells
        if cells is None:
            yield InputError(
                f'{name}, row {number}: a quote (") is not closed. Close it, and double any quote in a cell.'
            )
        else:
            yield number, cells


def _unquoted_cells(line: str, separator: str, width: int) -> list[str] | None:
    """Take quotes as text where the row fits that way: TSV is often written with no quoting at all."""
    cells = line.rstrip("\r\n").split(separator)
    paired = all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if len(cells) == width and (paired or separator == "\t") else None
