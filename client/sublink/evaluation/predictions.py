"""A system's answers for the documents of a corpus, from a file."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from sublink.document import Annotation, Document
from sublink.evaluation.gold import is_bioc, topics_of
from sublink.formats import read
from sublink.formats.lines import numbered_lines
from sublink_kb.errors import InputError, first_few, warn
from sublink_kb.files import open_source

_OF_TOPICS = re.compile(r'\s*\{\s*(?:"id"\s*:\s*(?:"(?:[^"\\]|\\.)*"|\d+)\s*,\s*)?"topics"\s*:')


class Answer(NamedTuple):
    annotations: Sequence[Annotation] = ()
    topics: Sequence[str] | None = None  # None where the system did not index


class _Topic(msgspec.Struct):
    concept: str


class _Indexed(msgspec.Struct):
    id: str | int
    topics: list[_Topic | str]


def _answers(path: Path) -> Iterator[tuple[str, Answer]]:
    if path.is_file():  # a pipe can be read only once
        with open_source(path) as source:
            if _OF_TOPICS.match(source.head_text):
                for number, line in numbered_lines(source):
                    yield from [_indexed(line, f"{path}, line {number}")] if line.strip() else []
                return
    # Outside BioC, `chemicals` is the gold itself, which linking passed through.
    bioc = is_bioc(path)
    for document in read(path):
        yield document.id, Answer(document.annotations, topics_of(document) if bioc else None)


def _indexed(line: str, place: str) -> tuple[str, Answer]:
    try:
        record = msgspec.json.decode(line, type=_Indexed)
    except msgspec.DecodeError as error:
        raise InputError(f"{place}: {error}. Write the line as `sublink topics` does.") from None
    return str(record.id), Answer(topics=[t if isinstance(t, str) else t.concept for t in record.topics])


def _check_offsets(path: Path, documents: Sequence[Document], answers: Sequence[Answer]) -> None:
    """One article has other offsets in BioC than in PubTator, which would only show as a low score."""
    astray = [
        document.id
        for document, answer in zip(documents, answers, strict=True)
        if any(document.text[a.start : a.end].split() != a.text.split() for a in answer.annotations)
    ]
    if astray:
        warn(
            f"in {len(astray):,} documents of {path}, mentions differ from the gold's text at their offsets, "
            f"so their spans count as wrong: {first_few(astray)}. Predict on the gold file's own text."
        )


def read_answers(path: Path, documents: Sequence[Document]) -> list[Answer]:
    """One for each gold document. Documents that share an id are paired in order."""
    by_id: dict[str, deque[Answer]] = defaultdict(deque)
    for identifier, answer in _answers(path):
        by_id[identifier].append(answer)
    if not any(a.annotations or a.topics is not None for found in by_id.values() for a in found):
        raise InputError(
            f"{path} has no mentions or topics to score. Give PubTator, BioC, or sublink's JSON Lines."
        )
    answers, missing = [], []
    for document in documents:
        if not by_id[document.id]:
            missing.append(document.id)
        answers.append(by_id[document.id].popleft() if by_id[document.id] else Answer())
    if len(missing) == len(documents):
        raise InputError(f"{path} has none of the gold documents' ids. Give the predictions for this corpus.")
    if missing:
        warn(f"{path} lacks {len(missing):,} documents, whose labels count as missed: {first_few(missing)}")
    if extra := [identifier for identifier, left in by_id.items() if left]:
        warn(f"{len(extra):,} documents of {path} have no gold, and are not scored: {first_few(extra)}")
    _check_offsets(path, documents, answers)
    return answers
