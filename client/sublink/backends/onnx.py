"""The in-process backend, on ONNX Runtime."""

import os
from collections.abc import Sequence

import numpy as np

from sublink.backends import Span, embedding, tagging
from sublink.backends.rows import Packer, Rows, join
from sublink.bundle import Bundle
from sublink.graphs import load_graph
from sublink_kb.vectors import Floats

_MAX_THREADS = 8  # past this, the threads queue for the GIL: use more processes
_TOKENS_PER_RUN = 512  # few enough that a layer's activations stay in the core's own cache


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


class Runner:
    """One role's tokenizer and graph."""

    def __init__(self, bundle: Bundle, role: str, precision: str) -> None:
        self.model = bundle.model(role)
        self.packer = Packer(bundle.read(f"{role}.tokenizer.json"), self.model.width)
        self._open(load_graph(bundle, role, precision))

    def _open(self, graph: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Each call runs on its caller's thread. Whole batches in parallel scale better than one matrix
        # product split over cores, and a session without a pool of its own survives a fork.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def run(self, rows: Rows) -> Floats:
        step = max(1, _TOKENS_PER_RUN // self.model.width)
        chunks = (
            Rows(*(part[start : start + step] for part in rows)) for start in range(0, len(rows[0]), step)
        )
        return np.concatenate([self._session.run(None, chunk._asdict())[0] for chunk in chunks])


class OnnxBackend:
    batch_characters = 24_000
    runner = Runner

    def __init__(self, bundle: Bundle, *, precision: str = "int8", threads: int | None = None) -> None:
        self.precision, self.workers = precision, threads or default_threads()
        self._tagger, self._encoder = (
            self.runner(bundle, "tagger", precision),
            self.runner(bundle, "encoder", precision),
        )

    def tag(self, documents: Sequence[Sequence[str]]) -> list[list[Span]]:
        rows, words = zip(
            *(tagging.encode(self._tagger.packer, sentences) for sentences in documents), strict=True
        )
        ends = np.cumsum([len(part.input_ids) for part in rows])
        outputs = np.split(self._tagger.run(join(rows)), ends[:-1])
        return [tagging.decode(*pair, self._tagger.model.labels) for pair in zip(outputs, words, strict=True)]

    def embed(self, names: Sequence[str], *, packed: bool = False) -> Floats:
        rows, places = embedding.encode(self._encoder.packer, names, packed=packed)
        return embedding.decode(self._encoder.run(rows), places)
