"""The in-process backend on an NVIDIA GPU: fp16 graphs, run at one shape through buffers that stay there."""

import sys
import threading
from contextlib import redirect_stdout
from functools import cache, partial
from typing import Any

import numpy as np

from sublink.backends.devices import PROVIDER
from sublink.backends.onnx import OnnxBackend, Runner, default_threads
from sublink.backends.rows import INPUTS, Rows
from sublink.bundle import Bundle
from sublink.decoding.cache import Graph
from sublink_kb.errors import SublinkError
from sublink_kb.vectors import Floats

TOKENS_PER_RUN = 8192  # some 25 abstracts: enough to hide a run's overhead, and quick for a single text
_MAX_THREADS = 4  # the GPU is seldom the limit, and more threads than this only queue for the GIL
# ONNX Runtime fuses Add and LayerNormalization. Strict mode keeps the fused operator's sums in fp32.
_PROVIDERS = {"cuda": (PROVIDER, {"enable_skip_layer_norm_strict_mode": "1"}), "cpu": "CPUExecutionProvider"}


@cache
def _load_libraries() -> None:
    """NVIDIA's wheels put CUDA where the system's loader does not look."""
    import onnxruntime

    with redirect_stdout(sys.stderr):  # it prints its complaints, and stdout is for results
        onnxruntime.preload_dlls()


def open_session(graph: bytes, device: str = "cuda", *, rows: int | None = None) -> Any:
    """A session that fails where ONNX Runtime would fall back to the CPU. `rows` fixes the batch's size."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    if rows is not None:
        options.add_free_dimension_override_by_name("rows", rows)
    if device == "cuda":
        _load_libraries()
    try:
        session = onnxruntime.InferenceSession(graph, options, [_PROVIDERS[device]], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        cause = " ".join(str(error).split())
        raise SublinkError(f"ONNX Runtime cannot use the GPU ({cause}). Check it with nvidia-smi") from None
    if device == "cuda" and PROVIDER not in session.get_providers():
        raise SublinkError(
            "ONNX Runtime cannot load its CUDA libraries or the driver. Check the driver with nvidia-smi"
        )
    return session


@cache
def probe() -> str | None:
    """What goes wrong when the GPU is given a small product to compute, if anything does."""
    from onnx import parser

    graph = parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> probe (float[2, 2] x) => (float[2, 2] y) {y = MatMul(x, x)}'
    )
    try:
        open_session(graph.SerializeToString()).run(None, {"x": np.eye(2, dtype=np.float32)})
    except Exception as error:
        return " ".join(str(error).split())
    return None


class BoundGraph:
    """Runs every batch at one shape, filled up with empty rows.

    The shape decides which kernels run, and so how fp16 rounds: with one shape, a text's result does not
    depend on its batch. Shape arithmetic also folds away, and the buffers are allocated and bound once.
    """

    def __init__(self, graph: bytes, width: int, device: str = "cuda") -> None:
        from onnxruntime import OrtValue

        def buffer(shape: list[int], dtype: type) -> Any:
            return OrtValue.ortvalue_from_shape_and_type(shape, dtype, device, 0)

        self._rows = max(1, TOKENS_PER_RUN // width)
        self._session = open_session(graph, device, rows=self._rows)
        self._binding, self._lock = self._session.io_binding(), threading.Lock()
        self._inputs = [buffer([self._rows, width], np.int32) for _ in INPUTS]
        for name, value in zip(INPUTS, self._inputs, strict=True):
            self._binding.bind_ortvalue_input(name, value)
        output = self._session.get_outputs()[0]
        self._shape = output.shape[1:]
        self._output = buffer([self._rows, *self._shape], np.float32)
        self._binding.bind_ortvalue_output(output.name, self._output)

    def __call__(self, rows: Rows) -> Floats:
        count = len(rows.input_ids)
        padded = np.pad(np.stack(rows), ((0, 0), (0, -count % self._rows), (0, 0)))
        outputs = np.empty((padded.shape[1], *self._shape), np.float32)
        for start in range(0, count, self._rows):
            with self._lock:
                for value, part in zip(self._inputs, padded, strict=True):
                    value.update_inplace(part[start : start + self._rows])
                self._binding.synchronize_inputs()
                self._session.run_with_iobinding(self._binding)
                outputs[start : start + self._rows] = self._output.numpy()
        if not np.isfinite(outputs[:count]).all():
            raise SublinkError(
                "this model's values overflow fp16. Use --device cpu, or export another model."
            )
        return outputs[:count]


class CudaRunner(Runner):
    def _open(self, graph: bytes) -> None:
        self._graph = BoundGraph(graph, self.model.width)

    def run(self, rows: Rows) -> Floats:
        return self._graph(rows)


class CudaBackend(OnnxBackend):
    batch_characters = 120_000
    runner = CudaRunner

    @staticmethod
    def start_graph(graph: bytes) -> Graph:
        """The generator's shapes vary, but with the document alone."""
        return partial(open_session(graph).run, None)

    def __init__(self, bundle: Bundle, *, threads: int | None = None) -> None:
        super().__init__(bundle, precision="fp16", threads=threads or min(default_threads(), _MAX_THREADS))
