"""PubMed XML: baseline and update files, and what efetch returns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sublink.document import Document, join_passages
from sublink.formats.fields import Columns
from sublink.formats.markup import flat_text, year_in
from sublink.formats.xml_records import xml_records
from sublink_kb.concept import curie
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.xml import root_tag

if TYPE_CHECKING:
    from lxml.etree import _Element

_DELETIONS = ("DeleteCitation", "DeleteDocument")
_ARTICLES = ("PubmedArticle", "PubmedBookArticle")
_CITATIONS = ("MedlineCitation", "BookDocument")
_OLD_ROOTS = ("MedlineCitationSet", "BookDocumentSet", *_CITATIONS)


def detect(source: Source, columns: Columns) -> bool:
    return root_tag(source) in ("PubmedArticleSet", "PubmedBookArticleSet", *_ARTICLES, *_OLD_ROOTS)


def _children(element: "_Element | None") -> dict[object, "_Element"]:
    """The first child of each name. One pass over them is several times faster than lxml's paths."""
    return {} if element is None else {child.tag: child for child in reversed(element)}


def _identity(pmid: "_Element | None") -> tuple[str, int]:
    if pmid is None or not (identifier := flat_text(pmid)):
        raise ValueError("the citation has no PMID. Add one, or remove the record")
    version = pmid.get("Version", "1").strip()
    if not version.isdecimal() or len(version) > 9:
        raise ValueError(f'PMID {identifier} has the version "{version}". Make it a whole number')
    return identifier, int(version)


def _abstract(abstract: "_Element | None") -> str:
    parts = []
    for part in () if abstract is None else abstract.iterchildren("AbstractText"):
        label, text = part.get("Label", "").strip(), flat_text(part)
        label = "" if label.upper() == "UNLABELLED" else label
        parts.append(f"{label}: {text}" if label and text else label or text)
    return " ".join(filter(None, parts))


def _citation(citation: "_Element") -> Document:
    fields = _children(citation)
    identifier, version = _identity(fields.get("PMID"))
    article = _children(fields["Article"]) if "Article" in fields else fields  # a book has no Article
    title = flat_text(article.get("ArticleTitle")) or flat_text(article.get("VernacularTitle"))
    others = (
        other for other in citation.iterchildren("OtherAbstract") if other.get("Language", "eng") == "eng"
    )
    abstract = _abstract(article.get("Abstract")) or _abstract(next(others, None))
    venue = article.get("Journal", article.get("Book"))
    date = None if venue is None else next(venue.iter("PubDate"), None)
    meta: dict[str, Any] = {
        "version": version,
        "year": year_in(None if date is None else " ".join(date.itertext())),
    }
    if "ChemicalList" in fields:
        ids = (name.get("UI") for name in fields["ChemicalList"].iter("NameOfSubstance"))
        meta["chemicals"] = [curie(chemical) for chemical in ids if chemical]
    elif "MeshHeadingList" in fields:  # indexed, and with no chemical
        meta["chemicals"] = []
    title = title or flat_text(_children(article.get("Book")).get("BookTitle"))
    return Document(identifier, *join_passages([("title", title), ("abstract", abstract)]), meta)


def _documents(record: "_Element", default_id: str) -> list[Document]:
    if record.tag in _DELETIONS:
        return [
            Document(identifier, "", meta={"version": version, "year": None, "deleted": True})
            for identifier, version in map(_identity, record.iterchildren("PMID"))
        ]
    citations = [record] if record.tag in _CITATIONS else list(record.iterchildren(*_CITATIONS))
    if not citations:
        raise ValueError("the record has no MedlineCitation. Download the file again")
    return [_citation(citation) for citation in citations]


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    records = _CITATIONS if root_tag(source) in _OLD_ROOTS else _ARTICLES
    return xml_records(source, (*records, *_DELETIONS), _documents)
