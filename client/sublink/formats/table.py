"""CSV, TSV and Excel in: a row is a document."""

import re
from collections.abc import Iterator

from sublink.document import Document
from sublink.formats.fields import ID_NAMES, TEXT_NAMES, TITLE_NAMES, Columns, document_of, table_columns
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.tables import column_key, looks_like_table, read_table
from sublink_kb.workbooks import is_workbook

_NAMED_SO = re.compile(r"\.(csv|tsv)(\.\w{2,3})?$", re.IGNORECASE)


def detect(source: Source, columns: Columns) -> bool:
    """Prose has commas too, and lines that read "Abstract": a header needs more than one word's evidence."""
    if _NAMED_SO.search(source.name) or columns != Columns():
        return True
    if looks_like_table(source, [TEXT_NAMES + TITLE_NAMES, ID_NAMES]):
        return True
    first, second, *_ = [*filter(str.strip, source.head_text.splitlines()[:50]), "", ""]
    if first.lower().startswith("sep="):
        return True
    known = {column_key(name) for name in TEXT_NAMES + TITLE_NAMES}
    for separator in "\t,;":
        cells = first.split(separator)
        is_prose = first.rstrip().endswith(".") or separator not in second
        if len(cells) > 1 and not is_prose and not known.isdisjoint(map(column_key, cells)):
            return True
    return False


def _header_names(source: Source, columns: Columns) -> list[tuple[str, ...]]:
    """A full header is taken over a row above it such as "Title: my search", which could pass for one."""
    if columns.text is not None:
        return [(columns.text,)]
    titles = TITLE_NAMES if columns.title is None else (columns.title,)
    full = [TEXT_NAMES, titles + (ID_NAMES if columns.id is None else (columns.id,))]
    return full if not is_workbook(source) and looks_like_table(source, full) else [TEXT_NAMES + titles]


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    table = read_table(source, _header_names(source, columns))
    found = table_columns(source.name, table.header, columns)
    for row in table.rows:
        if isinstance(row, InputError):
            yield row
        else:
            number, cells = row
            yield document_of(dict(zip(table.header, cells, strict=True)), found, f"{source.name}:{number}")
