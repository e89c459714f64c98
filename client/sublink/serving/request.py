"""A request to `link`: a text and its options, from a caller who is trusted with no file of the server's."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast, get_type_hints

import msgspec

from sublink.backends.triton.protocol import Envelope
from sublink.document import Document, titled
from sublink.options import Options
from sublink_kb.errors import UsageError, did_you_mean, first_few
from sublink_kb.expression import Expression, listed, parse

MAX_OPTIONS = 1 << 20  # bytes


def _is_plain(hint: Any) -> bool:
    """JSON's own types only: an option that can be a path stays out of a request's reach."""
    try:
        msgspec.json.schema(hint)
    except TypeError:
        return False
    return True


_TYPES = {name: hint for name, hint in get_type_hints(Options).items() if _is_plain(hint)}
_TYPES |= {"subset": str | list[str] | None, "overrides": dict[str, str | None] | None}


class Job(NamedTuple):
    document: Document
    options: Options
    key: bytes  # equal where the options are


def _subset(value: str | list[str], named: Mapping[str, Expression]) -> Expression:
    if isinstance(value, list):
        return listed(value)
    if value in named:
        return named[value]
    try:
        return parse(value, files=False)
    except UsageError as error:
        raise UsageError(f"{error} Named subsets: {first_few(named, 20)}." if named else str(error)) from None


def _options(given: dict[str, Any], named: Mapping[str, Expression]) -> Options:
    options = {}
    for name in given:
        if name not in _TYPES:
            known = sorted([*_TYPES, *Envelope.__struct_fields__])
            raise UsageError(
                f'a request has no option "{name[:50]}".{did_you_mean(name[:50], known)} '
                f"Use: {', '.join(known)}."
            )
        try:
            options[name] = msgspec.convert(given[name], _TYPES[name], strict=False)
        except msgspec.ValidationError as error:
            raise UsageError(f'the option "{name}" is wrong: {error}.') from None
    if options.get("subset") is not None:
        options["subset"] = _subset(options["subset"], named)
    return cast(Options, options)


def _text(raw: bytes, max_characters: int) -> str:
    try:
        if len(raw) <= 4 * max_characters and len(text := raw.decode()) <= max_characters:
            return text
    except UnicodeDecodeError as error:
        raise UsageError(f"the text is not UTF-8 at byte {error.start}. Encode it so.") from None
    raise UsageError(
        f"the text has over {max_characters:,} characters. Split it, or raise the server's --max-characters."
    )


def check_parameters(parameters: str) -> None:
    """Triton takes any other key of a body for a parameter, so an option there would be passed over."""
    for name in msgspec.json.decode(parameters or "{}"):
        if name in _TYPES:
            example = r"""{"text": "...", "options": "{\"subset\": \"type:Disease\"}"}"""
            raise UsageError(f'"{name}" belongs in "options", a string of JSON. Send {example}.')


def read_job(text: bytes, options: bytes, named: Mapping[str, Expression], max_characters: int) -> Job:
    content = _text(text, max_characters)
    if len(options) > MAX_OPTIONS:
        raise UsageError(f"the options have over {MAX_OPTIONS:,} bytes. Give the server a --named-subset.")
    try:
        given = msgspec.json.decode(options.strip() or b"{}", type=dict[str, Any])
        envelope = msgspec.convert(given, Envelope)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        example = '{"subset": "type:Disease"}'
        raise UsageError(f"the options cannot be read ({error}). Send JSON such as {example}.") from None
    passages = titled("", content)[1] if envelope.passages is None else envelope.passages
    if not all(0 <= passage.start <= passage.end <= len(content) for passage in passages):
        raise UsageError(f"a passage lies outside the text, which has {len(content):,} characters.")
    document = Document("0" if envelope.id is None else envelope.id, content, passages)
    given = {name: value for name, value in given.items() if name not in Envelope.__struct_fields__}
    return Job(document, _options(given, named), msgspec.json.encode(given))
