"""The two ends of the retriever's ensemble and of the reader's. Each text is a document in JSON."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec
import numpy as np

from sublink.backends import reading, retrieving
from sublink.backends.rows import Rows, join
from sublink.backends.triton.ned_ner import pack_probes
from sublink.serving.models.step import Step, Tensors, TokeniseStep
from sublink_kb.errors import UsageError
from sublink_kb.vectors import Floats

_PAGES = msgspec.msgpack.Decoder(list[reading.Page])


class _Tokenise(TokeniseStep):
    item: ClassVar[tuple[Any, str]]  # a document's type, and how to describe an item of it

    @abstractmethod
    def encode(self, document: Any) -> tuple[Rows, bytes]:
        """The rows, and what the other end must know about them."""

    def _document(self, place: int, text: str) -> Any:
        kind, form = self.item
        try:
            return msgspec.json.decode(text or "[]", type=kind)
        except msgspec.DecodeError:
            raise UsageError(f"text {place} is not a JSON list of {form}. Send it so.") from None

    def run(self, inputs: Tensors) -> Tensors:
        self.check_rows(inputs["text"].size)
        documents = [self._document(*numbered) for numbered in enumerate(self.texts(inputs))]
        rows, layouts = zip(*map(self.encode, documents), strict=True)
        sizes = np.array([len(part.input_ids) for part in rows])
        return {**self.outputs(join(rows), sizes=sizes), "layouts": np.array(layouts, object)}


def _documents(inputs: Tensors, output: str) -> Iterator[tuple[Floats, bytes]]:
    return zip(np.split(inputs[output], np.cumsum(inputs["sizes"])[:-1]), inputs["layouts"], strict=True)


class TokenisePassages(_Tokenise):
    item = list[str], "passages"

    def encode(self, document: list[str]) -> tuple[Rows, bytes]:
        rows, tokens = retrieving.encode(self.packer, document)
        return rows, msgspec.msgpack.encode(tokens.tolist())


class DecodeProbes(Step):
    def run(self, inputs: Tensors) -> Tensors:
        found = (
            retrieving.decode(output, np.array(msgspec.msgpack.decode(layout), np.int32).reshape(-1, 4))
            for output, layout in _documents(inputs, "probes")
        )
        return {"found": np.array(list(map(pack_probes, found)), object)}


class TokeniseQuestions(_Tokenise):
    item = list[reading.Question], "[passage, [name, ...]]"

    def encode(self, document: list[reading.Question]) -> tuple[Rows, bytes]:
        # Each part of a passage is read with each part of its names: refuse before that product is made.
        row = 16 * self.model.width  # characters, far more than one holds
        self.check_rows(sum((len(q.text) // row + 1) * (len(q.names) // self.model.width) for q in document))
        rows, pages = reading.encode(self.packer, document)
        return rows, msgspec.msgpack.encode(pages)


class DecodeAnswers(Step):
    def run(self, inputs: Tensors) -> Tensors:
        found = (
            reading.decode(output, _PAGES.decode(pages)) for output, pages in _documents(inputs, "readings")
        )
        return {"found": np.array(list(map(msgspec.json.encode, found)), object)}
