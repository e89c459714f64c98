"""Ontologies in the OBO flat file format, versions 1.0 to 1.4."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.limits import MAX_RECORD, MAX_RECORD_LINES, too_large
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.names import distinct
from sublink_kb.readers.options import ReadOptions
from sublink_kb.readers.retired import retired_ids

_Tags = defaultdict[str, list[str]]

_TYPE_OF_PREFIX = {"DOID": "Disease", "MONDO": "Disease", "Orphanet": "Disease", "CHEBI": "Chemical"}
_SIGNATURE = re.compile(r"(?:^|[\r\n])[^\S\r\n]*+(?:format-version:|\[Term\]\s*[\r\n])")
_QUOTED = re.compile(r'"((?:[^"\\]++|\\.)*+)"([^\[{!]*)')
# Only with a space before it and `=` in it is a brace a qualifier: chemical names have braces too.
_TRAILER = re.compile(r"\s(?:!|\{[^{}=]++=)")
_QUALIFIER_END = re.compile(r"\}\s*+(?:!|$)")
_ESCAPE = re.compile(r"\\(.)")
_SYNONYM_TAGS = ("synonym", "exact_synonym", "narrow_synonym", "related_synonym")
_NOT_NAMES = {"BROAD", "FORMULA", "InChI", "InChIKey", "SMILES"}
_ROLE = re.compile(r"(?:has_role|RO:0000087)\s+(\S+)")


def detects(source: Source, options: ReadOptions) -> bool:
    return _SIGNATURE.search(source.head_text) is not None


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    """Terms are held to the end, where an obsolete one may still name any of them as its successor."""
    concepts: list[Concept] = []
    successors: dict[str, tuple[str, ...]] = {}
    for file in files:
        with file.open() as source:
            for line, tags in _terms(source):
                if not (ids := _values(tags, "id")):
                    raise InputError(f'{file.name}, line {line}: the term has no id. Add a line "id: ...".')
                if "true" in map(str.lower, _values(tags, "is_obsolete")):
                    successors |= dict.fromkeys(ids + _values(tags, "alt_id"), _values(tags, "replaced_by"))
                elif names := distinct(
                    [*_values(tags, "name"), *_synonyms(tags, f"{file.name}, line {line}")]
                ):
                    concepts.append(_concept(ids[0], names, tags))  # a nameless term only refers to an import
    replaced = retired_ids(successors, {concept.id for concept in concepts})
    for concept in concepts:
        yield msgspec.structs.replace(
            concept, alt_ids=distinct([*concept.alt_ids, *replaced.get(concept.id, ())])
        )


def _terms(source: Source) -> Iterator[tuple[int, _Tags]]:
    """Each [Term] stanza, and the line that it starts on."""
    header: _Tags = defaultdict(list)
    start, tags = 0, header
    for number, line in _lines(source):
        if line.startswith("["):
            if start:
                yield start, tags
            start, tags = number if line.lower().startswith("[term]") else 0, defaultdict(list)
            tags["default-namespace"] = header["default-namespace"]
        elif ":" in line:
            tag, _, value = line.partition(":")
            tags[tag.strip().lower()].append(value.strip())
        elif start:
            raise InputError(
                f'{source.name}, line {number}: "{line[:40]}" is not "tag: value". Mend the line.'
            )
    if start:
        yield start, tags


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """Continued lines are joined."""
    parts: list[str] = []
    start = size = 0  # of the stanza
    for number, written in enumerate(source.lines(), 1):
        line = written.rstrip() if parts else written.strip().lstrip("\ufeff")
        start, size = (number, 0) if line.startswith("[") and not parts else (start, size + len(line))
        if size > MAX_RECORD or number - start > MAX_RECORD_LINES:
            raise too_large(source.name, start or 1)
        if line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
            continue
        if parts:
            line, parts = "".join([*parts, line]).strip(), []
        if line and not line.startswith("!"):
            yield number, line


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: " " if escape[1] in "ntW" else escape[1], text)


def _bare(value: str) -> str:
    """Without the qualifiers and the comment that may follow it."""
    last_end = max((end.start() for end in _QUALIFIER_END.finditer(value)), default=0)
    starts = (t.start() for t in _TRAILER.finditer(value) if t[0][1] == "!" or t.end() <= last_end)
    return value[: next(starts, None)]


def _values(tags: _Tags, tag: str) -> tuple[str, ...]:
    return distinct(_unescaped(_bare(value)) for value in tags[tag])


def _synonyms(tags: _Tags, where: str) -> Iterator[str]:
    for value in (value for tag in _SYNONYM_TAGS for value in tags[tag]):
        if not (quoted := _QUOTED.match(value)):
            raise InputError(f"{where}: this term's synonym {value[:40]} needs a double quote at each end.")
        if _NOT_NAMES.isdisjoint(quoted[2].split()):
            yield _unescaped(quoted[1])


def _concept(identifier: str, names: tuple[str, ...], tags: _Tags) -> Concept:
    prefix = identifier.partition(":")[0] if ":" in identifier else ""
    namespace = _values(tags, "namespace") or _values(tags, "default-namespace")
    return Concept(
        id=identifier,
        name=names[0],
        synonyms=names[1:],
        types=distinct([_TYPE_OF_PREFIX.get(prefix, ""), *namespace]),
        parents=_values(tags, "is_a"),
        sources=distinct([prefix]),
        actions=distinct(role[1] for value in tags["relationship"] if (role := _ROLE.match(value))),
        alt_ids=_values(tags, "alt_id"),
    )
