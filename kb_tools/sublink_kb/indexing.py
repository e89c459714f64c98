"""Embedding a KB's names, once for each encoder, and building their FAISS index."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sublink_kb.cache import cache_folder, make_once
from sublink_kb.columns import Strings, save
from sublink_kb.compressed import FILE, write_index
from sublink_kb.keys import fold
from sublink_kb.parallel import ordered_map
from sublink_kb.reuse import Donor
from sublink_kb.store import KB
from sublink_kb.vectors import Codes, Encoder, choose_scale, to_codes

EXACT_NAMES = 150_000  # up to here, a KB or a subset is searched exactly
_CHUNK = 4096

# Wraps the chunks of a long step, given their count, if known, and the step's name.
Track = Callable[[Iterable[Any], int | None, str], Iterable[Any]]


def untracked(items: Iterable[Any], total: int | None, step: str) -> Iterable[Any]:
    return items


def _embed_names(
    names: Strings | Sequence[str], encoder: Encoder, stem: Path, track: Track, donors: Sequence[Donor]
) -> Codes:
    count = len(names)
    if donors:
        scale, dimension = donors[0].scale, donors[0].dimension
    else:
        sample = encoder.embed([fold(names[row]) for row in range(0, count, count // 256 + 1)])
        scale, dimension = choose_scale(sample), sample.shape[1]
    codes, missing = np.empty((count, dimension), np.int8), np.ones(count, bool)
    for donor in donors:
        if missing.any():
            donor.give(names, codes, scale, missing)
    rows = np.flatnonzero(missing)

    def embed(start: int) -> None:
        chunk = rows[start : start + _CHUNK]
        codes[chunk] = to_codes(encoder.embed([fold(names[row]) for row in chunk.tolist()]), scale)

    if starts := range(0, len(rows), _CHUNK):
        step = f"Embedding {len(rows):,} names"
        deque(track(ordered_map(embed, starts, encoder.workers), len(starts), step), maxlen=0)
    save(stem, scale=np.array([scale]), codes=codes)
    return codes


def write_vectors(
    names: Strings | Sequence[str],
    encoder: Encoder,
    folder: Path,
    track: Track = untracked,
    donors: Sequence[Donor] = (),
) -> None:
    folder.mkdir()
    codes = _embed_names(names, encoder, folder / "names", track, donors)
    if len(codes) > EXACT_NAMES:
        write_index(codes, folder / FILE, lambda starts: track(starts, len(starts), "Indexing names"))


def _places(kb: KB, encoder: Encoder) -> tuple[Path, Path]:
    return kb.path / "vectors" / encoder.id, cache_folder() / "vectors" / f"{kb.manifest.id}-{encoder.id}"


def find_vectors(kb: KB, encoder: Encoder) -> Path | None:
    return next((folder for folder in _places(kb, encoder) if folder.exists()), None)


def ensure_vectors(kb: KB, encoder: Encoder, track: Track = untracked) -> Path:
    """The folder of this encoder's vectors: inside the KB, or in the cache if the KB is read-only."""
    inside, cached = _places(kb, encoder)
    return find_vectors(kb, encoder) or make_once(
        inside if os.access(kb.path, os.W_OK) else cached,
        lambda draft: write_vectors(kb.names, encoder, draft, track),
    )
