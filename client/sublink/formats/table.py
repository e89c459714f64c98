"""CSV, TSV and Excel in: a row is a document."""

import re
from collections.abc import Iterator

from sublink.document import Document
from sublink.formats.fields import ID_NAMES, TEXT_NAMES, TITLE_NAMES, Columns, document_of, table_columns
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.tables import column_key, looks_like_table, read_table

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


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    usual = TEXT_NAMES + (TITLE_NAMES if columns.title is None else (columns.title,))
    table = read_table(source, [usual if columns.text is None else (columns.text,)])
    found = table_columns(source.name, table.header, columns)
    for row in table.rows:
        if isinstance(row, InputError):
            yield row
        else:
            number, cells = row
            yield document_of(dict(zip(table.header, cells, strict=True)), found, f"{source.name}:{number}")
