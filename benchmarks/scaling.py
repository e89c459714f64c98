"""How the time and memory of `sublink link` grow with the input, and with a document's length. For Linux.

python -m benchmarks.scaling DATA --plot docs/scaling.png
"""

import json
import tempfile
from itertools import islice
from pathlib import Path

import typer

from benchmarks.startup import TEXT, run
from sublink import read

_COUNTS = (50, 500, 5_000)
_LENGTHS = (100, 1_000, 10_000, 100_000, 500_000)
_CHARACTERS = 1_000_000  # of text, cut to each of those lengths
Points = dict[int, tuple[float, float]]


def link(texts: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "texts.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        return run(str(path))


def draw(by_count: Points, by_length: Points, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.4), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col")
    titles = "Abstracts in the input", f"Characters in a document, of {_CHARACTERS:,} in all"
    for column, points, title in zip(grid.T, (by_count, by_length), titles, strict=True):
        for axes, values, unit in zip(
            column, zip(*points.values(), strict=True), ("Seconds", "Peak MB"), strict=True
        ):
            axes.plot(list(points), values, "o-", color="#2a6fb0")
            axes.set(xscale="log", ylabel=unit, ylim=(0, 1.15 * max(values)))
            axes.spines[["top", "right"]].set_visible(False)
        column[-1].set_xlabel(title)
    figure.savefig(path, dpi=110)


def main(data: Path, plot: Path | None = None) -> None:
    texts = [document.text for document in islice(read(data / "pubmed/train.jsonl.gz"), max(_COUNTS))]
    text = " ".join(texts)[:_CHARACTERS]
    run("--text", TEXT)  # fills the cache
    by_count = {count: link(texts[:count]) for count in _COUNTS}
    by_length = {n: link([text[start : start + n] for start in range(0, len(text), n)]) for n in _LENGTHS}
    print("| Input | Seconds, with the start | Peak MB |\n|---|--:|--:|")
    for count, (seconds, peak) in by_count.items():
        print(f"| {count:,} abstracts | {seconds:.1f} | {peak:.0f} |")
    for length, (seconds, peak) in by_length.items():
        print(
            f"| {_CHARACTERS // length:,} documents of {length:,} characters | {seconds:.1f} | {peak:.0f} |"
        )
    if plot:
        draw(by_count, by_length, plot)


if __name__ == "__main__":
    typer.run(main)
