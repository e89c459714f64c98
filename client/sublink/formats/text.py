"""Plain text: a file is one document, or each of its lines is."""

from collections.abc import Iterator

from sublink.document import Document, titled
from sublink.formats.options import Columns
from sublink_kb.errors import InputError
from sublink_kb.files import Source

MAX_CHARACTERS = 10_000_000


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    if source.head_text.count("\0") > len(source.head) / 100 or source.head.startswith((b"%PDF-", b"PK\3\4")):
        raise InputError(f"{source.name} is not text. Save it as plain text, or name its format with --from.")
    text = source.text().read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{source.name} has over {MAX_CHARACTERS:,} characters, too many for one document. "
            "Split it, or read each line as a document with --from lines."
        )
    yield Document(source.name, *titled("", text))


def read_lines(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    for number, line in enumerate(source.text(), 1):
        yield Document(f"{source.name}:{number}", *titled("", line.rstrip("\r\n")))
