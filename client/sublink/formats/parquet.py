"""Parquet: a row is a document on the way in, and a mention on the way out. Needs the `batch` extra."""

import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

import msgspec

from sublink.document import Document
from sublink.extras import needs_extra
from sublink.formats.fields import Columns, document_of, table_columns
from sublink.result import Result, to_rows
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.limits import refuse_bomb

with needs_extra("batch"):
    import pyarrow as pa
    import pyarrow.parquet as pq

SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
        ("type", pa.string()),
        ("sentence", pa.int32()),
        ("concept", pa.string()),
        ("name", pa.string()),
        ("score", pa.float64()),
        ("via", pa.string()),
        ("broader_than", pa.string()),
        ("section", pa.string()),
        ("document", pa.int64()),  # the result's position, since ids repeat: a PMID has versions
    ]
)
_DOCUMENTS_PER_GROUP = 2048


def to_record_batch(results: Iterable[Result], *, first: int = 0, keep_empty: bool = False) -> pa.RecordBatch:
    """A row for each mention, with `document` counting from `first`.

    With `keep_empty`, a result without mentions gets one row, which has only `id` and `document`.
    """
    rows = []
    for number, result in enumerate(results, first):
        found = list(to_rows(msgspec.structs.replace(result, meta={})))
        rows += [row | {"document": number} for row in found or [{"id": result.id}] * keep_empty]
    return pa.RecordBatch.from_pylist(rows, SCHEMA)


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    """`SCHEMA`, and `meta` as JSON: its keys and types are not known until the last document."""
    remaining, first = iter(results), 0
    with pq.ParquetWriter(out, SCHEMA.append(pa.field("meta", pa.string())), compression="zstd") as writer:
        while group := [msgspec.structs.replace(r, text="") for r in islice(remaining, _DOCUMENTS_PER_GROUP)]:
            batch = to_record_batch(group, first=first, keep_empty=True)
            metas = [msgspec.json.encode(result.meta).decode() for result in group]
            column = [metas[number - first] for number in batch["document"].to_pylist()]
            writer.write_batch(batch.append_column("meta", pa.array(column, pa.string())))
            first += len(group)


def _documents(file: pq.ParquetFile, name: str, columns: Columns) -> Iterator[Document | InputError]:
    found = table_columns(name, file.schema_arrow.names, columns)
    rows = (row for batch in file.iter_batches(256, use_threads=False) for row in batch.to_pylist())
    for number, row in enumerate(rows, 1):
        try:
            for field in (found.id, found.title, found.text):
                if isinstance(row.get(field), bytes):  # older writers do not mark strings as such
                    row[field] = row[field].decode(errors="windows-1252")
            yield document_of(msgspec.to_builtins(row, enc_hook=str), found, f"{name}:{number}")
        except ValueError as error:
            yield InputError(f"{name}, row {number}: {error}.")


def read(source: Source, columns: Columns) -> Iterator[Document | InputError]:
    with source.seekable() as seekable:
        try:
            file = pq.ParquetFile(seekable, buffer_size=1 << 20, pre_buffer=False)
            # Not by column: pyarrow aborts the process when it is asked for a damaged column's metadata.
            unpacked = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            refuse_bomb(source.name, seekable.seek(0, io.SEEK_END), unpacked)
            yield from _documents(file, source.name, columns)
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"{source.name} is not a whole Parquet file ({error}). Copy it again.") from None
