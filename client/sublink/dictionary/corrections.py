"""What a call adds to any paradigm's links: spotted names, and then the user's overrides."""

from collections.abc import Collection
from dataclasses import dataclass

from sublink.dictionary.matching import Text
from sublink.dictionary.override_table import OverrideTable
from sublink.dictionary.overrides import Overrides
from sublink.dictionary.scope import Scope, Scopes
from sublink.dictionary.spotting import Spotter
from sublink.document import Document
from sublink.modes import Mode
from sublink.paradigms.link import Link
from sublink_kb.bounded import BoundedCache
from sublink_kb.expression import Expression
from sublink_kb.store import KB

_CACHE_BYTES = 64 << 20
_SPOTTER_BYTES = 8 << 20  # what one remembers, at most


@dataclass(frozen=True, slots=True)
class Corrections:
    spotter: Spotter | None
    overrides: Overrides | None

    @property
    def ids(self) -> tuple[str | None, ...]:
        return tuple(step.id if step else None for step in (self.spotter, self.overrides))

    def apply(self, document: Document, links: list[Link], threshold: float | None) -> list[Link]:
        if self.spotter or self.overrides:
            text = Text(document)
            for step in (self.spotter, self.overrides):
                links = step.apply(text, links, threshold) if step else links
        return links


class Dictionaries:
    """One KB's subsets, spotters and overrides, each made once."""

    def __init__(self, kb: KB, tagged_types: Collection[str]) -> None:
        self._kb, self.scopes = kb, Scopes(kb, tagged_types)
        self._subsets = BoundedCache[Scope](_CACHE_BYTES, lambda _: 2 * len(kb) + 4096)
        self._spotters = BoundedCache[Spotter | None](
            _CACHE_BYTES, lambda spotter: len(kb) + _SPOTTER_BYTES if spotter else 4096
        )
        self._overrides = BoundedCache[Overrides](_CACHE_BYTES, lambda overrides: overrides.bytes)

    def scope(self, expression: Expression, *, lenient: bool) -> Scope:
        return self._subsets.get(
            (expression, lenient), lambda: self.scopes.select(expression, lenient=lenient)
        )

    def corrections(
        self, scope: Scope | None, mode: Mode, spot: bool | None, table: OverrideTable | None
    ) -> Corrections:
        kb, types, whole = self._kb, self.scopes.tagged_types, mode.name == "prune"

        def spotter() -> Spotter | None:
            mask = self.scopes.spotted(scope, spot=spot, broader=mode.broader, whole=whole)
            return Spotter(kb, mask, self.scopes.meant(scope), types) if mask.any() else None

        return Corrections(
            self._spotters.get((scope and scope.id, spot, mode.broader, whole), spotter),
            self._overrides.get(table, lambda: Overrides(table, kb, types)) if table and table.rows else None,
        )
