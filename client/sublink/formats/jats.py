"""PMC's full text (JATS): a passage for each heading, paragraph, caption and table row."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sublink.document import Document, join_passages
from sublink.formats.fields import Columns
from sublink.formats.markup import flat_text, local_name, year_in
from sublink.formats.xml_records import xml_records
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.xml import root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element

_Passages = Iterator[tuple[str, str]]

_TOPICS = {
    "introduction": "intro|background",
    "methods": "method|material|experimental( section| procedure|$)",
    "results": "result|finding",
    "discussion": "discuss",
    "conclusion": "conclu",
}
_OWN_SECTION = {"caption": "caption", "table-wrap": "table", "table": "table", "app": "appendix"}
_PROSE = {
    "p",
    "title",
    "preformat",
    "verse-line",
    "attrib",
    "code",
    "disp-formula",
    "chem-struct",
}
# A paragraph may hold these, and they follow it as passages of their own.
_FLOATS = {
    "fig",
    "fig-group",
    "table-wrap",
    "table-wrap-group",
    "array",
    "boxed-text",
    "supplementary-material",
    "list",
}
_UNREAD = {"ref-list", "ack", "permissions", "sec-meta"}


def detect(source: Source, columns: Columns) -> bool:
    root = root_tag(source)
    return root == "pmc-articleset" or (root in ("article", "OAI-PMH") and "<front" in source.head_text)


def _topic(section: "_Element") -> str:
    """What a top-level section is about, by the first telling word of its type or heading."""
    heading = f"{section.get('sec-type', '')} {flat_text(section.find('{*}title'))}".lower()
    if local_name(section) != "sec" or "supplement" in heading:
        return "body"
    found = [(word.start(), topic) for topic, words in _TOPICS.items() if (word := re.search(words, heading))]
    return min(found)[1] if found else "body"


def _floats(element: "_Element") -> Iterator["_Element"]:
    for child in element:
        yield from [child] if local_name(child) in _FLOATS else _floats(child)


def _passages(element: "_Element", section: str) -> _Passages:
    name = local_name(element)
    section = _OWN_SECTION.get(name, section)
    if name in ("tr", "def-item"):  # the bar keeps a mention from running into the next cell
        yield "table" if name == "tr" else section, " | ".join(filter(None, map(flat_text, element)))
    elif name == "kwd-group":
        yield "keywords", "; ".join(filter(None, map(flat_text, element.iter("{*}kwd", "{*}compound-kwd"))))
    elif name in _PROSE:
        yield section, flat_text(element, without=_FLOATS)
        for inner in _floats(element):
            yield from _passages(inner, section)
    elif name not in _UNREAD:
        for child in element:
            yield from _passages(child, section)


def _sections(article: "_Element") -> _Passages:
    for front in article.iterfind("{*}front/{*}article-meta"):
        for title in ("article-title", "subtitle"):
            yield "title", flat_text(front.find(f"{{*}}title-group/{{*}}{title}"))
        for part in front.iterchildren("{*}abstract", "{*}kwd-group"):
            yield from _passages(part, "abstract")
    for part in article.iterfind("{*}body/*"):
        yield from _passages(part, _topic(part))
    for back in article.iterchildren("{*}back"):
        for part in back.iterchildren("{*}app-group", "{*}glossary", "{*}sec"):
            yield from _passages(part, "glossary" if local_name(part) == "glossary" else "appendix")
    for part in article.iterchildren("{*}floats-group", "{*}floats-wrap"):
        yield from _passages(part, "body")


def _documents(article: "_Element", default_id: str) -> list[Document]:
    front = "{*}front/{*}article-meta/{*}"
    ids = {entry.get("pub-id-type"): flat_text(entry) for entry in article.iterfind(f"{front}article-id")}
    pmc = ids.get("pmcid") or ids.get("pmc")
    pmcid = f"PMC{pmc.removeprefix('PMC')}" if pmc else None
    years = (year_in(year.text) for year in article.iterfind(f"{front}pub-date/{{*}}year"))
    meta = {"year": min(filter(None, years), default=None), "pmcid": pmcid, "doi": ids.get("doi")}
    identifier = ids.get("pmid") or pmcid or ids.get("doi") or default_id
    return [Document(identifier, *join_passages(_sections(article)), meta)]


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    return xml_records(source, ["article"], _documents, others=None if root_tag(source) == "OAI-PMH" else ())
