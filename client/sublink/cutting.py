"""A linker's subset, taken out of its KB."""

from pathlib import Path

import msgspec

from sublink.linker import Linker
from sublink.progress import track
from sublink.view import name_encoder
from sublink_kb.building import cut_kb
from sublink_kb.expression import Expression, show
from sublink_kb.store import KB, Origin


def cut(linker: Linker, source: Path | None, expression: Expression, target: Path, *, lenient: bool) -> KB:
    """`source` is what the linker's KB was opened from. A cut of a cut remembers the first whole KB."""
    kb, scopes = linker._kb, linker._planner.dictionaries.scopes
    scope = linker._planner.dictionaries.scope(expression, lenient=lenient)
    spotted = bool((scope.asked | (scopes.always & scope.subset.mask & scopes.untagged)).any())
    origin = Origin(kb.manifest.id, str(source.absolute()) if source else None, show(expression), spotted)
    if first := kb.manifest.origin:
        origin = msgspec.structs.replace(
            first, subset=f"({first.subset}) and ({origin.subset})", spotted=spotted
        )
    return cut_kb(kb, scope.subset, origin, target, name_encoder(linker._bundle, linker._backend), track)
