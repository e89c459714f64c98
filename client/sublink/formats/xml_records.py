"""XML files cut into their records before they are parsed, so that a broken one costs only itself."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from html.entities import html5
from itertools import chain
from typing import TYPE_CHECKING

from sublink.document import Document
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.limits import MAX_PARTS, MAX_RECORD, TOO_MANY_PARTS, too_large, xml_parts
from sublink_kb.xml import iter_elements, root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element

_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf|us-ascii)([\w.-]+)""", re.IGNORECASE)
_TAG = re.compile(rb"<(/?)([^\s/>!]+)")
_CLOSERS = {b"<!--": b"-->", b"<![CDATA[": b"]]>"}
_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w{2,32};)", re.DOTALL)
_PREFIX = re.compile(rb"[<\s](?!xml)([A-Za-z][\w-]{0,30}):[A-Za-z]")
_STRAY = re.compile(rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<([A-Za-z_][\w.:-]*)", re.DOTALL)
_LONGEST_TAG, _LONGEST_COMMENT = 4100, 1 << 20


def _encoding(source: Source) -> str:
    if declared := _ENCODING.match(source.head):
        with suppress(LookupError, UnicodeError):
            b"<".decode(declared[1].decode(), "replace")  # only a codec that makes text will do
            name = codecs.lookup(declared[1].decode()).name
            return "cp1252" if name == "iso8859-1" else name  # Windows' quotes and dashes go by that name
    return source.encoding


def _pieces(source: Source, tags: Collection[str], root: str) -> Iterator[tuple[int, str, bytes]]:
    """The first line, tag and bytes of each record, and with no tag, of what lies between records.

    A record that lacks its end tag runs up to the next one.
    """
    names = "|".join(map(re.escape, {*tags, root})).encode()
    # Without capturing groups, this passes over the other tags twice as fast.
    marks = re.compile(rb"</?+(?:(?:" + names + rb")(?=[\s/>])[^<>]{0,4000}+(?:>|(?=[^>]))|!--|!\[CDATA\[)")
    buffer, line = bytearray(), 1  # `line` is the line of buffer[0], where an open record starts
    tag, scanned, ended, closers = "", 0, False, dict(_CLOSERS)

    def take(length: int) -> tuple[int, str, bytes]:
        nonlocal line, scanned
        piece = line, tag, bytes(buffer[:length])
        del buffer[:length]
        line, scanned = line + piece[2].count(b"\n"), scanned - length
        return piece

    for chunk in chain(source.utf8_chunks(_encoding(source)), [b""]):
        buffer += chunk
        while mark := marks.search(buffer, scanned):
            start, scanned, text = mark.start(), mark.end(), bytes(mark[0])
            if text in closers:  # tags do not count in a comment or CDATA
                if (found := buffer.find(closers[text], scanned)) >= 0:
                    scanned = found
                elif chunk and len(buffer) - start < _LONGEST_COMMENT:
                    scanned = start
                    break
                else:
                    del closers[text]  # never closed, which the parser will report for this record alone
            if not (parts := _TAG.match(text)):
                continue
            name, opens, closes = parts[2].decode(), not parts[1], bool(parts[1]) or text.endswith(b"/>")
            if opens or name not in tags:
                yield take(start)
                tag = name if name in tags else ""
            if closes and name in tags:
                tag = tag or name  # an end tag alone: what came before it is a broken record
                yield take(scanned)
                tag = ""
            ended = closes and name == root
        else:
            scanned = max(scanned, len(buffer) - _LONGEST_TAG)
        if len(buffer) > MAX_RECORD:
            raise too_large(source.name, line)
    if tag or not ended:
        raise InputError(
            f"{source.name}, line {line}: the XML is cut short. Download or copy the file again."
        )
    yield take(len(buffer))


def _strays(source: Source, line: int, between: bytes, expected: Collection[str]) -> Iterator[InputError]:
    """An element that no reader looks at may be a record under another name, or a server's complaint."""
    for found in _STRAY.finditer(between):
        if found[1] and (name := found[1].decode()).rpartition(":")[2] not in expected:
            line += between.count(b"\n", 0, found.start())
            yield InputError(
                f"{source.name}, line {line}: <{name[:40]}> is no record of this format, so it is not read. "
                "Mend or remove it, or download the file again."
            )
            return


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
    source: Source,
    tags: Collection[str],
    documents: Callable[["_Element", str], list[Document]],
    others: Collection[str] | None = (),
) -> Iterator[Document | InputError]:
    """`documents` gets each record and a default id, and raises ValueError for one that makes no sense.

    Between records, only the elements `others` are passed over in silence, or with None, all.
    """
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, collect_ids=False)

    def parse(record: bytes, tag: str) -> Iterable["_Element"]:
        if len(record) > MAX_PARTS and xml_parts(record) > MAX_PARTS:
            raise ValueError(TOO_MANY_PARTS)
        try:  # twice as fast as streaming, and nearly every record is plain UTF-8 that stands on its own
            return [etree.fromstring(record, parser)]
        except etree.XMLSyntaxError:
            return iter_elements(Source("", io.BytesIO(_standalone(record))), [tag])

    if (root := root_tag(source)) is None:
        raise InputError(f"{source.name} is not XML. Check the file, or leave out --from.")
    number = 0
    for line, tag, record in _pieces(source, tags, root):
        if not tag:
            yield from () if others is None else _strays(source, line, record, (root, *others))
            continue
        number += 1
        try:
            default_id = f"{source.name}:{number}"
            yield from [found for element in parse(record, tag) for found in documents(element, default_id)]
        except InputError as error:
            yield InputError(f"{source.name}, record {number}{_shifted(str(error), line - 1)}")
        except ValueError as error:
            yield InputError(f"{source.name}, record {number}, line {line}: {error}.")
