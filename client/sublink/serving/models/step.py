"""A step of an ensemble: arrays in, arrays out, and a bad request fails alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import triton_python_backend_utils as pb
from numpy.typing import NDArray

from sublink.backends.rows import Packer, Rows
from sublink.backends.triton.protocol import TOO_LONG
from sublink.bundle import Model
from sublink_kb.errors import UsageError

Tensors = Mapping[str, NDArray[Any]]
_CHARACTERS_PER_TOKEN = 32  # far more than any prose has: past this, tokenising would be time lost


def inputs_of(request: Any) -> Tensors:
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def answer(outputs: Tensors) -> Any:
    return pb.InferenceResponse(
        [pb.Tensor(name, np.ascontiguousarray(array)) for name, array in outputs.items()]
    )


def refusal(message: str, code: str = "INVALID_ARG") -> Any:
    """gRPC carries the message in a header, which must be short and valid UTF-8."""
    text = message[:1000].encode(errors="replace").decode()
    return pb.InferenceResponse(error=pb.TritonError(text, getattr(pb.TritonError, code)))


def texts_of(array: NDArray[Any]) -> list[str]:
    texts = []
    for place, item in enumerate(array.flat):
        try:
            texts.append(item.decode())
        except UnicodeDecodeError as error:
            raise UsageError(f"text {place} is not UTF-8 at byte {error.start}. Encode it so.") from None
    return texts


def folder_of(args: Mapping[str, str]) -> Path:
    return Path(args["model_repository"], args["model_version"])


class Step(ABC):
    def initialize(self, args: Mapping[str, str]) -> None:
        self.model = msgspec.json.decode((folder_of(args) / "model.json").read_bytes(), type=Model)

    @abstractmethod
    def run(self, inputs: Tensors) -> Tensors:
        """One request's outputs. A UsageError refuses it."""

    def _respond(self, request: Any) -> Any:
        try:
            return answer(self.run(inputs_of(request)))
        except UsageError as error:
            return refusal(str(error))

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self._respond(request) for request in requests]


class TokeniseStep(Step):
    def initialize(self, args: Mapping[str, str]) -> None:
        super().initialize(args)
        self.packer = Packer((folder_of(args) / "tokenizer.json").read_bytes(), self.model.width)
        self._max_rows = int(
            msgspec.json.decode(args["model_config"])["parameters"]["max_rows"]["string_value"]
        )

    def check_rows(self, count: int) -> None:
        if count > self._max_rows:
            raise UsageError(
                f"the text is {TOO_LONG}, which holds {self._max_rows} rows of {self.model.width} tokens. "
                'Send it in parts, or use the model "link".'
            )

    def texts(self, inputs: Tensors) -> list[str]:
        if not inputs["text"].size:
            raise UsageError('"text" has no element. Send at least one; it may be empty.')
        self.check_rows(sum(map(len, inputs["text"])) // (_CHARACTERS_PER_TOKEN * self.model.width))
        return texts_of(inputs["text"])

    def outputs(self, rows: Rows, **others: NDArray[Any]) -> Tensors:
        self.check_rows(len(rows.input_ids))
        return rows._asdict() | {name: array.astype(np.int32) for name, array in others.items()}
