"""Writing concepts as a compiled KB."""

import hashlib
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np

from sublink_kb.columns import Labels, Lists, Lookup, Strings, save
from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, first_few, warn
from sublink_kb.limits import MAX_NAME
from sublink_kb.store import FORMAT, MANIFEST, KBManifest, Origin
from sublink_kb.word_keys import name_keys

_LABELS = ("types", "sources", "tree_numbers", "actions", "alt_ids")


def _merged(concepts: Iterable[Concept]) -> list[Concept]:
    """One concept for each id, in the order of the ids, so that the order of a file changes nothing."""
    by_id: dict[str, Concept] = {}
    for concept in concepts:
        if first := by_id.get(concept.id):
            fields = {
                f: tuple(dict.fromkeys(getattr(first, f) + getattr(concept, f)))
                for f in (*_LABELS, "parents")
            }
            synonyms = tuple(dict.fromkeys(first.names + concept.names))[1:]
            concept = msgspec.structs.replace(first, synonyms=synonyms, **fields)
        by_id[concept.id] = concept
    return [by_id[identifier] for identifier in sorted(by_id)]


def _spellings(concepts: list[Concept]) -> tuple[list[str], list[int], dict[str, int]]:
    """Every way to write an id, the row of each, and the first row of each.

    A current id hides an obsolete one, and a whole id a bare one.
    """
    whole = [(concept.id, row) for row, concept in enumerate(concepts)]
    former = [(alt, row) for row, concept in enumerate(concepts) for alt in concept.alt_ids]
    keys: list[str] = []
    rows: list[int] = []
    first: dict[str, int] = {}
    for tier in (whole, former, *(((key.partition(":")[2], row) for key, row in t) for t in (whole, former))):
        found = dict.fromkeys(pair for pair in tier if pair[0] and pair[0] not in first)
        keys += (key for key, _ in found)
        rows += (row for _, row in found)
        first.update(reversed(found))
    return keys, rows, first


def _write_names(folder: Path, concepts: list[Concept]) -> None:
    names: list[str] = []
    first = [0]
    for concept in concepts:
        names += dict.fromkeys(concept.names)
        first.append(len(names))
    if len(longest := max(names, key=len)) > MAX_NAME:
        raise InputError(
            f'the name "{longest[:60]}..." has over {MAX_NAME:,} characters. Shorten or remove it.'
        )
    Strings.write(folder / "names", names)
    owners = np.repeat(np.arange(len(concepts), dtype=np.int32), np.diff(first))
    save(folder / "names", first=np.array(first, np.int32), concept=owners)
    Lookup.write(folder / "by-name", list(name_keys(names)), np.arange(len(names), dtype=np.int32))


def _write_ids(folder: Path, concepts: list[Concept], name: str) -> None:
    Strings.write(folder / "ids", (concept.id for concept in concepts))
    keys, rows, row_of = _spellings(concepts)
    Lookup.write(folder / "by-id", keys, np.array(rows, np.int32))
    Lists.write(folder / "parents", ([row_of[p] for p in c.parents if p in row_of] for c in concepts))
    if unknown := {p: c.id for c in concepts for p in c.parents if p not in row_of}:
        examples = first_few((f'"{parent}" (of {child})' for parent, child in unknown.items()), 3)
        warn(
            f"{name}: parents that are no id of this KB were left out, {len(unknown):,} in all: {examples}; "
            "give parents as ids, and add their entries, for under: and --broader to follow them."
        )


def write_kb(concepts: Iterable[Concept], folder: Path, name: str, origin: Origin | None = None) -> None:
    """Write all but the vectors into a new folder. Repeated ids are merged, and unknown parents left out."""
    merged = _merged(concepts)
    if not merged:
        raise InputError(f"{name} has no concepts. Check the file, and any filter on it.")
    folder.mkdir()
    _write_names(folder, merged)
    _write_ids(folder, merged, name)
    for field in _LABELS:
        Labels.write(folder / field, map(attrgetter(field), merged))
    digest = hashlib.sha256()
    for concept in merged:
        digest.update(msgspec.json.encode(concept))
    manifest = KBManifest(FORMAT, digest.hexdigest()[:16], name, origin=origin)
    (folder / MANIFEST).write_bytes(msgspec.json.encode(manifest))
