"""Which concepts are spotted: looked for by name, where the tagger has no type for them."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sublink.backends.tagging import label_types
from sublink.bundle import Bundle, digest
from sublink_kb.columns import Mask
from sublink_kb.expression import Expression, Term
from sublink_kb.store import KB
from sublink_kb.subset import Subset, select

FEW = 1_000  # in a KB or a list of no more concepts than this, each was put there on purpose
_NARROW = 5_000  # a subset that asks for no more than this means even those named by a common word
_MOSTLY = 2 / 3  # about half of MeSH's descriptors are neither diseases nor chemicals


def tagged_types(bundle: Bundle) -> list[str]:
    tagger = bundle.manifest.models.get("tagger")
    return label_types(tagger.labels) if tagger else ["Chemical", "Disease"]


@dataclass(frozen=True, slots=True, eq=False)
class Scope:
    """A subset, and those of its members that it asks to have spotted."""

    subset: Subset
    asked: Mask
    id: str


class Scopes:
    """MeSH names everything, down to "rats", so its concepts are spotted only where they are asked for."""

    def __init__(self, kb: KB, tagged_types: Collection[str]) -> None:
        self._kb, self.tagged_types = kb, frozenset(tagged_types)

    @cached_property
    def untagged(self) -> Mask:
        types = self._kb.types
        return ~types.holding([name in self.tagged_types for name in types.vocabulary()])

    def _mostly_untagged(self, mask: Mask) -> bool:
        return bool(np.count_nonzero(mask & self.untagged) > _MOSTLY * np.count_nonzero(mask))

    @cached_property
    def always(self) -> Mask:
        """What is spotted in this KB, whatever the subset."""
        kb, mesh = self._kb, np.zeros(len(self._kb), bool)
        first, last = (
            bisect_left(range(len(kb)), edge, key=kb.ids.__getitem__) for edge in ("MESH:", "MESH;")
        )
        mesh[first:last] = True  # rows are in the order of their ids
        origin = kb.manifest.origin
        asked = origin.spotted if origin else self._mostly_untagged(mesh)
        spotted = self.untagged if asked else self.untagged & ~mesh
        if len(kb) > FEW:
            return spotted
        # A cut of MeSH is to link as MeSH does, where "portal hypertension" holds no "hypertension".
        return spotted | (~self.untagged & ~mesh if origin else ~self.untagged)

    def _asks(self, term: Term, mask: Mask) -> bool:
        if term.kind in ("ids", "list"):
            return len(term.values) <= FEW or self._mostly_untagged(mask)
        if term.kind == "type":
            return True  # the members of a tagged type are left out afterwards
        # A heading such as "Brain" is outnumbered by the proteins that are mapped to it.
        headings = mask & (np.diff(self._kb.tree_numbers.offsets) > 0)
        return self._mostly_untagged(headings if headings.any() else mask)

    def select(self, expression: Expression, *, lenient: bool) -> Scope:
        asked = np.zeros(len(self._kb), bool)

        def note(term: Term, mask: Mask) -> None:
            if self._asks(term, mask):
                asked[mask] = True

        subset = select(self._kb, expression, lenient=lenient, observer=note)
        asked |= self._mostly_untagged(subset.mask)
        asked &= subset.mask & self.untagged
        return Scope(subset, asked, digest(subset.id.encode(), np.packbits(asked).tobytes()))

    def meant(self, scope: Scope | None) -> Mask:
        """The concepts that are spotted even if their preferred name is a common word."""
        if len(self._kb) > FEW and scope and np.count_nonzero(scope.asked) <= _NARROW:
            return scope.asked
        return np.broadcast_to(len(self._kb) <= FEW, len(self._kb))

    def spotted(self, scope: Scope | None, *, spot: bool | None, broader: bool, whole: bool) -> Mask:
        """`whole` is for `prune`, which decides against the whole KB before it looks at the subset."""
        if spot is not None:
            mask = np.full(len(self._kb), spot)
        elif scope is None:
            mask = self.always
        elif broader and scope.asked.any():
            mask = self.always | (self._kb.descendants(np.flatnonzero(scope.asked).tolist()) & self.untagged)
        else:
            mask = self.always | scope.asked
        return mask if whole or scope is None else mask & scope.subset.mask
