"""PubTator: `ID|t|title` and `ID|a|abstract` lines, then a tab-separated line for each annotation.

Full-text corpora give each passage a record of its own, which repeats the article's id and has no abstract.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import IO

from msgspec.structs import replace

from sublink.document import Annotation, Document, join_passages, titled
from sublink.formats.characters import one_line
from sublink.formats.fields import Columns
from sublink.formats.gold import concepts_in, nearest
from sublink.formats.limits import MAX_CHARACTERS
from sublink.formats.lines import Line, line_records
from sublink.result import Mention, Result
from sublink_kb.errors import InputError
from sublink_kb.files import Source

_TEXT_LINE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_LATER = "passage"  # the section of an article's records after the first


def detect(source: Source, columns: Columns) -> bool:
    """A few lines may stand before the first record: they are reported, and the records are still read."""
    head = source.head_text
    first = re.match(r"\s*+[^|\t\r\n]+\|t\|", head)
    return bool(first or re.search(r"[\r\n](\w+)\|t\|[^\r\n]*\s+\1\|a\|", head[:20_000]))


def _starts_record(line: str) -> bool:
    return bool((match := _TEXT_LINE.match(line)) and match[2] == "t")


def _annotation(fields: list[str], title: str, abstract: str) -> Annotation:
    _, first, last, words, kind, ids, parts = (*fields, "", "")[:7]
    shift = 0 if title else 1  # PubTator counts a space after the title even where there is none
    text, _ = titled(title, abstract)
    start, end = nearest(text, words, int(first) - shift, int(last) - shift)
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the offsets {first} to {last} are not inside the text. Correct them")
    listed = tuple(filter(None, map(str.strip, parts.split("|"))))
    return Annotation(start, end, words, kind.strip(), concepts_in(ids), listed)


def _document(record: list[Line], name: str) -> Document | InputError:
    identifier, texts, annotations = None, {"t": "", "a": ""}, []
    for number, line in record:
        fields = line.split("\t")
        match = _TEXT_LINE.match(line)
        try:
            owner = (match[1] if match else fields[0]).strip()
            identifier = identifier or owner
            if not match and len(fields) < 4:
                raise ValueError(
                    "expected ID|t|title, ID|a|abstract or an annotation. Mend or remove the line"
                )
            if owner != identifier or (match and texts[match[2]]):
                raise ValueError(f"this line is not part of document {identifier}. Start its own with ID|t|")
            if match:
                texts[match[2]] = match[3]
            elif not fields[1].strip()[:1].isalpha():  # a relation has its name here
                if len(fields) < 5 or not (fields[1].strip().isdecimal() and fields[2].strip().isdecimal()):
                    raise ValueError(
                        "an annotation needs id, start, end, text and type. Separate them by tabs"
                    )
                annotations.append(_annotation(fields, texts["t"], texts["a"]))
        except ValueError as error:
            return InputError(f"{name}, line {number}: {error}.")
    return Document(str(identifier), *titled(texts["t"], texts["a"]), annotations=tuple(annotations))


def _is_passage(document: Document) -> bool:
    return all(passage.section == "title" for passage in document.passages)


def _article(records: list[Document]) -> Document:
    filled = [record for record in records if record.text]
    sections = ((_LATER if place else "title", record.text) for place, record in enumerate(filled))
    text, passages = join_passages(sections)
    annotations = tuple(
        replace(a, start=a.start + passage.start, end=a.end + passage.start)
        for record, passage in zip(filled, passages, strict=True)
        for a in record.annotations
    )
    return Document(records[0].id, text, passages, annotations=annotations)


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    waiting: list[Document] = []
    size = 0
    try:
        for record in line_records(source, _starts_record):
            found = _document(record, source.name)
            passage = found if isinstance(found, Document) and _is_passage(found) else None
            size += len(passage.text) + 1 if passage else 0
            if waiting and (not passage or passage.id != waiting[0].id or size > MAX_CHARACTERS):
                yield _article(waiting)
                waiting, size = [], len(passage.text) if passage else 0
            if passage is None:
                yield found
            elif passage.text or not waiting:
                waiting.append(passage)
    except Exception:
        yield from [_article(waiting)] if waiting else []
        raise
    if waiting:
        yield _article(waiting)


def _title_length(result: Result) -> int:
    """Without a title, the whole text goes on the title line, where its offsets start at 0."""
    for first in result.passages[:1]:
        gap, rest = result.text[first.end : first.end + 1], result.text[first.end + 1 :]
        if first.section == "title" and first.end and gap == " " and rest:
            return first.end
    return len(result.text)


def _record_ends(result: Result) -> list[int]:
    """An article that came as a record for each passage goes out so, with each passage's own offsets."""
    passages = result.passages
    if len(passages) > 1 and all(b.section == _LATER and b.start == a.end + 1 for a, b in pairwise(passages)):
        return [*(passage.end for passage in passages[:-1]), len(result.text)]
    return [len(result.text)]


def _annotation_lines(identifier: str, text: str, mentions: Iterable[Mention], shift: int) -> Iterator[str]:
    for (start, end, kind), group in groupby(mentions, lambda m: (m.start, m.end, m.type)):
        ids = "|".join(mention.concept or "-1" for mention in group)
        fields = identifier, str(start - shift), str(end - shift), text[start:end], kind, ids
        yield "\t".join(map(one_line, fields))


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    """Line breaks and tabs become spaces, one for one, which keeps every offset."""
    for result in results:
        identifier = one_line(result.id).replace("|", "_").strip() or "_"
        text, ends = one_line(result.text), _record_ends(result)
        mentions: list[list[Mention]] = [[] for _ in ends]
        for mention in result.mentions:
            mentions[bisect_left(ends, mention.end)].append(mention)
        for start, end, own in zip([0, *(end + 1 for end in ends)], ends, mentions, strict=False):
            cut = end if len(ends) > 1 else _title_length(result)
            lines = [f"{identifier}|t|{text[start:cut]}", f"{identifier}|a|{text[cut + 1 : end]}"]
            out.write("\n".join([*lines, *_annotation_lines(identifier, text, own, start), "", ""]).encode())
