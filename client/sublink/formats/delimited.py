"""TSV and CSV out: a row for each mention, and one with only `id` and meta where a document has none."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec

from sublink.formats.characters import one_line
from sublink.result import MENTION_COLUMNS, Result, to_rows

# Rows stream, so the first document's meta names the columns. Keys that come later go here, as JSON.
OTHER_META = "other_meta"
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")


def _cell(value: Any) -> str:
    """Text that no spreadsheet runs as a formula."""
    text = "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()
    text = text.replace("\0", "\ufffd")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _tables(results: Iterable[Result]) -> Iterator[list[list[Any]]]:
    """The header, then the rows of one result at a time."""
    keys: list[str] | None = None
    for result in results:
        meta = msgspec.to_builtins(result.meta, str_keys=True)
        if keys is None:
            keys = [key for key in meta if key != OTHER_META]
            names = (f"meta_{key}" if key in MENTION_COLUMNS else key for key in keys)
            yield [[*MENTION_COLUMNS, *names, OTHER_META]]
        tail = [meta.pop(key, None) for key in keys] + [meta or None]
        rows = list(to_rows(msgspec.structs.replace(result, meta={}))) or [{"id": result.id}]
        yield [[*map(row.get, MENTION_COLUMNS), *tail] for row in rows]
    if keys is None:
        yield [[*MENTION_COLUMNS, OTHER_META]]


def write_tsv(results: Iterable[Result], out: IO[bytes]) -> None:
    write_tsv_rows(_tables(results), out)


def write_csv(results: Iterable[Result], out: IO[bytes]) -> None:
    write_csv_rows(_tables(results), out)


def write_tsv_rows(tables: Iterable[list[list[Any]]], out: IO[bytes]) -> None:
    """Tabs and line breaks become spaces, so that `cut` and `awk` see one row a line."""
    for rows in tables:
        text = io.StringIO()
        cells = ([one_line(_cell(value)) for value in row] for row in rows)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
        out.write(text.getvalue().encode())


def write_csv_rows(tables: Iterable[list[list[Any]]], out: IO[bytes]) -> None:
    out.write(codecs.BOM_UTF8)  # without it, Excel reads the locale's code page
    for rows in tables:
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in rows)
        out.write(text.getvalue().encode())
