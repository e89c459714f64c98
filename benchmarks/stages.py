"""Where one core's time goes, and what the Python around the models costs beside bare tokenisation.

python -m benchmarks.stages DATA --plot docs/stages.png
"""

import os
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import typer

from sublink import Linker, Result, read
from sublink.backends import tagging
from sublink.backends.onnx import Runner
from sublink.backends.rows import Packer
from sublink.formats import write
from sublink.paradigms import ner_ned
from sublink_kb.dense import DenseIndex

MODELS, SEARCH = "Model runs", "Dense search"
_RECORDED = {MODELS: (Runner, "run"), SEARCH: (DenseIndex, "search")}
_STAGES = {
    "Sentences": (ner_ned, "split_sentences"),
    "Tokenising and packing": (tagging, "encode"),
    "Decoding": (tagging, "decode"),
    "Abbreviations": (ner_ned, "propose"),
    "Look-ups": (ner_ned.NerNed, "read"),
    "Scores and results": (Linker, "_link_batch"),
}
_REST = "Reading and writing"


class Clock:
    """Each stage's CPU seconds, without those of the stages that it calls."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._inner = 0.0

    def timing(self, stage: str, function: Callable[..., Any], tape: list[Any] | None = None) -> Any:
        def timed(*args: Any) -> Any:
            outer, self._inner, start = self._inner, 0.0, time.process_time()
            result = function(*args)
            spent = time.process_time() - start
            self.seconds[stage] += spent - self._inner  # type: ignore[assignment]
            self._inner = outer + spent
            if tape is not None:
                tape.append(result)
            return result

        return timed


def new_linker(models: Path | None) -> Linker:
    """One that has loaded everything, and remembers next to nothing."""
    linker = Linker(models=models, device="cpu", threads=1)
    linker.link("Loading the xylotoxicity index is not timed.")
    return linker


def job(linker: Linker, file: Path, count: int | None, seen: list[int]) -> None:
    """From the gzipped file to JSON Lines. `seen` gets each document's number of mentions."""

    def results() -> Iterator[Result]:
        for result in linker.link_many(islice(read(file), count)):
            seen.append(len(result.mentions))
            yield result

    with Path(os.devnull).open("wb") as out:
        write(results(), out, "jsonl")


def recorded(linker: Linker, file: Path, count: int | None) -> tuple[Clock, list[Any], list[int]]:
    """A real run, and what the models and the search answered, in order."""
    clock, tape, seen = Clock(), list[Any](), list[int]()
    with ExitStack() as stack:
        for stage, (owner, name) in (_RECORDED | _STAGES).items():
            timed = clock.timing(stage, getattr(owner, name), tape if stage in _RECORDED else None)
            stack.enter_context(patch.object(owner, name, timed))
        clock.timing(_REST, job)(linker, file, count, seen)
    return clock, tape, seen


def replayed(linker: Linker, file: Path, count: int | None, tape: list[Any], expected: list[int]) -> float:
    answers, seen = deque(tape), list[int]()
    with ExitStack() as stack:
        for owner, name in _RECORDED.values():
            stack.enter_context(patch.object(owner, name, lambda *_: answers.popleft()))
        start = time.process_time()
        job(linker, file, count, seen)
        spent = time.process_time() - start
    if answers or seen != expected:
        raise SystemExit("The replay went another way than the recording.")
    return spent


def tokenised(linker: Linker, texts: list[str]) -> float:
    tokenizer = Packer(linker._bundle.read("tagger.tokenizer.json"), 64).tokenizer
    start = time.process_time()
    for text in texts:
        tokenizer.encode(text)
    return time.process_time() - start


def draw(milliseconds: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    colours = ["#8a94a0" if stage in _RECORDED else "#2a6fb0" for stage in milliseconds]
    axes.bar_label(axes.barh(list(milliseconds), list(milliseconds.values()), color=colours), fmt=" %.2f")
    axes.set(xlabel="CPU milliseconds for an abstract", xlim=(0, 1.1 * max(milliseconds.values())))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main(
    data: Path, models: Path | None = None, abstracts: int | None = None, plot: Path | None = None
) -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    file = data / "pubmed/test.jsonl.gz"
    texts = [document.text for document in islice(read(file), abstracts)]
    clock, tape, seen = recorded(new_linker(models), file, abstracts)
    milliseconds = {
        stage: 1000 * clock.seconds[stage] / len(texts) for stage in (*_RECORDED, *_STAGES, _REST)
    }
    print(f"| Stage, over {len(texts):,} abstracts | CPU ms each |\n|---|--:|")
    print(*(f"| {stage} | {each:.2f} |" for stage, each in milliseconds.items()), sep="\n", flush=True)
    around = bare = 0.0
    for _ in range(rounds := 3):
        linker = new_linker(models)
        around += 1000 * replayed(linker, file, abstracts, tape, seen) / rounds / len(texts)
        bare += 1000 * tokenised(linker, texts) / rounds / len(texts)
    print(f"\nWith recorded outputs: {around:.2f} ms. Bare tokenisation: {bare:.2f} ms.", end=" ")
    print(f"Ratio: {around / bare:.2f}")
    if plot:
        draw(milliseconds, plot)


if __name__ == "__main__":
    typer.run(main)
