"""Which fields of a row or a JSON object hold a document's id, title and text."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sublink.document import Document, titled
from sublink_kb.errors import InputError, did_you_mean, first_few, warn
from sublink_kb.tables import column_key

# The usual names, best first, as PubMed, Embase, Scopus, Web of Science and Zotero export them.
ID_NAMES = ("id", "pmid", "pubmed id", "doc id", "document id")
TITLE_NAMES = ("title", "article title", "document title")
TEXT_NAMES = ("text", "abstract", "abstract note", "abstract text")


@dataclass(frozen=True, slots=True)
class Columns:
    """The fields of a record that hold a document's id, title and text. None means the usual names."""

    id: str | None = None
    title: str | None = None
    text: str | None = None

    def among(self, names: Collection[str]) -> "Columns":
        """These fields as a record spells them, whatever the case and spacing. None is now a missing one."""
        by_key = {column_key(name): name for name in reversed(list(names))}

        def find(chosen: str | None, usual: tuple[str, ...]) -> str | None:
            spellings = usual if chosen is None else (chosen,)
            found = (name if name in names else by_key.get(column_key(name)) for name in spellings)
            return next((name for name in found if name is not None), None)

        text, title = find(self.text, TEXT_NAMES), find(self.title, TITLE_NAMES)
        return Columns(find(self.id, ID_NAMES), None if title == text else title, text)


def lacking(role: str, wanted: str, names: Collection[str]) -> str:
    return (
        f'there is no "{wanted}" among the fields ({first_few(names, 12)}).{did_you_mean(wanted, names)} '
        f"Add it, or choose another with --{role}-column"
    )


def table_columns(file: str, header: Collection[str], chosen: Columns) -> Columns:
    """The columns to read in a table. One with titles alone, as PubMed exports it, will do."""
    found = chosen.among(header)
    for role, name in (("id", chosen.id), ("title", chosen.title), ("text", chosen.text)):
        if name is not None and Columns(text=name).among(header).text is None:
            raise InputError(f"{file}: {lacking(role, name, header)}.")
    if found.text is None and found.title is None:
        raise InputError(f"{file}: {lacking('text', 'text', header)}.")
    if found.text is None and chosen.title is None:
        warn(f'{file} has no column "text" or "abstract", so only titles are read. See --text-column.')
    return found


def _text(record: dict[str, Any], field: str | None) -> str:
    value = None if field is None else record[field]
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how pandas writes an empty text
        return ""
    raise ValueError(f'"{field}" holds no text. Make it a string, or choose another with --text-column')


def document_of(record: dict[str, Any], found: Columns, default_id: str) -> Document:
    """The other fields pass through as `meta`. Raises ValueError for a text that is no string."""
    identifier = None if found.id is None else record[found.id]
    if isinstance(identifier, float):  # pandas turns whole numbers into floats where a column has gaps
        identifier = None if identifier != identifier else str(identifier).removesuffix(".0")
    identifier = "" if identifier is None else str(identifier).strip()
    meta = {key: value for key, value in record.items() if key not in (found.id, found.title, found.text)}
    return Document(
        identifier or default_id, *titled(_text(record, found.title), _text(record, found.text)), meta
    )
