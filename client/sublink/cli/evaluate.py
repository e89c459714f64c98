"""`sublink evaluate`."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from sublink.bundle import STARTER_KB
from sublink.cli.flags import LinkerFlags, with_flags
from sublink.document import Document
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge, Links, Report, links_of, score
from sublink.formats import read
from sublink.progress import track
from sublink_kb.errors import InputError, UsageError, first_few, warn
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.subset import select


def _from_file(path: Path, documents: list[Document], judge: Judge) -> Iterator[Links]:
    """The predictions for each gold document. Documents that share an id are paired in order."""
    by_id: dict[str, deque[Document]] = defaultdict(deque)
    for prediction in read(path):
        by_id[prediction.id].append(prediction)
    if not any(prediction.annotations for found in by_id.values() for prediction in found):
        raise InputError(f"{path} has no mentions to score. Give PubTator, BioC, or sublink's JSON Lines.")
    missing = []
    for document in documents:
        if not by_id[document.id]:
            missing.append(document.id)
        yield judge.predicted(by_id[document.id].popleft().annotations) if by_id[document.id] else {}
    if len(missing) == len(documents):
        raise InputError(f"{path} has none of the gold documents' ids. Give the predictions for this corpus.")
    if missing:
        warn(f"{path} lacks {len(missing):,} documents, whose links count as missed: {first_few(missing)}")
    if extra := [identifier for identifier, left in by_id.items() if left]:
        warn(f"{len(extra):,} documents of {path} have no gold, and are not scored: {first_few(extra)}")


def _table(report: Report) -> str:
    rows = (("linking", report.linking), ("mention", report.mention))
    return "\n".join(
        [
            f"{report.documents:,} documents, {report.gold:,} gold links, {report.predicted:,} predicted",
            f"{'':8}{'precision':>10}{'recall':>10}{'F1':>10}",
            *(f"{name:8}{s.precision:10.2f}{s.recall:10.2f}{s.f1:10.2f}" for name, s in rows),
            f"disambiguation accuracy {report.accuracy:.2f}",
        ]
    )


@with_flags
def evaluate(
    *,
    gold: Annotated[Path, Argument(help="A labelled corpus, in PubTator or BioC.")],
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Score these instead of linking.")
    ] = None,
    id_map: Annotated[
        Path | None, Option(metavar="FILE", help="A table of retired ids and their new ones.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    flags: LinkerFlags,
) -> None:
    """Score links against a labelled corpus. Gold links outside the KB or the subset are deleted."""
    documents, retired = list(read(gold)), read_id_map(id_map)
    if predictions:
        if flags.mode or flags.threshold or flags.paradigm or flags.broader or flags.overrides:
            raise UsageError(
                "--predictions are scored as they are. Of the linker's flags, give --kb and --subset."
            )
        kb = open_kb(flags.kb or STARTER_KB, track)
        subset = None if flags.subset is None else select(kb, parse(flags.subset), lenient=flags.lenient)
        judge = Judge(kb, subset, retired)
        predicted = _from_file(predictions, documents, judge)
    else:
        linker = flags.open()
        judge = Judge(linker._kb, linker._plan({}).mode.subset, retired)
        predicted = map(links_of, linker.link_many(documents))
    right = [judge.gold(document.annotations) for document in documents]
    if not any(right):
        raise InputError(
            f"{gold} has no annotation with a concept of this KB and subset. Check its format and ids."
        )
    report = score(zip(right, predicted, strict=True))
    print(msgspec.json.encode(report).decode() if as_json else _table(report))
