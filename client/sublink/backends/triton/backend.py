"""The gRPC backend. Texts go to the ensembles; one too long for a request goes to the graph, in parts."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.backends import Span
from sublink.backends.reading import Answer, Question
from sublink.backends.retrieving import Probes
from sublink.backends.rows import Rows
from sublink.backends.triton.connection import Connection
from sublink.backends.triton.ned_ner import ask_in_groups, unpack_answers, unpack_probes
from sublink.backends.triton.protocol import PRECISIONS, TOO_LONG, request_rows, strings, version_of
from sublink.backends.triton.remote import RemoteBackend
from sublink.backends.triton.settings import Access, Servers
from sublink.bundle import Bundle
from sublink_kb.errors import UsageError
from sublink_kb.vectors import Floats

_CHARACTERS_PER_SLOT = 3  # a low guess for prose: a text that needs more rows only costs a refused request
_SPANS = msgspec.json.Decoder(list[Span])
Documents = Sequence[Sequence[str]]


class TritonBackend(RemoteBackend):
    def __init__(self, bundle: Bundle, servers: Servers, access: Access, threads: int | None) -> None:
        self._connection, self._models = Connection(servers, access), bundle.manifest.models
        # A first call finds a wrong address or bundle before any work is done, and tells the precision.
        versions = [version_of(bundle.model("encoder"), precision) for precision in PRECISIONS]
        version = self._connection.infer("encoder", {"text": strings([""])}, versions).version
        precision = PRECISIONS[versions.index(version)]
        super().__init__(bundle, precision=precision, threads=threads or self._connection.in_flight)

    def _ask(self, role: str, **inputs: NDArray[Any]) -> NDArray[Any]:
        return self._connection.infer(role, inputs, [version_of(self._models[role], self.precision)]).output

    def infer(self, role: str, version: int, rows: Rows) -> Floats:
        return self._connection.infer(f"{role}_model", rows._asdict(), [version]).output

    def _groups(self, documents: Documents) -> Iterator[tuple[Documents, bool]]:
        """Runs of documents, each with whether it should fit one request."""
        model, start, rows = self._models["tagger"], 0, 0
        for place, sentences in enumerate(documents):
            more = sum(map(len, sentences)) // (_CHARACTERS_PER_SLOT * model.width) + 1
            if rows and rows + more > request_rows(model):
                yield documents[start:place], rows <= request_rows(model)
                start, rows = place, 0
            rows += more
        if rows:
            yield documents[start:], rows <= request_rows(model)

    def _tag(self, documents: Documents, fits: bool) -> list[list[Span]]:
        if not any(documents):
            return [[] for _ in documents]
        if fits:
            text = strings([sentence for sentences in documents for sentence in sentences])
            counts = np.array([len(sentences) for sentences in documents], np.int32)
            try:
                return [
                    _SPANS.decode(found) for found in self._ask("tagger", text=text, sentence_counts=counts)
                ]
            except UsageError as error:
                if TOO_LONG not in str(error):
                    raise
        return super().tag(documents)

    def tag(self, documents: Documents) -> list[list[Span]]:
        return [spans for group in self._groups(documents) for spans in self._tag(*group)]

    def retrieve(self, documents: Documents) -> list[Probes]:
        model = self._models["retriever"]
        unpack = partial(unpack_probes, dimension=model.dimension)
        return ask_in_groups(
            documents, model, lambda text: self._ask("retriever", text=text), unpack, super().retrieve
        )

    def read(self, documents: Sequence[Sequence[Question]]) -> list[list[Answer]]:
        model = self._models["reader"]
        return ask_in_groups(
            documents, model, lambda text: self._ask("reader", text=text), unpack_answers, super().read
        )

    def embed(self, names: Sequence[str], *, packed: bool = False) -> Floats:
        model = self._models["encoder"]
        if packed or not names or max(map(len, names)) > 4 * model.width:
            return super().embed(names, packed=packed)
        step = request_rows(model)
        parts = (names[start : start + step] for start in range(0, len(names), step))
        return np.concatenate([self._ask("encoder", text=strings(part)) for part in parts])
