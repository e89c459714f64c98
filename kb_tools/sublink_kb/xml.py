"""Streaming XML that never resolves an external entity or fetches a DTD."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, cast

from sublink_kb.errors import InputError
from sublink_kb.files import HEAD_BYTES, Source
from sublink_kb.limits import MAX_PARTS, MAX_RECORD, TOO_MANY_PARTS, too_large, xml_parts

if TYPE_CHECKING:
    from lxml.etree import _Element

_PROLOG = r"(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*+)?>)*+"
_OPENING_TAG = re.compile(_PROLOG + r"<(?:[\w.-]+:)?([^\W\d][\w.-]*)[\s/>]", re.DOTALL)
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


def root_tag(source: Source) -> str | None:
    """The name of the outermost element, without its prefix, or None if this is not XML. Consumes nothing."""
    opening = _OPENING_TAG.match(source.head_text)
    return opening[1] if opening else None


def iter_elements(source: Source, tags: Collection[str]) -> Iterator["_Element"]:
    """Each element with one of these names, in any namespace, once it is complete.

    An element is freed when the next is asked for, unless it lies inside another wanted element.
    """
    from lxml import etree

    wanted = [tag if tag.startswith("{") else f"{{*}}{tag}" for tag in tags]
    declared = _DECLARED_ENCODING.match(source.head)
    # Editors change a file's encoding and leave its declaration, so a claim of Unicode is not trusted.
    trusted = declared is not None and not declared[1].lower().startswith((b"utf", b"us-ascii"))
    parser = etree.XMLPullParser(
        events=("end",),
        tag=wanted,
        encoding=None if trusted else "utf-8",
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    size, parts, start = 0, 0, 1  # of what has been parsed since the last element was freed, and its line
    for chunk in _chunks(source, recode=not trusted):
        size, parts = size + len(chunk), parts + xml_parts(chunk)
        if size > MAX_RECORD:
            raise too_large(source.name, start)
        if parts > MAX_PARTS:
            raise InputError(f"{source.name}, line {start}: {TOO_MANY_PARTS}.")
        failure: tuple[int | None, str] | None = None
        try:
            parser.feed(chunk) if chunk else parser.close()
        except etree.XMLSyntaxError as error:
            failure = error.lineno, error.msg
        # What was whole before a failure still counts. Closing, though, also "ends" what was cut short.
        for _, element in parser.read_events() if chunk or not failure else ():
            yield element
            if next(element.iterancestors(*wanted), None) is None:
                size, parts, start = 0, 0, cast(int, element.sourceline)
                _free(element)
        # With entities left alone, lxml does not raise for an undeclared one, though the parser has stopped.
        if fatal := parser.feed_error_log.filter_from_fatals():
            failure = fatal[0].line, fatal[0].message
        if failure:
            line, cause = failure
            raise InputError(
                f"{source.name}, line {line or 1}: the XML is broken or cut short ({cause.strip()}). "
                "Mend that line, or download the file again."
            )


def _chunks(source: Source, *, recode: bool) -> Iterator[bytes]:
    """The document without the blank lines before it, which XML forbids, and then an empty chunk."""
    text = source.text() if recode else None
    started = False
    while chunk := text.read(HEAD_BYTES).encode() if text else source.stream.read(HEAD_BYTES):
        if chunk := chunk if started else chunk.lstrip():
            started = True
            yield chunk
    yield b""


def _free(element: "_Element") -> None:
    element.clear(keep_tail=True)
    for node in (element, *element.iterancestors()):
        while (parent := node.getparent()) is not None and node.getprevious() is not None:
            del parent[0]
