"""From a call's options to what it does."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from sublink.backends import Backend
from sublink.bundle import Bundle, digest
from sublink.dictionary.corrections import Corrections, Dictionaries
from sublink.dictionary.override_table import OverrideTable, read_overrides
from sublink.dictionary.scope import tagged_types
from sublink.modes import Mode
from sublink.options import MODES, Options, check_names, one_of
from sublink.paradigms import PARADIGMS
from sublink.paradigms.link import Paradigm
from sublink.view import View
from sublink_kb.errors import UsageError
from sublink_kb.expression import Expression, listed, parse, read_list


@dataclass(frozen=True, slots=True)
class Plan:
    """A call's options, checked and resolved."""

    paradigm: Paradigm
    mode: Mode
    corrections: Corrections
    digest: str


def parsed(options: Options) -> Options:
    """The options that were set, with the subset as an expression."""
    check_names(options)
    chosen = cast(Options, {name: value for name, value in options.items() if value is not None})
    subset = chosen.get("subset")
    if isinstance(subset, str):
        chosen["subset"] = parse(subset)
    elif isinstance(subset, os.PathLike):
        chosen["subset"] = read_list(subset)
    elif isinstance(subset, Iterable):
        chosen["subset"] = listed(subset)
    elif not isinstance(subset, Expression | None):
        raise TypeError(f"the subset is {subset!r}. Give an expression, a path, or a list of ids and names.")
    if (overrides := chosen.get("overrides")) is not None:
        chosen["overrides"] = read_overrides(overrides)
    return chosen


class Planner:
    """A call's options win over `defaults`, which are `parsed` already."""

    def __init__(self, bundle: Bundle, backend: Backend, view: View, defaults: Options) -> None:
        self._bundle, self._backend, self._view, self._defaults = bundle, backend, view, defaults
        self.dictionaries = Dictionaries(view.kb, tagged_types(bundle))
        self._paradigms: dict[str, Paradigm] = {}

    def plan(self, given: Options) -> Plan:
        options = self._defaults | parsed(given)
        name = one_of("paradigm", options.get("paradigm") or "ner-ned", PARADIGMS)
        if name not in self._paradigms:
            self._paradigms[name] = PARADIGMS[name](self._bundle, self._backend)
        paradigm = self._paradigms[name]
        expression = cast(Expression | None, options.get("subset"))
        lenient = bool(options.get("lenient"))
        scope = self.dictionaries.scope(expression, lenient=lenient) if expression else None
        subset, broader = scope.subset if scope else None, bool(scope and options.get("broader"))
        mode = one_of("mode", options.get("mode") or ("prune" if broader else paradigm.default_mode), MODES)
        if broader and mode != "prune":
            raise UsageError(f'broader needs the whole KB, which the mode "{mode}" hides. Use "prune".')
        asked = (given if given.get("mode") == "direct" else options).get("threshold")
        threshold, unlinked = self._threshold(asked, name, mode), bool(options.get("unlinked"))
        keeping = Mode(mode, subset, threshold, unlinked, broader)
        table = cast(OverrideTable | None, options.get("overrides"))
        corrections = self.dictionaries.corrections(scope, keeping, options.get("spot"), table)
        settings = (
            self._bundle.id,
            self._backend.precision,
            type(self._view.names).__name__,  # a GPU searches exactly where a CPU may not
            self._view.kb.manifest.id,
            name,
            mode,
            subset.id if subset else None,
            threshold,
            unlinked,
            broader,
            corrections.ids,
        )
        return Plan(paradigm, keeping, corrections, digest(repr(settings).encode())[:8])

    def _threshold(self, asked: object, paradigm: str, mode: str) -> float | None:
        if asked is None:
            stored = (m.thresholds.get(paradigm, {}) for m in (self._view.kb.manifest, self._bundle.manifest))
            return next((by_mode[mode] for by_mode in stored if mode in by_mode), None)
        if asked == "none":
            return None
        try:
            threshold = float(str(asked))
        except ValueError:
            threshold = math.nan
        if not math.isfinite(threshold):
            raise UsageError(f'the threshold "{asked}" is not a number. Give one such as 0.5, or "none".')
        if mode == "direct":
            raise UsageError('the mode "direct" has no threshold. Leave it out, or use the mode "threshold".')
        if threshold > 1:
            raise UsageError(f"the threshold is {asked}, and no score is above 1. Give one such as 0.8.")
        return threshold
