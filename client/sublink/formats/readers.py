"""The table of input formats, and `read`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from sublink.document import Document
from sublink.formats import bioc_xml, jats, json_file, jsonl, medline, pubmed, pubtator, ris, table, text
from sublink.formats.fields import Columns
from sublink.formats.folders import files_in
from sublink.formats.limits import MAX_CHARACTERS
from sublink_kb.errors import InputError, UsageError, did_you_mean
from sublink_kb.files import Source, open_source

Items = Iterator[Document | InputError]
Detector = Callable[[Source, Columns], bool]
Reader = Callable[[Source, Columns], Items]


def _read_parquet(source: Source, columns: Columns) -> Items:
    from sublink.formats import parquet

    return parquet.read(source, columns)


# Detection asks in this order. A format without a detector is read only by name.
READERS: dict[str, tuple[Detector | None, Reader]] = {
    "parquet": (lambda source, _: source.head.startswith(b"PAR1\x15"), _read_parquet),
    "pubmed": (pubmed.detect, pubmed.read),
    "jats": (jats.detect, jats.read),
    "bioc-xml": (bioc_xml.detect, bioc_xml.read),
    "json": (json_file.detect, json_file.read),
    "bioc-json": (None, json_file.read),
    "jsonl": (jsonl.detect, jsonl.read),
    "pubtator": (pubtator.detect, pubtator.read),
    "medline": (medline.detect, medline.read),
    "ris": (ris.detect, ris.read),
    "csv": (table.detect, table.read),
    "tsv": (None, table.read),
    "xlsx": (None, table.read),
    "text": (text.detect, text.read),
    "lines": (None, text.read_lines),
}


def _file_items(file: Path | IO[bytes], name: str | None, format: str | None, columns: Columns) -> Items:
    """A failure of the whole file comes last, and says how far reading got."""
    count, last = 0, ""
    try:
        with open_source(file, name) as source:
            detected = (reader for detect, reader in READERS.values() if detect and detect(source, columns))
            for item in (READERS[format][1] if format else next(detected))(source, columns):
                if isinstance(item, InputError):
                    yield item
                elif len(item.text) > MAX_CHARACTERS:
                    yield InputError(
                        f"{source.name}: document {item.id} has over {MAX_CHARACTERS:,} characters. Split it."
                    )
                else:
                    count, last = count + 1, item.id
                    yield item
    except InputError as error:
        yield InputError(f"{error} Documents read before that: {count:,}, up to {last}.") if count else error


def _items(file: Path | IO[bytes], name: str | None, format: str | None, columns: Columns) -> Items:
    if not isinstance(file, Path) or not os.path.isdir(file):  # noqa: PTH112 (Path.is_dir may raise)
        yield from _file_items(file, name, format, columns)
        return
    path = None
    for path in files_in(file):
        yield from [path] if isinstance(path, InputError) else _file_items(path, None, format, columns)
    if path is None:
        yield InputError(f"{file} holds no files. Check that it is the right folder.")


def _documents(items: Items, on_error: Callable[[InputError], None] | None) -> Iterator[Document]:
    for item in items:
        if isinstance(item, Document):
            yield item
        elif on_error is not None:
            on_error(item)
        else:
            raise item


def read(
    file: str | os.PathLike[str] | IO[bytes],
    *,
    format: str | None = None,
    id_column: str | None = None,
    title_column: str | None = None,
    text_column: str | None = None,
    on_error: Callable[[InputError], None] | None = None,
    name: str | None = None,
) -> Iterator[Document]:
    """Stream the documents of a file, folder or binary stream, whose format is detected unless given.

    A record or file that cannot be read raises `InputError`, or goes to `on_error`, and then reading goes on.
    A path that does not exist raises at once. `name` stands for a file in messages and default ids.
    """
    if format is not None and format not in READERS:
        raise UsageError(f'cannot read "{format}".{did_you_mean(format, READERS)} Use: {", ".join(READERS)}.')
    if isinstance(file, str | os.PathLike):
        try:
            os.stat(file)  # noqa: PTH116 (Path would take "" for the current folder)
        except PermissionError:
            pass  # opening it reports that
        except (OSError, ValueError):
            raise InputError(f"{os.fspath(file)}: no such file. Check the path.") from None
        file = Path(file)
    return _documents(_items(file, name, format, Columns(id_column, title_column, text_column)), on_error)
