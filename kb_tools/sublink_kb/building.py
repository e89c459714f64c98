"""Making a KB's folder, from vocabularies and other KBs or from a subset of one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from sublink_kb.cache import publish, recover
from sublink_kb.compile import write_kb
from sublink_kb.concept import Concept, curie
from sublink_kb.errors import InputError, UsageError, first_few, warn
from sublink_kb.hierarchy import first_inside
from sublink_kb.indexing import Track, find_vectors, untracked, write_vectors
from sublink_kb.readers import ReadOptions, read_concepts
from sublink_kb.reuse import Donor
from sublink_kb.store import KB, MANIFEST, KBManifest, Origin
from sublink_kb.subset import Subset
from sublink_kb.vectors import Encoder


def check_target(target: Path) -> None:
    """A KB replaces its folder whole, so that folder must hold nothing but a KB."""
    if not target.exists():
        return
    fix = "Choose a new or empty folder with -o."
    if not target.is_dir():
        raise UsageError(f"{target} is a file, and a KB is a folder. {fix}")
    entries = sorted(entry.name for entry in target.iterdir() if entry.name != ".DS_Store")
    if entries and not {MANIFEST, "names.first.npy"}.issubset(entries):
        raise UsageError(f"{target} is not a KB, and what it holds would be lost. {fix}")
    own = (MANIFEST, f".{MANIFEST}.lock", "vectors")
    if foreign := [name for name in entries if name not in own and not name.endswith(".npy")]:
        raise UsageError(f"{target} holds {first_few(foreign)} beside its KB, which would be lost. {fix}")


def _readable(path: Path) -> list[KB]:
    with suppress(InputError):
        return [KB(path)]
    return []


def _donors(kbs: Iterable[KB], encoder: Encoder) -> Iterator[Donor]:
    for kb in kbs:
        if folder := find_vectors(kb, encoder):
            with suppress(OSError, ValueError, EOFError):  # damaged vectors are made again
                yield Donor(kb.names, folder)


def _as_known(concept: Concept, kbs: Iterable[KB]) -> Concept:
    """A bare MeSH id stands for the concept that a KB has under it."""
    if (whole := curie(concept.id)) != concept.id and any(kb.by_id[whole] for kb in kbs):
        return msgspec.structs.replace(concept, id=whole)
    return concept


def _write_manifest(path: Path, manifest: KBManifest) -> None:
    path.write_bytes(msgspec.json.encode(manifest))


def _publish_kb(target: Path, write: Callable[[Path], list[KB]], encoder: Encoder, track: Track) -> KB:
    """`write` makes the columns, and returns the KBs that they came from."""
    recover(target)
    check_target(target)

    def make(draft: Path) -> None:  # its maps are closed when it returns: Windows cannot move a mapped file
        sources, old = write(draft), _readable(target)
        kb, folder = KB(draft), draft / "vectors" / encoder.id
        folder.parent.mkdir()
        write_vectors(kb.names, encoder, folder, track, list(_donors(sources + old, encoder)))
        check_target(target)
        if old and (thresholds := old[0].manifest.thresholds):
            if old[0].manifest.id == kb.manifest.id:
                _write_manifest(draft / MANIFEST, msgspec.structs.replace(kb.manifest, thresholds=thresholds))
            else:
                warn(f"{target} has other concepts now, so its threshold is gone. Run: sublink calibrate")

    publish(target.resolve(), make)
    return KB(target)


def build_kb(
    paths: Sequence[Path],
    target: Path,
    encoder: Encoder,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    track: Track = untracked,
) -> KB:
    """Merge vocabularies and compiled KBs. No name is embedded that one of these, or `target`, has."""

    def write(draft: Path) -> list[KB]:
        compiled = {path: KB(path) for path in paths if (path / MANIFEST).is_file()}
        files = [path for path in paths if path not in compiled]
        if not files and options != ReadOptions():
            raise UsageError(
                "the options for reading vocabularies do not apply to a compiled KB. "
                "Build from its files, or narrow it with: sublink kb subset"
            )

        def concepts() -> Iterator[Concept]:
            for kb in compiled.values():
                yield from kb
            if files:
                yield from (_as_known(c, compiled.values()) for c in read_concepts(files, options))

        names = [kb.manifest.name for kb in compiled.values()] + [file.resolve().name for file in files]
        name = first_few(dict.fromkeys(", ".join(names).split(", ")))
        write_kb(track(concepts(), None, "Reading concepts"), draft, name)
        return list(compiled.values())

    return _publish_kb(target, write, encoder, track)


def cut_kb(
    kb: KB, subset: Subset, origin: Origin, target: Path, encoder: Encoder, track: Track = untracked
) -> KB:
    """A subset as a KB of its own, with the vectors it had. A parent outside gives way to those above it."""
    if target.exists() and target.samefile(kb.path):
        raise UsageError(f"{target} is the whole KB, which would be lost. Choose another folder with -o.")

    def member(row: int) -> Concept:
        parents = tuple(kb.ids[parent] for parent in first_inside(kb, row, subset))
        return msgspec.structs.replace(kb.concept(row), parents=parents)

    def write(draft: Path) -> list[KB]:
        members = map(member, np.flatnonzero(subset.mask).tolist())
        write_kb(track(members, len(subset), "Copying concepts"), draft, kb.manifest.name, origin)
        return [kb]

    return _publish_kb(target, write, encoder, track)


def store_thresholds(path: Path, paradigm: str, by_mode: dict[str, float]) -> None:
    def make(draft: Path) -> None:
        manifest = KB(path).manifest
        merged = manifest.thresholds | {paradigm: manifest.thresholds.get(paradigm, {}) | by_mode}
        _write_manifest(draft, msgspec.structs.replace(manifest, thresholds=merged))

    publish(path / MANIFEST, make)
