"""The linker: a bundle, a KB and a backend, put together."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack, cast

from sublink.backends import Backend
from sublink.backends.cuda import CudaBackend
from sublink.backends.devices import choose_device, index_on
from sublink.backends.onnx import OnnxBackend
from sublink.backends.triton.settings import Access, Headers, Servers
from sublink.batching import batches
from sublink.bundle import STARTER_KB, Bundle, digest
from sublink.dictionary.corrections import Corrections, Dictionaries
from sublink.dictionary.override_table import OverrideTable, read_overrides
from sublink.dictionary.scope import tagged_types
from sublink.document import Document
from sublink.given_spans import Spans, link_spans
from sublink.modes import Mode
from sublink.options import MODES, Options, check_names, one_of
from sublink.paradigms import PARADIGMS
from sublink.paradigms.link import Link, Paradigm
from sublink.paradigms.ner_ned import NerNed
from sublink.progress import track
from sublink.result import Mention, Result
from sublink.view import open_view
from sublink_kb.errors import UsageError, first_few
from sublink_kb.expression import Expression, listed, parse, read_list
from sublink_kb.opening import open_kb
from sublink_kb.parallel import ordered_map


@dataclass(frozen=True, slots=True)
class Plan:
    """A call's options, checked and resolved."""

    paradigm: Paradigm
    mode: Mode
    corrections: Corrections
    digest: str


