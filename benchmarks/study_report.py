"""The study's tables and its plot."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.study_runs import Corpus, K, Row, Speed

Paper = dict[tuple[str, str, str], dict[str, str]]  # by KB, paradigm and mode
_STYLES = {"direct": "o-", "threshold": "s--", "prune": "^:"}


def read_paper(path: Path, corpus: str) -> Paper:
    with path.open(encoding="utf-8", newline="") as file:
        return {(r["kb"], r["paradigm"], r["mode"]): r for r in csv.DictReader(file) if r["corpus"] == corpus}


def _table(title: str, words: Sequence[str], numbers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [(*words, *numbers), (*("---" for _ in words), *("--:" for _ in numbers)), *rows]
    cells = ((f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in line) for line in lines)
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _accuracy(rows: list[Row], paper: Paper) -> Iterator[Sequence[object]]:
    for row in rows:
        r, theirs = row.report, paper.get((row.kb, row.paradigm, row.mode.partition(",")[0]), {})
        scores = (figure for s in (r.linking, r.mention) for figure in (s.precision, s.recall, s.f1))
        published = (theirs.get(name, "") for name in ("precision", "recall", "f1", "mention_f1", "accuracy"))
        yield row.kb, row.paradigm, row.mode, r.gold, *scores, r.accuracy, *published


def losses(corpus: Corpus, rows: list[Row]) -> dict[tuple[str, str], list[tuple[float, float]]]:
    """For each paradigm and mode: the share that each subtree keeps, and the F1 that it loses."""
    whole = {(r.paradigm, r.mode): r.report.linking.f1 for r in rows if corpus.subsets.get(r.kb, "") is None}
    points: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for r in sorted(rows, key=lambda r: r.share):
        if r.kb in corpus.subtrees and r.mode in _STYLES and r.report.gold:
            key = r.paradigm, r.mode
            points.setdefault(key, []).append((r.share, round(whole[key] - r.report.linking.f1, 2)))
    return points


def markdown(corpus: Corpus, rows: list[Row], speeds: list[Speed], paper: Paper) -> str:
    order = list(corpus.subsets | corpus.subtrees)
    rows = sorted(rows, key=lambda row: order.index(row.kb))
    scores = ["Gold", "P", "R", "F1", "Mention P", "Mention R", "Mention F1", "Accuracy"]
    scores += [f"Paper's {name}" for name in ("P", "R", "F1", "mention F1", "accuracy")]
    recalls = (
        (r.kb, r.recall.joined, r.recall.dense, r.recall.read, theirs.get("recall_at_100", ""))
        for r in rows
        for theirs in [paper.get((r.kb, r.paradigm, r.mode), {})]
        if r.recall
    )
    f1: dict[tuple[str, float, str], dict[str, float]] = {}
    for r in (r for r in rows if r.kb in corpus.subtrees):
        f1.setdefault((r.kb, r.share, r.paradigm), {})[r.mode] = r.report.linking.f1
    tables = [
        _table(
            "Linking",
            ["KB", "Paradigm", "Mode"],
            scores,
            _accuracy([r for r in rows if r.kb in corpus.subsets], paper),
        ),
        _table(
            "The retriever's recall",
            ["KB"],
            [f"Recall@{K}", "Without lexical candidates", "Of the reader's shortlist", f"Paper's recall@{K}"],
            recalls,
        ),
        _table(
            "Speed and memory",
            ["Paradigm", "Default mode"],
            ["Documents/s", "Documents per CPU second", "Threads", "Peak memory (MB)"],
            ([getattr(speed, name) for name in Speed.__struct_fields__] for speed in speeds),
        ),
        _table(
            "Linking F1 on subtrees",
            ["Subtree", "Paradigm"],
            ["Share of training annotations (%)", *_STYLES],
            ((kb, paradigm, share, *map(its.get, _STYLES)) for (kb, share, paradigm), its in f1.items()),
        ),
    ]
    return f"# Partial KB inference on {corpus.name}\n\n" + "\n".join(tables)


def plot(corpus: Corpus, rows: list[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    points, paradigms = losses(corpus, rows), list(dict.fromkeys(row.paradigm for row in rows))
    figure = Figure(figsize=(1.5 + 3.3 * len(paradigms), 3.4), layout="constrained")
    panels = dict(
        zip(paradigms, figure.subplots(1, len(paradigms), sharey=True, squeeze=False)[0], strict=True)
    )
    for (paradigm, mode), line in points.items():
        panels[paradigm].plot(*zip(*line, strict=True), _STYLES[mode], label=mode)
    for paradigm, panel in panels.items():
        panel.set_title(paradigm)
        panel.axhline(0, color="0.8", zorder=0)
    if points:
        panels[paradigms[0]].legend(frameon=False)
    figure.supxlabel("Share of the training annotations that the subset keeps (%)", fontsize="medium")
    figure.supylabel("F1 lost against the whole KB", fontsize="medium")
    figure.savefig(path, dpi=110)
