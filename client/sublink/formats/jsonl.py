"""JSON Lines: `text`, with optional `id` and `title`, in; whole results out."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec

from sublink.document import Document, titled
from sublink.formats.options import Columns
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import Source


def detect(source: Source) -> bool:
    return bool(re.match(r'\s*\{\s*"', source.head_text))


def _document(record: dict[str, Any], columns: Columns, default_id: str) -> Document:
    text_field, title_field = columns.text or "text", columns.title or "title"
    if text_field not in record:
        raise ValueError(f'it has no field "{text_field}". Add one, or choose another with --text-column')
    identifier = record.pop(columns.id or "id", None)
    title, body = record.pop(title_field, None), record.pop(text_field, None)
    for field, value in ((title_field, title), (text_field, body)):
        if not isinstance(value, str | None):
            raise ValueError(f'"{field}" is not a string. Put the text in quotes')
    identifier = default_id if identifier is None else str(identifier)
    return Document(identifier, *titled(title or "", body or ""), meta=record)


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    decoder = msgspec.json.Decoder(dict[str, Any])
    for number, line in enumerate(source.text(), 1):
        if line.isspace():
            continue
        place = f"{source.name}, line {number}"
        try:
            yield _document(decoder.decode(line), columns, f"{source.name}:{number}")
        except msgspec.DecodeError as error:
            yield InputError(f'{place}: {error}. Write one object a line, such as {{"text": "..."}}.')
        except ValueError as error:
            yield InputError(f"{place}: {error}.")


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    encoder = msgspec.json.Encoder()
    for result in results:
        out.write(encoder.encode(result) + b"\n")
