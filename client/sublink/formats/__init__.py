"""Documents in, results out. A format is one module, and one line in a table here."""

import os
from collections.abc import Callable, Iterator
from typing import IO

from sublink.document import Document
from sublink.formats import jsonl, pubtator, text
from sublink.formats.options import Columns
from sublink.formats.writers import WRITERS, Writer, format_of, write
from sublink_kb.errors import InputError, UsageError, did_you_mean
from sublink_kb.files import Source, open_source

__all__ = ["READERS", "WRITERS", "Writer", "format_of", "read", "write"]

Reader = Callable[[Source, Columns], Iterator[Document | InputError]]

# Detection asks in this order.
READERS: dict[str, tuple[Callable[[Source], bool], Reader]] = {
    "jsonl": (jsonl.detect, jsonl.read),
    "pubtator": (pubtator.detect, pubtator.read),
    "text": (lambda _: True, text.read),
    "lines": (lambda _: False, text.read_lines),
}


def read(
    file: str | os.PathLike[str] | IO[bytes],
    *,
    format: str | None = None,
    id_column: str | None = None,
    title_column: str | None = None,
    text_column: str | None = None,
    on_error: Callable[[InputError], None] | None = None,
) -> Iterator[Document]:
    """Stream the documents of a file, compressed or not, whose format is detected unless given.

    A record that cannot be read raises `InputError`, or goes to `on_error`, and then reading goes on.
    """
    if format is not None and format not in READERS:
        raise UsageError(f'cannot read "{format}".{did_you_mean(format, READERS)} Use: {", ".join(READERS)}.')
    with open_source(file) as source:
        format = format or next(name for name, (detect, _) in READERS.items() if detect(source))
        for item in READERS[format][1](source, Columns(id_column, title_column, text_column)):
            if isinstance(item, Document):
                yield item
            elif on_error:
                on_error(item)
            else:
                raise item
