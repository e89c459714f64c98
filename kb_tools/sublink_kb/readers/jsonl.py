"""JSON Lines, or one JSON array, with an object for each concept."""

import io
import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import msgspec

from sublink_kb.concept import Concept, curie
from sublink_kb.errors import InputError
from sublink_kb.files import HEAD_BYTES, Source
from sublink_kb.json_objects import json_objects
from sublink_kb.limits import MAX_PARTS, MAX_RECORD, TOO_MANY_PARTS, has_too_many_values, too_large
from sublink_kb.mesh import with_types
from sublink_kb.readers.fields import (
    ConceptMaker,
    Value,
    check_chosen_columns,
    find_columns,
    warn_of_unread_names,
)
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.options import Columns, ReadOptions
from sublink_kb.readers.semantic_types import with_implied_types

_START = re.compile(r'(?:\s*+(?:#|//|```)[^\r\n]*+)*+\s*+(\[\s*)?\{\s*"')
_BARE_ID = re.compile(r'"id"\s*:\s*"([^"]*)"', re.IGNORECASE)
_TREE_KEY = re.compile(r'"tree.?numbers?"\s*:', re.IGNORECASE)
_DECODER, _ENCODER = msgspec.json.Decoder(Concept), msgspec.json.Encoder()


def detects(source: Source, options: ReadOptions) -> bool:
    return _START.match(source.head_text) is not None


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    for file in files:
        with file.open() as source:
            first = _BARE_ID.search(source.head_text)
            bare_mesh_id = first is not None and curie(first[1]) != first[1] and not options.id_prefix
            mesh = bare_mesh_id and _TREE_KEY.search(source.head_text) is not None
            concepts = _concepts(source, options, mesh)
            yield from with_types(concepts) if mesh else concepts


def _concepts(source: Source, options: ReadOptions, mesh: bool) -> Iterator[Concept]:
    maker = ConceptMaker(source.name, options, mesh=mesh)
    keys_seen: dict[str, None] = {}

    @lru_cache(maxsize=256)
    def columns(keys: tuple[str, ...]) -> dict[str, list[str]]:
        keys_seen.update(dict.fromkeys(keys))
        return find_columns(keys, options)

    def concept(place: str, record: object) -> Concept:
        if not isinstance(record, dict):
            raise InputError(f'{source.name}, {place}: not a JSON object. Write {{"id": ..., "name": ...}}.')
        found = columns(tuple(record))
        values = {
            k: _value(record[k], f'{source.name}, {place}: "{k}"') for keys in found.values() for k in keys
        }
        return maker.make(place, values, found)

    def lines() -> Iterator[Concept]:
        as_written = not (mesh or options.id_prefix) and options.columns == Columns()
        text, number = source.text(), 0
        while chunk := text.read(HEAD_BYTES) + text.readline(MAX_RECORD):
            if len(chunk) > MAX_RECORD:
                raise too_large(source.name, number + 1 + chunk.count("\n", 0, HEAD_BYTES))
            if as_written and (own := _own_records(chunk)):
                number += len(own)
                yield from own
                continue
            for line in io.StringIO(chunk, newline=""):
                number += 1
                if (line := line.strip().lstrip("\ufeff")) and not line.startswith(("#", "//", "```")):
                    yield concept(f"line {number}", _parse(line, source.name, number))

    if source.head_text.lstrip().startswith("["):
        for entry, (line, written) in enumerate(json_objects(source), 1):
            yield concept(f"entry {entry}", _parse(written, source.name, line))
    else:
        yield from lines()
    if keys_seen:
        check_chosen_columns(source.name, list(keys_seen), options)
        warn_of_unread_names(source.name, list(keys_seen), options)
    maker.warn_of_commas()


def _own_records(chunk: str) -> list[Concept] | None:
    """Lines that sublink itself wrote need no tidying. They are those that encode back to the same bytes."""
    if len(chunk) > MAX_PARTS:
        return None
    written = chunk.encode()
    with suppress(msgspec.MsgspecError, RecursionError):
        concepts = _DECODER.decode_lines(written)
        if _ENCODER.encode_lines(concepts) == written and all(map(_is_complete, concepts)):
            return concepts
    return None


def _is_complete(concept: Concept) -> bool:
    return ":" in concept.id and bool(concept.name) and with_implied_types(concept.types) == concept.types


def _parse(text: str, file: str, line: int) -> object:
    if has_too_many_values(text):
        raise InputError(f"{file}, line {line}: {TOO_MANY_PARTS}.")
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text)
    try:
        return json.loads(text, strict=False)  # slower, but takes the NaN that pandas leaves
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file}, line {line + error.lineno - 1}: not valid JSON ({error.msg}, column {error.colno}). "
            "Each line must be one whole object."
        ) from None
    except RecursionError:
        raise InputError(f"{file}, line {line}: it is nested too deep to be read. Flatten it.") from None
    except ValueError:
        raise InputError(
            f"{file}, line {line}: a number has thousands of digits. Put it in quotes."
        ) from None


def _value(value: object, where: str) -> Value:
    return [_text(item, where) for item in value] if isinstance(value, list) else _text(value, where)


def _text(value: object, where: str) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # a lone surrogate
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict | list):
        raise InputError(f"{where} is nested. Make it text or a list of texts, or choose other columns.")
    return str(value).removesuffix(".0")
