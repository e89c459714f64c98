"""Plain text: a file is one document, or each of its lines is."""

import re
from collections.abc import Iterator

from sublink.document import Document, titled
from sublink.formats.fields import Columns
from sublink.formats.limits import MAX_CHARACTERS
from sublink.formats.lines import numbered_lines
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.xml import root_tag

_BINARY = (b"%PDF-", b"PK\3\4", b"{\\rtf", b"\x89PNG", b"\xff\xd8\xff")
_STRUCTURED = re.compile(r"\.(n?xml|json|ris|nbib|pubtator|xlsx|parquet)(?:\.\w{2,3})?$", re.IGNORECASE)


def detect(source: Source, columns: Columns) -> bool:
    """Whatever no other reader took is text, unless it is markup or its name promises records."""
    if re.match(r"\s*<(\?xml|!doctype|html)", source.head_text, re.IGNORECASE):
        raise InputError(
            f"{source.name} is <{root_tag(source) or '?'}> markup, not PubMed, JATS or BioC XML. "
            "Save it in one of those formats, or link it as it is with --from text."
        )
    promised = _STRUCTURED.search(source.name)
    if not source.head and (promised or source.name.endswith(".gz")):
        raise InputError(f"{source.name} is empty. Download or export it again.")
    if promised:
        raise InputError(
            f"{source.name} does not start as a {promised[1]} file of documents does. "
            "Check its first lines, or link it as it is with --from text."
        )
    return True


def _check_is_text(source: Source) -> None:
    if source.head.startswith(_BINARY) or source.head_text.count("\0") > max(1, len(source.head) / 300):
        raise InputError(f"{source.name} is not text. Unpack an archive, and save a document as plain text.")


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    _check_is_text(source)
    text = source.text().read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{source.name} has over {MAX_CHARACTERS:,} characters, too many for one document. "
            "Split it, or read each line as a document with --from lines."
        )
    yield Document(source.name, *titled("", text))


def read_lines(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    _check_is_text(source)
    for number, line in numbered_lines(source):
        yield Document(f"{source.name}:{number}", *titled("", line))
