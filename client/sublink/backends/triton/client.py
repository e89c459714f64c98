"""The thin client: all of the linking happens in the server's `link` model."""

import os
import re
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, Self, Unpack

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.backends.triton.protocol import MAX_TEXTS, strings
from sublink.backends.triton.settings import Access, Servers
from sublink.batching import as_document, batches
from sublink.document import Document
from sublink.options import Options, check_names
from sublink.result import Result
from sublink_kb.errors import UsageError
from sublink_kb.parallel import ordered_map

Text = str | Document | float | None
_CHARACTERS = 12_000  # in one request
_RESULT = msgspec.json.Decoder(Result)


def _checked(options: Options) -> dict[str, Any]:
    check_names(options)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if isinstance(subset := given.get("subset"), Iterable) and not isinstance(subset, str):
        given["subset"] = [str(entry) for entry in subset]
    if isinstance(given.get("overrides"), os.PathLike):  # for the server to refuse, and say why
        given["overrides"] = os.fspath(given["overrides"])
    if isinstance(given.get("threshold"), np.floating):
        given["threshold"] = float(given["threshold"])
    return given


def _inputs(documents: list[Document], options: dict[str, Any]) -> dict[str, NDArray[Any]]:
    """A document's `meta` stays here, so it may hold what JSON cannot."""
    each = (msgspec.json.encode({**options, "passages": d.passages}).decode() for d in documents)
    return {"text": strings(d.text for d in documents)[:, None], "options": strings(each)[:, None]}


def _results(documents: list[Document], records: NDArray[Any]) -> list[Result]:
    return [
        msgspec.structs.replace(_RESULT.decode(record), id=document.id, meta=document.meta)
        for document, record in zip(documents, records.flat, strict=True)
    ]


def _requests(texts: Iterable[Text]) -> Iterator[list[Document]]:
    """A long text goes alone, so that its refusal costs none of the results before it."""
    for batch in batches(texts, _CHARACTERS):
        alone = [batch.pop()] if len(batch[-1].text) > _CHARACTERS else []
        yield from (batch[start : start + MAX_TEXTS] for start in range(0, len(batch), MAX_TEXTS))
        yield from ([document] for document in alone)


@contextmanager
def _naming(documents: list[Document]) -> Iterator[None]:
    """Say which document the server refused, where the fault is a text's and not the options'."""
    try:
        yield
    except UsageError as error:
        place, cause = re.findall(r"(?s)\A(?:text (\d+): )?(.*)", str(error))[0]
        name = f'document "{documents[int(place or 0)].id}": ' if cause.startswith("the text") else ""
        raise UsageError(name + cause) from None


def _several(texts: object) -> None:
    if isinstance(texts, str | Document):
        raise TypeError("this takes several texts. Put the one in a list, or call link or alink.")


async def _stream(texts: Iterable[Text] | AsyncIterable[Text]) -> AsyncIterator[Text]:
    if isinstance(texts, AsyncIterable):
        async for text in texts:
            yield text
    else:
        for text in texts:
            yield text


class Client:
    """Links through `sublink serve`, with no KB or models on this machine. Threads and tasks may share one.

    The options are `Linker`'s. `subset` may also be a name that the server was given, but names no file.
    """

    def __init__(self, server: Servers, **access: Unpack[Access]) -> None:
        from sublink.backends.triton.connection import Connection

        for name in access.keys() - Access.__optional_keys__:
            raise TypeError(f'Client has no argument "{name}". Give options such as subset to each call.')
        self._connection = Connection(server, access)

    def _link(self, options: dict[str, Any], documents: list[Document]) -> list[Result]:
        with _naming(documents):
            return _results(documents, self._connection.infer("link", _inputs(documents, options)).output)

    async def _alink(self, options: dict[str, Any], document: Document) -> Result:
        with _naming([document]):
            reply = await self._connection.ainfer("link", _inputs([document], options))
        return _results([document], reply.output)[0]

    def link(self, text: str | Document, **options: Unpack[Options]) -> Result:
        """Link one text."""
        return self._link(_checked(options), [as_document(text, 0)])[0]

    def link_many(self, texts: Iterable[Text], **options: Unpack[Options]) -> Iterator[Result]:
        """Link a stream of texts, with several requests in flight. One result comes for each, in order."""
        _several(texts)
        work = partial(self._link, _checked(options))
        return chain.from_iterable(ordered_map(work, _requests(texts), self._connection.in_flight))

    async def alink(self, text: str | Document, **options: Unpack[Options]) -> Result:
        """`link` for asyncio."""
        return await self._alink(_checked(options), as_document(text, 0))

    async def alink_many(
        self, texts: Iterable[Text] | AsyncIterable[Text], **options: Unpack[Options]
    ) -> AsyncIterator[Result]:
        """`link_many` for asyncio. Each text is a request of its own, which the server batches."""
        import asyncio

        _several(texts)
        given, place, pending = _checked(options), 0, deque[asyncio.Task[Result]]()
        try:
            async for text in _stream(texts):
                pending.append(asyncio.create_task(self._alink(given, as_document(text, place))))
                place += 1
                while pending and (len(pending) >= 4 * self._connection.in_flight or pending[0].done()):
                    yield await pending.popleft()
            while pending:
                yield await pending.popleft()
        finally:
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
