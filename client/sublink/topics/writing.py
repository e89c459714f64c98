"""The formats that topics are written in."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import msgspec

from sublink.formats import bioc, bioc_xml, delimited, json_file
from sublink.topics.indexer import Indexed
from sublink.topics.result import Topic

COLUMNS = ("id", "rank", "concept", "name", "score", "named", "count", "mentions")


def wordings(topic: Topic) -> list[str]:
    """The different ways in which its mentions are written."""
    texts = (" ".join(mention.text.split()) for mention in topic.mentions)
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(text.casefold(), text)
    return list(first.values())


def _jsonl(documents: Iterable[Indexed], out: IO[bytes]) -> None:
    for _, topics in documents:
        out.write(msgspec.json.encode(topics) + b"\n")


def _tables(documents: Iterable[Indexed]) -> Iterator[list[list[Any]]]:
    """A row for each topic, and one with only `id` where a document has none."""
    yield [list(COLUMNS)]
    for _, found in documents:
        yield [
            [found.id, rank, t.concept, t.name, t.score, t.named, len(t.mentions), "; ".join(wordings(t))]
            for rank, t in enumerate(found.topics, 1)
        ] or [[found.id, *[None] * (len(COLUMNS) - 1)]]


def _records(documents: Iterable[Indexed]) -> Iterator[bioc.Record]:
    """As NLM-Chem has them: beside the mentions, in the first passage, and with no location."""
    for result, found in documents:
        record = bioc.from_result(result)
        for rank, topic in enumerate(found.topics, 1):
            infons = {"type": bioc.INDEXING, "identifier": topic.concept, "entry_term": topic.name}
            infons["score"] = str(topic.score)
            record.passages[0].annotations.append(bioc.Annotation(f"topic-{rank}", infons))
        yield record


def _terminal(documents: Iterable[Indexed], out: IO[bytes]) -> None:
    from sublink.topics.terminal import write

    write(documents, out)


WRITERS: dict[str, Callable[[Iterable[Indexed], IO[bytes]], None]] = {
    "jsonl": _jsonl,
    "tsv": lambda documents, out: delimited.write_tsv_rows(_tables(documents), out),
    "csv": lambda documents, out: delimited.write_csv_rows(_tables(documents), out),
    "bioc-xml": lambda documents, out: bioc_xml.write_records(_records(documents), out),
    "bioc-json": lambda documents, out: json_file.write_records(_records(documents), out),
    "terminal": _terminal,
}
