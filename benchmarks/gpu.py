"""CUDA beside the CPU on one machine: the whole pipeline, and the tagger's graph alone.

python -m benchmarks.gpu DATA
"""

import multiprocessing
import os
import time
from itertools import islice
from pathlib import Path
from threading import Barrier
from typing import Annotated

import numpy as np
import typer

from sublink import Document, Linker, read
from sublink.backends import tagging
from sublink.backends.cuda import CudaRunner
from sublink.backends.onnx import Runner, default_threads
from sublink.backends.rows import Rows, join
from sublink.bundle import Bundle
from sublink.formats import write
from sublink.sentences import split_sentences
from sublink_kb.parallel import ordered_map


def pipeline(device: str, documents: list[Document], threads: int | None) -> str:
    """A new linker has remembered no name, and meets each abstract once."""
    start = time.perf_counter()
    linker = Linker(device=device, threads=threads)
    linker.link("Lithium caused a coarse tremulousness.")
    ready = time.perf_counter()
    with Path(os.devnull).open("wb") as out:
        write(linker.link_many(documents), out, "jsonl")
    linked = time.perf_counter()
    seconds = []
    for document in documents[:100]:
        before = time.perf_counter()
        linker.link(document)
        seconds.append(time.perf_counter() - before)
    rate, alone = len(documents) / (linked - ready), 1000 * np.median(seconds)
    return f"| {device} | {linker._backend.workers} | {ready - start:.1f} | {rate:,.0f} | {alone:.1f} |"


def graph_alone(device: str, documents: list[Document]) -> str:
    """Rows that are already packed go in, and probabilities come back to the host's memory."""
    gpu = device == "cuda"
    runner = CudaRunner(Bundle(), "tagger", "fp16") if gpu else Runner(Bundle(), "tagger", "int8")
    sentences = ([d.text[start:end] for start, end in split_sentences(d)] for d in documents)
    rows = join([tagging.encode(runner.packer, texts)[0] for texts in sentences])
    threads, step = (1, 4096) if gpu else (default_threads(), 64)
    parts = [Rows(*(a[start : start + step] for a in rows)) for start in range(0, len(rows[0]), step)]
    runner.run(parts[0])
    start = time.perf_counter()
    list(ordered_map(runner.run, parts, threads))
    return f"| {device} | {threads} | {len(documents) / (time.perf_counter() - start):,.0f} |"


def _one_process(device: str, documents: list[Document], barrier: Barrier) -> float:
    linker = Linker(device=device, threads=1)
    linker.link("Lithium caused a coarse tremulousness.")
    barrier.wait()
    start = time.perf_counter()
    with Path(os.devnull).open("wb") as out:
        write(linker.link_many(documents), out, "jsonl")
    return time.perf_counter() - start


def side_by_side(device: str, documents: list[Document], processes: int) -> str:
    """Processes that start together, and each link all the documents on one thread."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(processes) as pool:
        job = (device, documents, manager.Barrier(processes))
        seconds = max(pool.starmap(_one_process, [job] * processes, chunksize=1))
    return f"| {device} | {processes} | {processes * len(documents) / seconds:,.0f} |"


def main(
    data: Path,
    limit: int = 2000,
    device: Annotated[list[str] | None, typer.Option(help="[default: cuda and cpu]")] = None,
    threads: Annotated[list[int] | None, typer.Option(help="Each is tried in turn.")] = None,
    processes: Annotated[int, typer.Option(help="Time so many processes at once instead.")] = 0,
) -> None:
    documents, devices = list(islice(read(data / "pubmed/test.jsonl.gz"), limit)), device or ["cuda", "cpu"]
    print(f"{len(documents):,} abstracts\n")
    if processes:
        print("| Pipeline | Processes | Abstracts/s |\n|---|--:|--:|")
        for name in devices:
            print(side_by_side(name, documents, processes), flush=True)
        return
    print("| Pipeline | Threads | Ready, s | Abstracts/s | One abstract, ms |\n|---|--:|--:|--:|--:|")
    for name in devices:
        for count in threads or (0,):
            print(pipeline(name, documents, count or None), flush=True)
    print("\n| Tagger's graph | Threads | Abstracts/s |\n|---|--:|--:|")
    for name in devices:
        print(graph_alone(name, documents), flush=True)


if __name__ == "__main__":
    typer.run(main)
