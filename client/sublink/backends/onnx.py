"""The in-process backend, on ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np

from sublink.backends import Span, embedding, ensemble, generation, reading, retrieving, tagging
from sublink.backends.prompts import Marked, Prompt
from sublink.backends.rows import Packer, Rows, join
from sublink.bundle import Bundle
from sublink.decoding.cache import Graph
from sublink.decoding.seq2seq import Seq2Seq
from sublink.graphs import load_graph
from sublink_kb.bounded import BoundedCache
from sublink_kb.vectors import Floats

_MAX_THREADS = 8  # past this, the threads queue for the GIL: use more processes
TOKENS_PER_RUN = 512  # few enough that a layer's activations stay in the core's own cache


def default_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


def cpu_graph(graph: bytes) -> Graph:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Each call runs on its caller's thread. Whole batches in parallel scale better than one matrix
    # product split over cores, and a session without a pool of its own survives a fork.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return partial(onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]).run, None)


class Runner:
    """One role's tokenizer and graph."""

    def __init__(self, bundle: Bundle, role: str, precision: str) -> None:
        self.model = bundle.model(role)
        self.packer = Packer(bundle.read(f"{role}.tokenizer.json"), self.model.width)
        self._open(load_graph(bundle, role, precision))

    def _open(self, graph: bytes) -> None:
        self._run = cpu_graph(graph)

    def run(self, rows: Rows) -> Floats:
        step = max(1, TOKENS_PER_RUN // self.model.width)
        chunks = (
            Rows(*(part[start : start + step] for part in rows)) for start in range(0, len(rows[0]), step)
        )
        return np.concatenate([self._run(chunk._asdict())[0] for chunk in chunks])

    def run_each(self, parts: Sequence[Rows]) -> list[Floats]:
        return np.split(self.run(join(parts)), np.cumsum([len(part.input_ids) for part in parts])[:-1])


def run_tagger(runner: Runner, documents: Sequence[Sequence[str]]) -> list[ensemble.Tagged]:
    rows, words = zip(*(tagging.encode(runner.packer, sentences) for sentences in documents), strict=True)
    return list(map(ensemble.Tagged, runner.run_each(rows), words))


class OnnxBackend:
    batch_characters = 24_000
    runner = Runner
    start_graph = staticmethod(cpu_graph)

    def __init__(self, bundle: Bundle, *, precision: str = "int8", threads: int | None = None) -> None:
        self.precision, self.workers = precision, threads or default_threads()
        self._tagger = bundle.model("tagger")
        self._taggers = [self.runner(bundle, f"tagger{number}", precision) for number in self._tagger.parts()]
        self._encoder = self.runner(bundle, "encoder", precision)
        self._bundle, self._others = bundle, BoundedCache[Runner](0, lambda _: 0)
        self._generator = BoundedCache[Seq2Seq](0, lambda _: 0)

    def _opened(self, role: str) -> Runner:
        """A role that the default paradigm does not need is loaded when it is first used."""
        return self._others.get(role, lambda: self.runner(self._bundle, role, self.precision))

    def tag(self, documents: Sequence[Sequence[str]]) -> list[list[Span]]:
        by_tagger = [run_tagger(runner, documents) for runner in self._taggers]
        return [ensemble.decode(self._tagger, tagged) for tagged in zip(*by_tagger, strict=True)]

    def embed(self, names: Sequence[str], *, packed: bool = False) -> Floats:
        rows, places = embedding.encode(self._encoder.packer, names, packed=packed)
        return embedding.decode(self._encoder.run(rows), places)

    def retrieve(self, documents: Sequence[Sequence[str]]) -> list[retrieving.Probes]:
        runner = self._opened("retriever")
        rows, tokens = zip(*(retrieving.encode(runner.packer, texts) for texts in documents), strict=True)
        return list(map(retrieving.decode, runner.run_each(rows), tokens))

    def read(self, documents: Sequence[Sequence[reading.Question]]) -> list[list[reading.Answer]]:
        runner = self._opened("reader")
        rows, pages = zip(*(reading.encode(runner.packer, asked) for asked in documents), strict=True)
        return list(map(reading.decode, runner.run_each(rows), pages))

    def _generate(self, prompts: Sequence[Prompt]) -> list[Marked]:
        opening = partial(generation.open_generator, self._bundle, self.precision, self.start_graph)
        return generation.generate(self._generator.get(None, opening), prompts)

    def generate(self, documents: Sequence[Sequence[Prompt]]) -> list[list[Marked]]:
        return [generation.in_batches(self._generate, document) for document in documents]
