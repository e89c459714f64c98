"""Tracing a packed model to ONNX, through optimum."""

import tempfile
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import onnx
import torch
from optimum.exporters.onnx import OnnxConfig
from optimum.exporters.onnx.convert import export_pytorch
from optimum.utils import NormalizedTextConfig

from sublink.backends.rows import INPUTS, Rows
from sublink_export.conversion.packed import PackedModel

OPSET = 18


class _RowsConfig(OnnxConfig):  # type: ignore[misc]
    NORMALIZED_CONFIG_CLASS = NormalizedTextConfig

    def __init__(self, model: PackedModel, sample: Rows) -> None:
        super().__init__(model.config)
        self._output, self._sample = model.output, sample

    @property
    def inputs(self) -> dict[str, dict[int, str]]:
        return {name: {0: "rows"} for name in INPUTS}

    @property
    def outputs(self) -> dict[str, dict[int, str]]:
        return {self._output: {0: "rows"}}

    def generate_dummy_inputs(self, *_: Any, **__: Any) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(values) for name, values in self._sample._asdict().items()}

    def patch_model_for_export(self, *_: Any, **__: Any) -> nullcontext[None]:
        return nullcontext()  # optimum's patches reshape the outputs of transformers' own classes


def trace(model: PackedModel, sample: Rows) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # about Python values that become constants: the parity check is the judge
        path = Path(folder) / "model.onnx"
        export_pytorch(model, _RowsConfig(model, sample), OPSET, path)
        graph = onnx.load(path)
    with torch.no_grad():
        shape = model(*map(torch.from_numpy, sample)).shape
    for dimension, size in zip(graph.graph.output[0].type.tensor_type.shape.dim[1:], shape[1:], strict=True):
        dimension.dim_value = size
    for node in graph.graph.node:
        node.ClearField("doc_string")
    return graph