class Linker:
    """Finds mentions and links them. One linker serves any number of subsets and threads.

    `kb` is a compiled KB or a vocabulary's file, and `models` a bundle; both default to the starter's.
    `device` is `auto`, `cpu` or `cuda`; by default SUBLINK_DEVICE, or else `auto`.
    `server` names one or more Triton servers to run the models, reached by `timeout`, `headers` and `tls_*`.
    `threads` defaults to the number of cores. The other options are defaults for every call.
    """

    def __init__(
        self,
        *,
        kb: str | os.PathLike[str] | None = None,
        models: str | os.PathLike[str] | None = None,
        device: str | None = None,
        threads: int | None = None,
        server: Servers | None = None,
        timeout: float | None = None,
        headers: Headers | None = None,
        tls_ca: str | os.PathLike[str] | None = None,
        tls_cert: str | os.PathLike[str] | None = None,
        tls_key: str | os.PathLike[str] | None = None,
        **defaults: Unpack[Options],
    ) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
        self._defaults = _parsed(defaults)
        self._bundle = Bundle(models)
        self._device = choose_device(device or (None if server is None else "cpu"))
        if server is None:
            self._backend = self._open_backend(threads)
        else:
            from sublink.backends.triton.backend import TritonBackend

            access = Access(
                timeout=timeout, headers=headers, tls_ca=tls_ca, tls_cert=tls_cert, tls_key=tls_key
            )
            self._backend = TritonBackend(self._bundle, server, access, threads)
        self._kb = open_kb(STARTER_KB if kb is None else Path(kb), track)
        self._view = open_view(self._kb, self._bundle, self._backend, track, index_on(self._device))
        self._dictionaries = Dictionaries(self._kb, tagged_types(self._bundle))
        self._paradigms: dict[str, Paradigm] = {}
        self._plan({})

    def _open_backend(self, threads: int | None) -> Backend:
        return (CudaBackend if self._device == "cuda" else OnnxBackend)(self._bundle, threads=threads)

    def link(self, text: str | Document, *, spans: Spans | None = None, **options: Unpack[Options]) -> Result:
        """Link one text, or only the given `spans` of it, each (start, end) or (start, end, type)."""
        batch = next(batches([text], 0))
        if spans is None:
            return self._link_batch(self._plan(options), batch)[0]
        one_of("paradigm for given spans", options.get("paradigm") or "ner-ned", ["ner-ned"])
        plan = self._plan(options | {"paradigm": "ner-ned", "spot": False})
        view, overrides = plan.mode.view(self._view), plan.corrections.overrides
        links = link_spans(batch[0], spans, cast(NerNed, plan.paradigm), view, overrides)
        return self._result(replace(plan, digest=digest(b"spans", plan.digest.encode())[:8]), batch[0], links)

    async def alink(self, text: str | Document, **options: Unpack[Options]) -> Result:
        """Link one text on another thread, while the event loop goes on."""
        import asyncio

        return await asyncio.to_thread(self.link, text, **options)

    def link_many(
        self, texts: Iterable[str | Document | float | None], **options: Unpack[Options]
    ) -> Iterator[Result]:
        """Link a stream of texts, in batches and on every core. One result comes for each, in order."""
        if isinstance(texts, str | Document):
            raise TypeError("link_many takes several texts. Put this one in a list, or call link.")
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise TypeError(
                'link_many would link this table\'s keys. Pass one column, as in frame["abstract"].'
            )
        work = partial(self._link_batch, self._plan(options))
        backend = self._backend
        return chain.from_iterable(
            ordered_map(work, batches(texts, backend.batch_characters), backend.workers)
        )

    def _describe(self, **options: Unpack[Options]) -> str | None:
        """The subset's size and a few of its members, for a person to check."""
        subset = self._plan(options).mode.subset
        if subset is None:
            return None
        rows = subset.mask.nonzero()[0].tolist()
        known = sorted(rows, key=lambda row: -self._view.aliases.documents[row])[:6]
        names = first_few(f'"{self._kb.name(row)}"' for row in known)
        return f"{len(rows):,} of {len(self._kb):,} concepts: {names}"

    def _plan(self, given: Options) -> Plan:
        options = self._defaults | _parsed(given)
        name = one_of("paradigm", options.get("paradigm") or "ner-ned", PARADIGMS)
        if name not in self._paradigms:
            self._paradigms[name] = PARADIGMS[name](self._bundle, self._backend)
        paradigm = self._paradigms[name]
        expression = cast(Expression | None, options.get("subset"))
        lenient = bool(options.get("lenient"))
        scope = self._dictionaries.scope(expression, lenient=lenient) if expression else None
        subset, broader = scope.subset if scope else None, bool(scope and options.get("broader"))
        mode = one_of("mode", options.get("mode") or ("prune" if broader else paradigm.default_mode), MODES)
        if broader and mode != "prune":
            raise UsageError(f'broader needs the whole KB, which the mode "{mode}" hides. Use "prune".')
        asked = (given if given.get("mode") == "direct" else options).get("threshold")
        threshold, unlinked = self._threshold(asked, name, mode), bool(options.get("unlinked"))
        keeping = Mode(mode, subset, threshold, unlinked, broader)
        table = cast(OverrideTable | None, options.get("overrides"))
        corrections = self._dictionaries.corrections(scope, keeping, options.get("spot"), table)
        settings = (
            self._bundle.id,
            self._backend.precision,
            type(self._view.names).__name__,  # a GPU searches exactly where a CPU may not
            self._kb.manifest.id,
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
            stored = (m.thresholds.get(paradigm, {}) for m in (self._kb.manifest, self._bundle.manifest))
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

    def _link_batch(self, plan: Plan, documents: list[Document]) -> list[Result]:
        found = plan.paradigm.link(documents, plan.mode.view(self._view))
        return [
            self._result(plan, document, plan.corrections.apply(document, links, plan.mode.threshold))
            for document, links in zip(documents, found, strict=True)
        ]

    def _result(self, plan: Plan, document: Document, links: list[Link]) -> Result:
        mentions = [self._mention(document, link) for link in plan.mode.apply(links, self._kb)]
        return Result(document.id, document.text, document.passages, document.meta, plan.digest, mentions)

    def _mention(self, document: Document, link: Link) -> Mention:
        start, end, kind, sentence, row, score, via, below = link
        concept, name = (None, None) if row is None else (self._kb.ids[row], self._kb.name(row))
        text, broader_than = document.text[start:end], None if below is None else self._kb.ids[below]
        return Mention(start, end, text, kind, sentence, concept, name, round(score, 4), via, broader_than)


def _parsed(options: Options) -> Options:
    """The options that were set, with the subset as an expression."""
    check_names(options)
    parsed = cast(Options, {name: value for name, value in options.items() if value is not None})
    subset = parsed.get("subset")
    if isinstance(subset, str):
        parsed["subset"] = parse(subset)
    elif isinstance(subset, os.PathLike):
        parsed["subset"] = read_list(subset)
    elif isinstance(subset, Iterable):
        parsed["subset"] = listed(subset)
    elif not isinstance(subset, Expression | None):
        raise TypeError(f"the subset is {subset!r}. Give an expression, a path, or a list of ids and names.")
    if (overrides := parsed.get("overrides")) is not None:
        parsed["overrides"] = read_overrides(overrides)
    return parsed
