"""Latency and throughput over concurrency, one abstract a request: by perf_analyzer, and from Python.

python -m benchmarks.serving_sweep DATA [--server HOST:PORT] [--plot FILE]
"""

import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.serving_server import Served, perf_analyzer
from sublink import Client, Linker, read

PERCENTILES = (50, 95, 99)


class Point(NamedTuple):
    concurrency: int
    rate: float
    milliseconds: list[float]  # at each of PERCENTILES


def by_perf_analyzer(server: str, texts: list[str], requests: int, concurrency: int) -> Point:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "input.json")
        data.write_text(json.dumps({"data": [{"text": [text]} for text in texts]}))
        # Asynchronous requests come from one cursor. Its threads would each start at the first text.
        flags = (
            "--async",
            "--max-threads=1",
            f"--concurrency-range={concurrency}",
            f"--request-count={requests}",
        )
        profile = Path(folder, "profile.json")
        (row,) = perf_analyzer(server, "link", data, *flags, f"--profile-export-file={profile}")
        sent = json.loads(profile.read_text())["experiments"][0]["requests"]
    # Its own rate divides by whole seconds, which is too coarse for a short run.
    nanoseconds = max(r["response_timestamps"][-1] for r in sent) - min(r["timestamp"] for r in sent)
    latencies = [float(row[f"p{p} latency"]) / 1e3 for p in PERCENTILES]
    return Point(concurrency, 1e9 * len(sent) / nanoseconds, latencies)


def from_python(link: Callable[[str], object], texts: list[str], requests: int, concurrency: int) -> Point:
    def timed(text: str) -> float:
        start = time.perf_counter()
        link(text)
        return time.perf_counter() - start

    with ThreadPoolExecutor(concurrency) as pool:
        start = time.perf_counter()
        seconds = list(pool.map(timed, islice(cycle(texts), requests)))
        rate = requests / (time.perf_counter() - start)
    return Point(concurrency, rate, (np.percentile(seconds, PERCENTILES) * 1e3).tolist())


def draw(curves: dict[str, list[Point]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.margins(x=0.2)
    for name, points in curves.items():
        places = [(point.rate, point.milliseconds[1]) for point in points]
        (line,) = axes.plot(*zip(*places, strict=True), marker="o", label=name.replace("`", ""))
        for point, place in zip(points, places, strict=True):
            label = str(point.concurrency)
            axes.annotate(label, place, xytext=(5, -3), textcoords="offset points", color=line.get_color())
    axes.set(xlabel="abstracts/s", ylabel="p95 latency (ms)", yscale="log", xlim=(0, None))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")
    axes.legend(title="numbers are requests in flight")
    axes.grid(alpha=0.3, which="both")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)


def main(
    data: Path,
    server: str | None = None,
    concurrency: str = "1,2,4,8,16,32",
    requests: int = 400,
    plot: Path = Path("build/serving.png"),
) -> None:
    """Without --server, one is started here. Each point has abstracts of its own, while they last."""
    texts = cycle(document.text for document in read(data / "pubmed/test.jsonl.gz"))
    with ExitStack() as stack:
        address = server or stack.enter_context(Served()).grpc
        clients: dict[str, Callable[[list[str], int, int], Point]] = {
            "perf_analyzer on `link`": partial(by_perf_analyzer, address),
            "`Client`": partial(from_python, Client(address).link),
            "`Linker(server=...)`": partial(from_python, Linker(server=address).link),
        }
        print("| Client | In flight | Abstracts/s | p50 ms | p95 ms | p99 ms |\n|---|--:|--:|--:|--:|--:|")
        curves: dict[str, list[Point]] = {name: [] for name in clients}
        for name, measure in clients.items():
            measure(list(islice(texts, 20)), 20, 4)  # warm-up
            for level in map(int, concurrency.split(",")):
                curves[name].append(point := measure(list(islice(texts, requests)), requests, level))
                latencies = " | ".join(f"{value:.0f}" for value in point.milliseconds)
                print(f"| {name} | {level} | {point.rate:.1f} | {latencies} |", flush=True)
    draw(curves, plot)


if __name__ == "__main__":
    typer.run(main)
