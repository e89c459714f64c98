"""Turning whatever a caller passes into batches of documents."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from sublink.document import Document, titled

_MAX_DOCUMENTS = 256
_SURROGATE = re.compile("[\ud800-\udfff]")


def as_document(item: object, place: int) -> Document:
    """A missing value of a data frame (None, NaN or NA) is an empty text."""
    if isinstance(item, str):
        item = Document(str(place), *titled("", str(item)))
    elif item is None or str(item) in ("nan", "<NA>", "NaT"):
        item = Document(str(place), "")
    if not isinstance(item, Document):
        raise TypeError(f"item {place} is of type {type(item).__name__}. Pass a string or a Document.")
    if not item.text.isascii() and _SURROGATE.search(
        item.text
    ):  # no tokenizer or file takes half a character
        return msgspec.structs.replace(item, text=_SURROGATE.sub("\ufffd", item.text))
    return item


def batches(items: Iterable[object], characters: int) -> Iterator[list[Document]]:
    """If `items` fails, the documents before the failure still come."""
    batch: list[Document] = []
    size = 0
    try:
        for place, item in enumerate(items):
            batch.append(as_document(item, place))
            size += len(batch[-1].text)
            if size >= characters or len(batch) == _MAX_DOCUMENTS:
                yield batch
                batch, size = [], 0
    except Exception:
        yield from [batch] if batch else []
        raise
    if batch:
        yield batch
