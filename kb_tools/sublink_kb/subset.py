"""A subset: an immutable mask over a KB's concepts."""

import hashlib
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sublink_kb.columns import Mask
from sublink_kb.errors import UsageError
from sublink_kb.expression import Expression, Term, show
from sublink_kb.store import KB
from sublink_kb.terms import SELECTORS


@dataclass(frozen=True, slots=True, eq=False)
class Subset:
    mask: Mask
    id: str  # a digest of the mask: two expressions that select the same concepts share it

    def __contains__(self, row: int | None) -> bool:
        return row is not None and bool(self.mask[row])

    def __len__(self) -> int:
        return int(np.count_nonzero(self.mask))


def _mask(kb: KB, expression: Expression) -> Mask:
    if isinstance(expression, Term):
        return SELECTORS[expression.kind](kb, expression)
    masks = (_mask(kb, operand) for operand in expression.operands)
    if expression.operator == "not":
        return ~next(masks)
    return reduce(np.logical_and if expression.operator == "and" else np.logical_or, masks)


def select(kb: KB, expression: Expression) -> Subset:
    mask = _mask(kb, expression)
    if not mask.any():
        raise UsageError(
            f'subset "{show(expression)}" matches no concept of this KB. Check its terms, or widen it.'
        )
    mask.flags.writeable = False
    return Subset(mask, hashlib.sha256(np.packbits(mask).tobytes()).hexdigest()[:16])
