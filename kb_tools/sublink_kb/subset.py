"""A subset: an immutable mask over a KB's concepts."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sublink_kb.columns import Mask
from sublink_kb.errors import UsageError
from sublink_kb.expression import Expression, Term, show
from sublink_kb.store import KB
from sublink_kb.terms import term_mask


@dataclass(frozen=True, slots=True, eq=False)
class Subset:
    mask: Mask
    id: str  # a digest of the mask: two expressions that select the same concepts share it

    def __contains__(self, row: int | None) -> bool:
        return row is not None and bool(self.mask[row])

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))


Observer = Callable[[Term, Mask], None]


def _mask(kb: KB, expression: Expression, lenient: bool, observer: Observer | None) -> Mask:
    if isinstance(expression, Term):
        mask = term_mask(kb, expression, lenient=lenient)
        if observer:
            observer(expression, mask)
        return mask
    if expression.operator == "not":
        return ~_mask(kb, expression.operands[0], lenient, None)
    masks = (_mask(kb, operand, lenient, observer) for operand in expression.operands)
    return reduce(np.logical_and if expression.operator == "and" else np.logical_or, masks)


def select(
    kb: KB, expression: Expression, *, lenient: bool = False, observer: Observer | None = None
) -> Subset:
    """With `lenient`, a listed name that has no concept, or several, is a warning and not an error.

    `observer` is shown each term that no `not` stands over, and its concepts.
    """
    mask = _mask(kb, expression, lenient, observer)
    if not mask.any():
        raise UsageError(
            f'subset "{show(expression)}" matches no concept of this KB. Check its terms, or widen it.'
        )
    mask.flags.writeable = False
    return Subset(mask, hashlib.sha256(np.packbits(mask).tobytes()).hexdigest()[:16])
