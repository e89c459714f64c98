"""BioC XML."""

from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

from sublink.document import Document
from sublink.formats import bioc
from sublink.formats.characters import xml_safe
from sublink.formats.fields import Columns
from sublink.formats.xml_records import xml_records
from sublink.result import Result
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.xml import root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element


def detect(source: Source, columns: Columns) -> bool:
    return root_tag(source) == "collection"


def _number(written: str | None) -> int:
    try:
        return int(written or "")
    except ValueError:
        raise ValueError(f'an offset or length is "{written or ""}". Make it a whole number') from None


def _text(element: "_Element", tag: str) -> str:
    return "".join(text for child in element.iterchildren(tag) for text in child.itertext())


def _infons(element: "_Element") -> bioc.Infons:
    return {infon.get("key", ""): infon.text or "" for infon in element.iterchildren("infon")}


def _annotations(element: "_Element") -> list[bioc.Annotation]:
    return [
        bioc.Annotation(
            infons=_infons(annotation),
            text=_text(annotation, "text"),
            locations=[
                bioc.Location(_number(location.get("offset")), _number(location.get("length")))
                for location in annotation.iterchildren("location")
            ],
        )
        for annotation in element.iterchildren("annotation")
    ]


def _passage(element: "_Element") -> bioc.Passage:
    sentences = [_passage(sentence) for sentence in element.iterchildren("sentence")]
    offset = _number(element.findtext("offset"))
    return bioc.Passage(offset, _infons(element), _text(element, "text"), sentences, _annotations(element))


def _documents(element: "_Element", default_id: str) -> list[Document]:
    passages = [_passage(passage) for passage in element.iterchildren("passage")]
    if not passages:
        raise ValueError("the document has no passage. Add one, or remove the document")
    record = bioc.Record(
        id=_text(element, "id"), infons=_infons(element), passages=passages, annotations=_annotations(element)
    )
    return [bioc.to_document(record, default_id)]


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    return xml_records(source, ["document"], _documents, others=(*bioc.HEADER, "infon", "version"))


def _add(parent: "_Element", tag: str, text: str | None = None, **attributes: str) -> "_Element":
    child = parent.makeelement(tag, {name: xml_safe(value) for name, value in attributes.items()})
    child.text = None if text is None else xml_safe(text)
    parent.append(child)
    return child


def _add_infons(parent: "_Element", infons: bioc.Infons) -> None:
    for key, value in infons.items():
        _add(parent, "infon", value, key=key)


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    write_records(map(bioc.from_result, results), out)


def write_records(records: Iterable[bioc.Record], out: IO[bytes]) -> None:
    from lxml import etree

    header = "".join(f"<{tag}>{value}</{tag}>" for tag, value in bioc.HEADER.items())
    out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n')
    out.write(f"<collection>{header}\n".encode())
    for record in records:
        document = etree.Element("document")
        _add(document, "id", str(record.id))
        _add_infons(document, record.infons)
        for passage in record.passages:
            holder = _add(document, "passage")
            _add_infons(holder, passage.infons)
            _add(holder, "offset", str(passage.offset))
            _add(holder, "text", passage.text)
            for annotation in passage.annotations:
                marked = _add(holder, "annotation", id=str(annotation.id))
                _add_infons(marked, annotation.infons)
                for location in annotation.locations:
                    _add(marked, "location", offset=str(location.offset), length=str(location.length))
                _add(marked, "text", annotation.text)
        out.write(etree.tostring(document, encoding="utf-8", pretty_print=True))
    out.write(b"</collection>\n")
