"""One JSON object as a document: a plain record, a BioC document, or a result of sublink's own."""

import json
import re
from functools import lru_cache
from typing import Any

import msgspec

from sublink.document import Annotation, Document
from sublink.formats import bioc
from sublink.formats.fields import Columns, document_of, lacking
from sublink.formats.limits import check_annotated
from sublink.result import Result
from sublink_kb.errors import InputError, warn
from sublink_kb.limits import MAX_DEPTH, TOO_MANY_PARTS, has_too_many_values

_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"it is nested over {MAX_DEPTH} levels deep. Flatten it"


def _decode(written: str) -> Any:
    if has_too_many_values(written):
        raise ValueError(TOO_MANY_PARTS)
    try:
        return msgspec.json.decode(written)
    except msgspec.DecodeError:
        pass
    # Python writes NaN and halves of surrogate pairs, and people paste tabs into strings.
    try:
        value = json.loads(written, strict=False, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"this is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}). "
            'Write an object such as {"text": "..."}'
        ) from None
    return json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def _check_depth(record: Any) -> None:
    level = [record]
    for _ in range(MAX_DEPTH):
        values = (value for node in level for value in (node.values() if isinstance(node, dict) else node))
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return
    raise ValueError(_TOO_DEEP)


def _from_result(result: Result) -> Document:
    spans: dict[tuple[int, int], tuple[str, list[str | None]]] = {}
    for mention in result.mentions:
        spans.setdefault((mention.start, mention.end), (mention.type, []))[1].append(mention.concept)
    for start, end in (*spans, *((passage.start, passage.end) for passage in result.passages)):
        if not 0 <= start <= end <= len(result.text):
            raise ValueError(f"the offsets {start} to {end} are not inside the text. Link the text again")
    check_annotated(spans)
    annotations = tuple(
        Annotation(start, end, result.text[start:end], kind, tuple(concepts))
        for (start, end), (kind, concepts) in spans.items()
    )
    return Document(result.id, result.text, result.passages, result.meta, annotations)


@lru_cache(maxsize=64)
def _found(chosen: Columns, names: tuple[str, ...]) -> Columns:
    found = chosen.among(names)
    if found.text is None and (chosen.text is not None or chosen.title is None or found.title is None):
        raise ValueError(lacking("text", chosen.text or "text", names))
    if chosen.id is not None and found.id is None:
        raise ValueError(lacking("id", chosen.id, names))
    return found


def _document(record: Any, columns: Columns, default_id: str) -> Document:
    if not isinstance(record, dict):
        raise ValueError('this is not an object. Write one such as {"text": "..."}')
    _check_depth(record)
    if "mentions" in record and "linker" in record:
        return _from_result(msgspec.convert(record, Result))
    found = (
        None
        if "passages" in record and columns.among(record).text is None
        else _found(columns, tuple(record))
    )
    if found is None:
        return bioc.to_document(msgspec.convert(record, bioc.Record, strict=False), default_id)
    if columns.title is not None and found.title is None and columns.title != columns.text:
        warn(f'some records have no field "{columns.title}", and so no title. Check --title-column.')
    return document_of(record, found, default_id)


def json_document(written: str, columns: Columns, default_id: str, place: str) -> Document | InputError:
    try:
        return _document(_decode(written), columns, default_id)
    except RecursionError:
        return InputError(f"{place}: {_TOO_DEEP}.")
    except msgspec.ValidationError as error:
        return InputError(f"{place}: {error}. Correct that field.")
    except ValueError as error:
        return InputError(f"{place}: {error}.")
