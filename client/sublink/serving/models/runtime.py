"""`backend: "onnxruntime"` for the Triton in NVIDIA's wheel, which lacks the native one.

It takes nothing that the native backend would refuse, so that a repository that works here works there.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import onnxruntime

from sublink.backends.onnx import TOKENS_PER_RUN
from sublink.serving.models.step import Tensors, answer, folder_of, inputs_of

_TYPES = {
    "TYPE_BOOL": "tensor(bool)",
    "TYPE_INT32": "tensor(int32)",
    "TYPE_INT64": "tensor(int64)",
    "TYPE_FP16": "tensor(float16)",
    "TYPE_FP32": "tensor(float)",
}


def _check(declared: list[dict[str, Any]], actual: list[Any], batched: bool) -> None:
    graph = {t.name: (t.type, [size if isinstance(size, int) else -1 for size in t.shape]) for t in actual}
    for tensor in declared:
        kind, shape = _TYPES.get(tensor["data_type"]), [-1] * batched + list(map(int, tensor["dims"]))
        found_kind, found = graph.get(tensor["name"], (None, []))
        fits = len(shape) == len(found) and all(b in (a, -1) for a, b in zip(shape, found, strict=True))
        if kind != found_kind or not fits:
            raise ValueError(f'the config gives "{tensor["name"]}" as {kind} {shape}; the graph has {graph}')


class OnnxRuntime:
    def initialize(self, args: Mapping[str, str]) -> None:
        config = msgspec.json.decode(args["model_config"])
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        if threads := config["parameters"].get("intra_op_thread_count"):
            options.intra_op_num_threads = int(threads["string_value"])
        if pattern := config["parameters"].get("enable_mem_pattern"):
            options.enable_mem_pattern = pattern["string_value"] == "1"
        provider: tuple[str, dict[str, str]] = ("CPUExecutionProvider", {})
        if args["model_instance_kind"] == "GPU":
            provider = ("CUDAExecutionProvider", {"device_id": args["model_instance_device_id"]})
        path = folder_of(args) / "model.onnx"
        self._session = onnxruntime.InferenceSession(path, options, providers=[provider])
        if provider[0] not in self._session.get_providers():
            raise ValueError(f"{provider[0]} is not active. Install onnxruntime-gpu, or serve on the CPU.")
        self._session.disable_fallback()
        _check(config["input"], self._session.get_inputs(), config["max_batch_size"] > 0)
        _check(config["output"], self._session.get_outputs(), config["max_batch_size"] > 0)
        if len(config["input"]) != len(self._session.get_inputs()):
            raise ValueError("the config lacks some of the graph's inputs")
        self._outputs = [tensor["name"] for tensor in config["output"]]
        self._rows = None
        if config["max_batch_size"] > 0 and args["model_instance_kind"] != "GPU":
            self._rows = max(1, TOKENS_PER_RUN // int(config["input"][0]["dims"][0]))

    def _run(self, batch: Tensors, count: int) -> list[Any]:
        """A few rows at a time, as in process. A whole batch's activations double an instance's memory."""
        if self._rows is None:
            return list(self._session.run(self._outputs, batch))
        cuts = (slice(start, start + self._rows) for start in range(0, count, self._rows))
        runs = [self._session.run(self._outputs, {n: part[cut] for n, part in batch.items()}) for cut in cuts]
        return [np.concatenate(parts) for parts in zip(*runs, strict=True)]

    def execute(self, requests: list[Any]) -> list[Any]:
        inputs = [inputs_of(request) for request in requests]
        joined = {name: np.concatenate([one[name] for one in inputs]) for name in inputs[0]}
        ends = np.cumsum([len(next(iter(one.values()))) for one in inputs])
        outputs = (np.split(output, ends[:-1]) for output in self._run(joined, ends[-1]))
        return [answer(dict(zip(self._outputs, parts, strict=True))) for parts in zip(*outputs, strict=True)]
