"""`sublink calibrate`."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from sublink import calibration
from sublink.cli.flags import AsJson, IdMap, LinkerFlags, ReaderFlags, with_flags
from sublink.cli.output import open_output, refuse_overwriting
from sublink.evaluation.curve_plot import plot_curve
from sublink.evaluation.gold import read_id_map
from sublink.linker import Linker
from sublink.options import Options
from sublink.progress import note
from sublink_kb.errors import UsageError, warn
from sublink_kb.expression import parse

_SHOWN = 10  # rows of the curve


def _whole(linker: Linker, flags: LinkerFlags, given: Path | None) -> Linker:
    """The KB whose decisions are the labels: the one given, or the one that the subset is a part of."""
    origin = linker._kb.manifest.origin
    if given is None and origin is None:
        if flags.subset is None:
            raise UsageError(
                "the documents have no labels, and this KB is no subset of another. Give --subset, "
                "a labelled corpus, or with --whole-kb a larger KB that has the same ids."
            )
        return linker
    path = given or (Path(origin.path) if origin and origin.path else None)
    if given is None and path and not path.exists():
        raise UsageError(f"this KB was cut from {path}, which is gone. Name the whole KB with --whole-kb.")
    whole = replace(flags, kb=path, subset=None).open()
    if given is None and origin and whole._kb.manifest.id != origin.id:
        warn("the whole KB has changed since this subset was cut from it.")
    return whole


def _check(flags: LinkerFlags, output: Path | None, plot: Path | None) -> None:
    if flags.threshold is not None or flags.mode == "direct" or flags.broader or flags.overrides:
        raise UsageError(
            "calibrate finds the model's own threshold, for the mode threshold or prune. "
            "Leave out --threshold, --mode direct, --broader and --overrides."
        )
    if output and flags.subset is None:
        raise UsageError("-o writes a subset as a KB of its own. Give --subset, or leave -o out.")
    if plot and plot.suffix.lower() != ".svg":
        raise UsageError(f"the plot is an SVG image. Name it {plot.stem}.svg.")


def _table(found: calibration.Calibration) -> str:
    shown = sorted({*list(found.curve)[:: len(found.curve) // _SHOWN + 1], found.threshold})
    rows = [f"{'threshold':>9}{'precision':>11}{'recall':>9}{'F1':>9}"]
    for theta in shown:
        score, mark = found.curve[theta], "  <- chosen" if theta == found.threshold else ""
        rows.append(f"{theta:9.2f}{score.precision:11.2f}{score.recall:9.2f}{score.f1:9.2f}{mark}")
    return "\n".join(rows)


@with_flags
def calibrate(
    *,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="A labelled corpus, or any texts.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="Write the subset as a KB, with the result."),
    ] = None,
    whole_kb: Annotated[
        Path | None, Option(metavar="DIR|FILE", help="What labels the texts. [default: the subset's own]")
    ] = None,
    no_labels: Annotated[bool, Option("--no-labels", help="Ignore the documents' own labels.")] = False,
    id_map: IdMap = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="Read no more documents than this.")] = 2000,
    plot: Annotated[Path | None, Option(metavar="FILE.svg", help="Plot precision and recall.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Do not store the threshold.")] = False,
    as_json: AsJson = False,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Choose the threshold for a subset, with labels or without, and store it with the subset's KB."""
    from sublink.cutting import cut
    from sublink_kb.building import check_target, store_thresholds

    _check(flags, output, plot)
    refuse_overwriting(plot, files)
    if output:
        check_target(output)
    inputs, expression = reader.open(files), None if flags.subset is None else parse(flags.subset)
    documents = list(islice(inputs, limit))
    if len(documents) == limit:
        note(f"Using the first {limit:,} documents. For more, raise --limit.")
    labelled = not (no_labels or whole_kb) and calibration.is_labelled(documents)
    paradigm, mode = flags.paradigm or "ner-ned", flags.mode or "threshold"
    if mode == "prune" and (output or not labelled):
        raise UsageError('calibrating "prune" takes a labelled corpus and no -o. Leave --mode out.')
    linker = replace(flags, subset=None).open()
    options = Options(subset=expression, mode=mode, paradigm=paradigm, spot=False)
    if labelled:
        labels = calibration.corpus_labels(documents, linker, options, read_id_map(id_map))
    else:
        labels = calibration.whole_kb_labels(documents, _whole(linker, flags, whole_kb), linker, options)
    home = None if dry_run or expression or not (flags.kb and flags.kb.is_dir()) else flags.kb
    if output and expression and not dry_run:
        cut(linker, flags.kb, expression, output, lenient=flags.lenient)
        home, linker, options["subset"] = output, replace(flags, kb=output, subset=None).open(), None
    found = calibration.calibrate(documents, labels, linker, options)
    if home:
        # With no subset left to keep to, the two modes do the same.
        store_thresholds(home, paradigm, dict.fromkeys(("threshold", "prune"), found.threshold))
    if plot:
        against = "the corpus's labels" if labelled else "the whole KB's links"
        with open_output(plot) as out:
            out.write(plot_curve(found.curve, found.threshold, f"{paradigm}, against {against}").encode())
    report = {
        "threshold": found.threshold,
        **msgspec.structs.asdict(found.curve[found.threshold]),
        "paradigm": paradigm,
        "mode": mode,
        "labels": "corpus" if labelled else "whole KB",
        "documents": len(documents),
        "links": found.labels,
        "stored": home and str(home),
        "curve": [{"threshold": theta, **msgspec.structs.asdict(s)} for theta, s in found.curve.items()],
    }
    print(msgspec.json.encode(report).decode() if as_json else _table(found))
    use = f"Stored in {home}." if home else f"Not stored. Pass: --mode {mode} --threshold {found.threshold}"
    note(f"{len(documents):,} documents, {found.labels:,} links labelled by the {report['labels']}. {use}")
    inputs.finish()
