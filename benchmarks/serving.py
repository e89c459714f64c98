"""Served against in-process on the same cores: start-up time, memory, throughput and equal results.

python -m benchmarks.serving DATA [--corpus FILE] [--limit N]
"""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import typer

from benchmarks.serving_server import Served
from sublink import Client, Linker, Result, read

TOLERANCE = 0.001


def compare(ours: list[Result], theirs: list[Result]) -> tuple[int, float]:
    """How many documents differ in spans or concepts, and the greatest gap in score within the others."""
    differing, gap = 0, 0.0
    for a, b in zip(ours, theirs, strict=True):
        if [(m.start, m.end, m.concept) for m in a.mentions] != [
            (m.start, m.end, m.concept) for m in b.mentions
        ]:
            differing += 1
        else:
            gap = max([gap, *(abs(m.score - n.score) for m, n in zip(a.mentions, b.mentions, strict=True))])
    return differing, gap


def main(data: Path, corpus: Path | None = None, limit: int | None = None) -> None:
    """--corpus is any file of documents, by default BC5CDR's test set. Exits with 1 if results differ."""
    documents = list(islice(read(corpus or data / "bc5cdr/CDR_TestSet.PubTator.txt"), limit))
    subprocess.run([sys.executable, "-m", "sublink", "serve", "--prepare"], check=True)
    with Served() as server:
        print(f"Ready in {server.seconds_to_start:.1f} s, in {server.megabytes():,.0f} MB.\n")
        print("| Path | Documents/s | Of in-process | Documents that differ | Greatest gap in score |")
        print("|---|--:|--:|--:|--:|")
        paths: dict[str, Callable[[], Linker | Client]] = {  # each starts with no name remembered
            "in process": Linker,
            "`Linker(server=...)`": partial(Linker, server=server.grpc),
            "`link`, through `Client`": partial(Client, server.grpc),
        }
        runs, equal = [], True
        for name, make in paths.items():
            linker, start = make(), time.perf_counter()
            results = list(linker.link_many(documents))
            rate = len(results) / (time.perf_counter() - start)
            runs.append((results, rate))
            differing, gap = compare(runs[0][0], results)
            equal &= not differing and gap <= TOLERANCE
            print(f"| {name} | {rate:.1f} | {rate / runs[0][1]:.0%} | {differing} | {gap:.4f} |", flush=True)
        mentions = sum(len(result.mentions) for result in runs[0][0])
        print(f"\n{len(documents):,} documents, {mentions:,} mentions.", end=" ")
        print(f"The server then held {server.megabytes():,.0f} MB.")
    raise typer.Exit(0 if equal else 1)


if __name__ == "__main__":
    typer.run(main)
