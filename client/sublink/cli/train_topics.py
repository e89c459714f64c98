"""`sublink train topics`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.bundle import Bundle, check_replaceable, write_manifest
from sublink.cli import train
from sublink.cli.flags import IdMap, LinkerFlags, ReaderFlags, with_flags
from sublink.evaluation.gold import read_id_map, topics_of
from sublink.evaluation.linking import Judge
from sublink.progress import note, track
from sublink.topics import ranker, training
from sublink.topics.zones import has_body
from sublink_kb.cache import publish
from sublink_kb.errors import UsageError


def _write_bundle(base: Bundle, content: bytes, folder: Path) -> None:
    folder.mkdir()
    for name in base.manifest.files.keys() - {ranker.FILE}:
        (folder / name).write_bytes(base.read(name))
    (folder / ranker.FILE).write_bytes(content)
    write_manifest(folder, base.manifest.models, base.manifest.weights, base.manifest.thresholds)


@with_flags
def topics(
    *,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="PubMed XML, BioC, or JSON Lines with `chemicals`.")
    ],
    out: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The bundle to write: --models, with this ranker.")
    ],
    max_records: Annotated[
        int, Option(min=1, metavar="N", help="Learn from the first N indexed records.")
    ] = 100_000,
    id_map: IdMap = None,
    seed: train.Seed = 0,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Train the ranker of `sublink topics` on the records that carry chemical indexing."""
    if flags.subset or flags.broader:
        raise UsageError("a ranker learns against the whole KB. Give --subset to sublink topics instead.")
    check_replaceable(out)
    inputs, retired, linker = reader.open(files), read_id_map(id_map), flags.open()
    indexed = (document for document in inputs if topics_of(document) is not None and has_body(document))
    results = track(linker.link_many(islice(indexed, max_records)), None, "Linking")
    judge, overrides = Judge(linker._kb, None, retired), linker._plan({}).corrections.overrides
    examples = training.examples_of(results, judge, spot=flags.spot is not False, overrides=overrides)
    if len(examples) == max_records:
        note(f"warning: only the first {max_records:,} indexed records are used. See --max-records.")
    stored, score = training.train(examples, linker._kb, seed)
    publish(out, lambda folder: _write_bundle(linker._bundle, stored.to_bytes(), folder))
    note(
        f"learned from {len(examples):,} indexed records. On a held-out fifth, which chose the least "
        f"score of {stored.threshold}: precision {score.precision}, recall {score.recall}, F1 {score.f1}\n"
        f"use it with: sublink topics --models {out} FILE"
    )
    inputs.finish()
