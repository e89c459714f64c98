"""The Parquet files that hold an input's results, and the receipt that says how they were made."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from sublink.batch.locations import Location
from sublink.formats import parquet
from sublink.result import Result
from sublink.topics.result import Topic

DOCUMENTS = pa.schema(
    [
        ("id", pa.string()),
        ("version", pa.int32()),
        ("source", pa.string()),
        ("year", pa.int32()),
        ("deleted", pa.bool_()),
        ("document", pa.int64()),  # the record's position in its source: with `source`, the key of a mention
        ("meta", pa.string()),
    ]
)
MENTIONS = parquet.SCHEMA.append(pa.field("source", pa.string()))
TOPICS = pa.schema(
    [
        ("id", pa.string()),
        ("rank", pa.int32()),
        ("concept", pa.string()),
        ("name", pa.string()),
        ("score", pa.float64()),
        ("named", pa.bool_()),
        (
            "mentions",
            pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32()), ("text", pa.string())])),
        ),
        ("document", pa.int64()),
        ("source", pa.string()),
    ]
)
_RECEIPT = b"sublink"
_DOCUMENTS_PER_GROUP = 4096


class Receipt(msgspec.Struct, frozen=True):
    """Kept in the footer of the documents shard, so that it is committed with it."""

    source: str
    location: str
    size: int
    modified: int
    sha256: str
    reading: dict[str, str]
    linker: str
    documents: int = 0
    deletions: int = 0
    mentions: int = 0
    mentions_bytes: int = 0
    errors: int = 0
    first_errors: tuple[str, ...] = ()
    topics: int = 0
    topics_bytes: int | None = None  # None where the folder has no topics


def read_receipt(documents: Location) -> Receipt | None:
    """None for a damaged file."""
    with documents.filesystem.open_input_file(documents.path) as file:
        try:
            return msgspec.json.decode((pq.read_metadata(file).metadata or {})[_RECEIPT], type=Receipt)
        except (OSError, KeyError, ValueError, msgspec.DecodeError):
            return None


def _year(value: object) -> int | None:
    text = str(value).strip().removesuffix(".0")
    return int(text) if len(text) == 4 and text.isdecimal() else None


def _document_row(result: Result, source: str, position: int, versioned: bool) -> dict[str, Any]:
    """Only PubMed's records replace each other: a user's own "version" or "deleted" stays in `meta`."""
    meta = dict(result.meta)
    version, deleted = (meta.pop("version"), meta.pop("deleted", False)) if versioned else (None, False)
    year = _year(meta.get("year"))
    if meta.get("year") == year:
        meta.pop("year", None)
    rest = msgspec.json.encode(meta).decode() if meta else None
    values = (result.id, version, source, year, deleted, position, rest)
    return dict(zip(DOCUMENTS.names, values, strict=True))


def _topic_rows(id: str, topics: Sequence[Topic], source: str, position: int) -> Iterator[dict[str, Any]]:
    for rank, topic in enumerate(topics, 1):
        mentions = [(mention.start, mention.end, mention.text) for mention in topic.mentions]
        values = (id, rank, topic.concept, topic.name, topic.score, topic.named, mentions, position, source)
        yield dict(zip(TOPICS.names, values, strict=True))


class ShardWriter:
    """Holds one row group in memory, however long the input is."""

    def __init__(
        self,
        stack: ExitStack,
        source: str,
        documents: Location,
        mentions: Location,
        topics: Location | None = None,
        *,
        versioned: bool = False,
    ) -> None:
        self._source, self._versioned, self._group = source, versioned, list[Result]()
        self._records = self._deletions = self._mention_rows = self._topic_rows = 0
        self._group_topics: list[dict[str, Any]] = []
        self._streams = [
            stack.enter_context(draft.filesystem.open_output_stream(draft.path, compression=None))
            for draft in filter(None, (documents, mentions, topics))
        ]
        self._documents, self._mentions, *self._topics = (
            stack.enter_context(pq.ParquetWriter(stream, schema, compression="zstd"))
            for stream, schema in zip(self._streams, (DOCUMENTS, MENTIONS, TOPICS), strict=False)
        )

    def add(self, result: Result, topics: Sequence[Topic] = ()) -> None:
        self._group_topics += _topic_rows(result.id, topics, self._source, self._records + len(self._group))
        self._group.append(msgspec.structs.replace(result, text=""))
        if len(self._group) == _DOCUMENTS_PER_GROUP:
            self._flush()

    def _flush(self) -> None:
        placed = enumerate(self._group, self._records)
        rows = [_document_row(result, self._source, place, self._versioned) for place, result in placed]
        mentions = parquet.to_record_batch(self._group, first=self._records)
        self._documents.write_batch(pa.RecordBatch.from_pylist(rows, DOCUMENTS))
        self._mentions.write_batch(mentions.append_column("source", pa.repeat(self._source, len(mentions))))
        for writer in self._topics:
            writer.write_batch(pa.RecordBatch.from_pylist(self._group_topics, TOPICS))
        self._topic_rows += len(self._group_topics)
        self._group_topics.clear()
        self._records += len(rows)
        self._deletions += sum(row["deleted"] for row in rows)
        self._mention_rows += len(mentions)
        self._group.clear()

    def finish(self, receipt: Receipt) -> Receipt:
        """Write the rest, and `receipt` with the counts filled in."""
        if self._group:
            self._flush()
        for writer in (self._mentions, *self._topics):
            writer.close()
        receipt = msgspec.structs.replace(
            receipt,
            documents=self._records - self._deletions,
            deletions=self._deletions,
            mentions=self._mention_rows,
            mentions_bytes=self._streams[1].tell(),
            topics=self._topic_rows,
            topics_bytes=self._streams[2].tell() if self._topics else None,
        )
        self._documents.add_key_value_metadata({_RECEIPT: msgspec.json.encode(receipt)})
        self._documents.close()
        return receipt
