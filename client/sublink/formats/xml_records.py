"""XML files cut into their records before they are parsed, so that a broken one costs only itself."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from html.entities import html5
from typing import TYPE_CHECKING

from sublink.document import Document
from sublink.formats.limits import MAX_RECORD
from sublink.formats.lines import too_large
from sublink_kb.errors import InputError
from sublink_kb.files import HEAD_BYTES, Source
from sublink_kb.xml import iter_elements, root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element

_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf|us-ascii)([\w.-]+)""", re.IGNORECASE)
_OPAQUE = {b"<!--": b"-->", b"<![CDATA[": b"]]>"}
_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w{2,32};)", re.DOTALL)
_PREFIX = re.compile(rb"[<\s](?!xml)([A-Za-z][\w-]{0,30}):[A-Za-z]")
_LONGEST_TAG = 512


def _utf8_chunks(source: Source) -> Iterator[bytes]:
    encoding, errors = source.encoding, "replace"
    if encoding == "utf-8-sig" and (declared := _ENCODING.match(source.head)):
        with suppress(LookupError, UnicodeError):
            b"<".decode(declared[1].decode(), errors)  # only a codec that makes text will do
            encoding = declared[1].decode()
    chunks = iter(partial(source.stream.read1, HEAD_BYTES), b"")
    if encoding == "utf-8-sig":
        return chunks
    return (text.encode(errors=errors) for text in codecs.iterdecode(chunks, encoding, errors))


def _pieces(source: Source, tags: Collection[str], root: str) -> Iterator[tuple[int, str, bytes]]:
    """The first line, tag and bytes of each record. One that lacks its end tag runs up to the next record."""
    names = "|".join(map(re.escape, {*tags, root})).encode()
    marks = re.compile(rb"<(?:(/?)(" + names + rb")(?=[\s/>])[^<>]{0,4096}+(?:>|(?=<))|!--|!\[CDATA\[)")
    buffer, line = bytearray(), 1  # `line` is the line of buffer[0], where an open record starts
    tag, scanned, closer, ended = "", 0, b"", False

    def take(length: int) -> tuple[int, str, bytes]:
        nonlocal line, scanned
        piece = line, tag, bytes(buffer[:length])
        del buffer[:length]
        line, scanned = line + piece[2].count(b"\n"), scanned - length
        return piece

    for chunk in _utf8_chunks(source):
        buffer += chunk
        while True:
            if closer:  # in a comment or CDATA
                if (found := buffer.find(closer, scanned)) < 0:
                    scanned = max(scanned, len(buffer) - len(closer))
                    break
                scanned, closer = found + len(closer), b""
            if not (mark := marks.search(buffer, scanned)):
                scanned = max(scanned, len(buffer) - 4096 - _LONGEST_TAG)
                break
            start, scanned, text = mark.start(), mark.end(), bytes(mark[0])
            if closer := _OPAQUE.get(text, b""):
                continue
            name, opens, closes = mark[2].decode(), not mark[1], bool(mark[1]) or text.endswith(b"/>")
            if opens or name not in tags:
                piece = take(start)
                if tag:
                    yield piece
                tag = name if name in tags else ""
            if closes and name in tags:
                tag = tag or name  # an end tag alone: what came before it is a broken record
                yield take(scanned)
                tag = ""
            ended = closes and name == root
        if len(buffer) > MAX_RECORD:
            raise too_large(source, line)
    if tag or not ended:
        raise InputError(
            f"{source.name}, line {line}: the XML is cut short, or a comment is not closed. "
            "Download or copy the file again."
        )


def _standalone(record: bytes) -> bytes:
    """Supply what a record had from its DTD and its root: entities such as &alpha;, and namespaces."""

    def numeric(entity: re.Match[bytes]) -> bytes:
        characters = html5.get((entity[1] or b"").decode(), "")
        return b"".join(b"&#%d;" % ord(character) for character in characters) or entity[0]

    prefixes = b"".join(b' xmlns:%s="urn:x"' % prefix for prefix in set(_PREFIX.findall(record)))
    return b"<records%s>%s</records>" % (prefixes, _ENTITY.sub(numeric, record))


def _shifted(message: str, lines: int) -> str:
    return re.sub(r"(?<=\bline )\d+", lambda number: str(int(number[0]) + lines), message)


def xml_records(
    source: Source, tags: Collection[str], documents: Callable[["_Element", str], list[Document]]
) -> Iterator[Document | InputError]:
    """`documents` gets each record and a default id, and raises ValueError for one that makes no sense."""

    def parse(record: bytes, tag: str, default_id: str) -> list[Document]:
        elements = iter_elements(Source("", io.BytesIO(record)), [tag])
        return [document for element in elements for document in documents(element, default_id)]

    if (root := root_tag(source)) is None:
        raise InputError(f"{source.name} is not XML. Check the file, or leave out --from.")
    for number, (line, tag, record) in enumerate(_pieces(source, tags, root), 1):
        default_id = f"{source.name}:{number}"
        try:
            try:
                yield from parse(record, tag, default_id)
            except InputError:
                yield from parse(_standalone(record), tag, default_id)
        except InputError as error:
            yield InputError(f"{source.name}, record {number}{_shifted(str(error), line - 1)}")
        except ValueError as error:
            yield InputError(f"{source.name}, record {number}, line {line}: {error}.")
