"""BioC's data model, which its XML and JSON forms share, and the way to it and from it."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from sublink import document
from sublink.formats.gold import concepts_in, nearest
from sublink.formats.limits import MAX_CHARACTERS, check_annotated
from sublink.result import Mention, Result

Infons = dict[str, Any]
HEADER = {"source": "sublink", "date": "", "key": ""}  # no date, so that a rerun gives the same file

_ID_KEYS = ("identifier", "mesh", "concept_id", "conceptid", "cui")
INDEXING = "MeSH_Indexing_Chemical"  # NLM-Chem's topics of a whole article
_SECTIONS = {  # BioC-PMC's names for what the JATS reader also finds
    "intro": "introduction",
    "discuss": "discussion",
    "concl": "conclusion",
    "fig": "caption",
    "keyword": "keywords",
    "abbr": "glossary",
    "ref": "references",
}


class Location(msgspec.Struct):
    offset: int
    length: int


class Annotation(msgspec.Struct):
    id: str | int | None = ""
    infons: Infons = {}
    text: str | None = ""
    locations: list[Location] = []


class Passage(msgspec.Struct):
    """Also a sentence, which has the same fields."""

    offset: int
    infons: Infons = {}
    text: str | None = ""
    sentences: "list[Passage]" = []
    annotations: list[Annotation] = []
    relations: list[Any] = []


class Record(msgspec.Struct, kw_only=True):
    id: str | int | None = ""
    infons: Infons = {}
    passages: list[Passage]
    annotations: list[Annotation] = []
    relations: list[Any] = []


def _section(passage: Passage) -> str:
    kind = str(passage.infons.get("type") or "").lower()
    section = str(passage.infons.get("section_type") or kind or "text").lower()
    return "caption" if "caption" in kind else _SECTIONS.get(section, section)


def _span(annotation: Annotation, offset: int, text: str) -> tuple[int, int]:
    """Where an annotation lies in a text that starts at `offset`. Some corpora count bytes of UTF-8."""
    start = min(location.offset for location in annotation.locations) - offset
    end = max(location.offset + location.length for location in annotation.locations) - offset
    words = annotation.text or ""
    if len(annotation.locations) > 1 or len(words) == 0 or text[max(start, 0) : end] == words:
        return start, end
    if start >= 0 and (encoded := text.encode())[start:end] == words.encode():
        start = len(encoded[:start].decode())
        return start, start + len(words)
    return nearest(text, words, start, end)


def _gold(placed: list[tuple[Annotation, int, int]], text: str) -> Iterator[document.Annotation]:
    """One annotation for each span and type. BC5CDR lists a composite's parts after it."""
    merged: dict[tuple[int, int, str], tuple[list[str | None], list[str]]] = {}
    parts: list[str] = []
    for annotation, start, end in placed:
        if not 0 <= start < end <= len(text):
            raise ValueError(
                f'the annotation "{annotation.text}" lies outside the text. Correct its location'
            )
        infons = {key.lower(): str(value) for key, value in annotation.infons.items() if value is not None}
        if infons.get("compositerole") == "IndividualMention":
            parts.append(annotation.text or "")
            continue
        concepts, parts = merged.setdefault((start, end, infons.get("type", "")), ([], []))
        listed = concepts_in(next((infons[key] for key in _ID_KEYS if key in infons), ""))
        concepts += [concept for concept in listed if concept not in concepts]
    for (start, end, kind), (concepts, parts) in merged.items():
        yield document.Annotation(start, end, text[start:end], kind, tuple(concepts), tuple(parts))


def _flat(passage: Passage) -> Passage:
    """A passage with its sentences' text and annotations as its own."""
    annotations = [annotation for part in (passage, *passage.sentences) for annotation in part.annotations]
    sentences = [] if passage.text else [sentence for sentence in passage.sentences if sentence.text]
    offset = sentences[0].offset if sentences else passage.offset
    text = passage.text or ""
    for sentence in sentences:
        text += _gap(offset + len(text), sentence.offset) + (sentence.text or "")
    return Passage(offset, passage.infons, text, annotations=annotations)


def _gap(end: int, offset: int) -> str:
    """Spaces up to the next text, which keeps the offsets. Text that would overlap the last moves on."""
    if not 0 <= offset <= MAX_CHARACTERS:
        raise ValueError(f"the offset {offset} is not between 0 and {MAX_CHARACTERS:,}. Correct it")
    return " " * (offset - end) if offset >= end else " "


def to_document(record: Record, default_id: str) -> document.Document:
    pieces, end, passages = [], 0, []
    found = [(annotation, Passage(0), 0) for annotation in record.annotations]
    for passage in map(_flat, record.passages):
        start = passage.offset
        if passage.text:
            pieces += [gap := _gap(end, passage.offset), passage.text]
            start, end = end + len(gap), end + len(gap) + len(passage.text)
            passages.append(document.Passage(start, end, _section(passage)))
            if end > MAX_CHARACTERS:  # here, since the gaps between sentences take no room in the file
                raise ValueError(f"the document has over {MAX_CHARACTERS:,} characters. Split it")
        found += [(annotation, passage, start) for annotation in passage.annotations]
    text, meta, placed = "".join(pieces), dict(record.infons), []
    for annotation, holder, at in found:
        if annotation.infons.get("type") == INDEXING:
            listed = concepts_in(str(annotation.infons.get("identifier", "")))
            known = meta.get("chemicals")
            meta["chemicals"] = [*(known if isinstance(known, list) else []), *filter(None, listed)]
        elif any(location.length for location in annotation.locations):
            start, end = _span(annotation, holder.offset, holder.text or "")
            placed.append((annotation, at + start, at + end))
    check_annotated((start, end) for _, start, end in placed)
    identifier = "" if record.id is None else str(record.id).strip()
    return document.Document(
        identifier or default_id, text, tuple(passages), meta, tuple(_gold(placed, text))
    )


def _infons(values: dict[str, Any]) -> Infons:
    return {
        str(key): value if isinstance(value, str) else msgspec.json.encode(value).decode()
        for key, value in values.items()
        if value is not None
    }


def _annotation(number: int, mention: Mention) -> Annotation:
    infons = {"type": mention.type, "identifier": mention.concept or "-"}
    infons |= {field: getattr(mention, field) for field in ("name", "score", "via", "broader_than")}
    location = Location(mention.start, mention.end - mention.start)
    return Annotation(str(number), _infons(infons), mention.text, [location])


def from_result(result: Result) -> Record:
    """Text outside the passages becomes a passage too, and the DTD wants at least one."""
    spans = [(passage.start, passage.end, passage.section) for passage in result.passages]
    edges = pairwise([(0, 0, ""), *spans, (len(result.text), 0, "")])
    gaps = [
        (before[1], after[0], "text") for before, after in edges if result.text[before[1] : after[0]].strip()
    ]
    spans = sorted(spans + gaps) or [(0, len(result.text), "text")]
    passages = [Passage(start, {"type": section}, result.text[start:end]) for start, end, section in spans]
    for number, mention in enumerate(result.mentions):
        holder = max(0, bisect_right(passages, mention.start, key=lambda passage: passage.offset) - 1)
        passages[holder].annotations.append(_annotation(number, mention))
    return Record(id=result.id, infons=_infons({**result.meta, "linker": result.linker}), passages=passages)
