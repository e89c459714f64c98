"""What each term of the subset language selects in a KB."""

import re
from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from sublink_kb.columns import Labels, Mask
from sublink_kb.errors import UsageError, did_you_mean, first_few, warn
from sublink_kb.expression import Term
from sublink_kb.naming import concepts_named, why_unresolved
from sublink_kb.store import KB

_LOOKS_LIKE_ID = re.compile(r"[A-Za-z][\w.]*:\S+|[A-Za-z]?\d{4,}")
_EXPLAINED = 10


def _error(term: Term, problem: str) -> UsageError:
    return UsageError(f'subset "{term.origin}": {problem}')


def _labelled(labels: Labels, term: Term) -> Mask:
    known = labels.vocabulary()
    folded = [label.casefold() for label in known]
    for value in term.values:
        if value.casefold() not in folded:
            hint = did_you_mean(value, known)
            raise _error(term, f'this KB has no {term.kind} "{value}".{hint} List them with: sublink kb info')
    wanted = {value.casefold() for value in term.values}
    return labels.holding([label in wanted for label in folded])


def _tree(kb: KB, term: Term) -> Mask:
    numbers, prefixes = kb.tree_numbers.vocabulary(), dict.fromkeys(value.upper() for value in term.values)
    ordered, wanted = sorted(numbers), set()
    for prefix in prefixes:
        below = ordered[bisect_left(ordered, prefix) : bisect_left(ordered, f"{prefix}\U0010ffff")]
        if not below:
            raise _error(term, f"no tree number of this KB starts with {prefix}. One looks like C14.907.")
        wanted.update(below)
    placed = kb.tree_numbers.holding([number in wanted for number in numbers])
    supplementary = ~kb.tree_numbers.holding([True] * len(numbers))
    return placed | (supplementary & kb.parents.holding(placed))


def _under(kb: KB, term: Term) -> Mask:
    rows = []
    for value in term.values:
        if (row := kb.find_id(value)) is None:
            raise _error(term, f'this KB has no id "{value}". Find one with: sublink kb search')
        rows.append(row)
    return kb.descendants(rows)


def _action(kb: KB, term: Term) -> Mask:
    actions = kb.actions.vocabulary()
    if not actions:
        raise _error(
            term,
            "this KB has no pharmacological actions. Download MeSH's XML from NLM, run "
            '"sublink kb build desc2026.xml supp2026.xml -o mesh", and pass --kb mesh.',
        )
    # MeSH files a drug under its narrowest class, so a class stands for those below it too.
    classes = {kb.ids[row] for row in np.flatnonzero(_under(kb, term)).tolist()}
    return kb.actions.holding([action in classes for action in actions])


def _listed(kb: KB, term: Term, *, lenient: bool = False) -> Mask:
    mask, missing, unresolved = np.zeros(len(kb), bool), [], []
    for entry in term.values:
        if (row := kb.find_id(entry)) is not None:
            mask[row] = True
        elif term.kind == "ids" or (_LOOKS_LIKE_ID.fullmatch(entry) and not kb.find_names(entry)):
            missing.append(entry)
        else:
            rows = concepts_named(kb, entry)
            mask[rows] = True
            if len(rows) != 1:
                unresolved.append(entry)
    if unresolved:
        problems = [why_unresolved(kb, name) for name in unresolved[:_EXPLAINED]]
        if rest := unresolved[_EXPLAINED:]:
            problems.append(f"{len(rest):,} more names have no concept, or several: {first_few(rest)}")
        report = "\n  ".join(problems)
        if not lenient:
            raise _error(term, f"{report}\n  To go on with every concept that matches, pass --lenient.")
        warn(f'subset "{term.origin}": {report}')
    if missing:
        warn(
            f"{len(missing):,} of the {len(term.values):,} ids in {term.origin} "
            f"are not in this KB: {first_few(missing)}"
        )
    return mask


_SELECTORS: dict[str, Callable[[KB, Term], Mask]] = {
    "type": lambda kb, term: _labelled(kb.types, term),
    "source": lambda kb, term: _labelled(kb.sources, term),
    "tree": _tree,
    "under": _under,
    "action": _action,
    "ids": _listed,
}


def term_mask(kb: KB, term: Term, *, lenient: bool) -> Mask:
    return _listed(kb, term, lenient=lenient) if term.kind == "list" else _SELECTORS[term.kind](kb, term)
