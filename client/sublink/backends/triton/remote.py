"""A backend whose graphs run in Triton while it tokenises and decodes itself. Any role works through it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sublink.backends.onnx import OnnxBackend, Runner
from sublink.backends.prompts import Marked, Prompt
from sublink.backends.rows import Packer, Rows
from sublink.backends.triton.protocol import requests, version_of
from sublink.bundle import Bundle
from sublink_kb.vectors import Floats


class RemoteRunner(Runner):
    def __init__(self, bundle: Bundle, role: str, infer: Callable[[Rows], Floats]) -> None:
        self.model, self._infer = bundle.model(role), infer
        self.packer = Packer(bundle.read(f"{role}.tokenizer.json"), self.model.width)

    def run(self, rows: Rows) -> Floats:
        return np.concatenate([self._infer(part) for part in requests(rows, self.model)])


class RemoteBackend(OnnxBackend, ABC):
    @abstractmethod
    def infer(self, role: str, version: int, rows: Rows) -> Floats:
        """The output of the Triton model ROLE_model, which must be at this version."""

    @abstractmethod
    def _ask(self, role: str, **inputs: NDArray[Any]) -> NDArray[Any]:
        """The output of the Triton model ROLE."""

    def _generate(self, prompts: Sequence[Prompt]) -> list[Marked]:
        """The search runs beside the graphs, since its cache is too large to travel at each step."""
        (marks,) = self._ask("generator", prompts=np.array([msgspec.json.encode(prompts)], object))
        return msgspec.json.decode(marks, type=list[Marked])

    def runner(self, bundle: Bundle, role: str, precision: str) -> Runner:  # type: ignore[override]
        return RemoteRunner(
            bundle, role, partial(self.infer, role, version_of(bundle.model(role), precision))
        )
