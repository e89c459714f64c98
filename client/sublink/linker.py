"""The linker: a bundle, a KB and a backend, put together."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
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
from sublink.document import Document
from sublink.given_spans import Spans, link_spans
from sublink.options import Options, one_of
from sublink.paradigms.link import Link
from sublink.paradigms.ner_ned import NerNed
from sublink.planning import Plan, Planner, parsed
from sublink.progress import track
from sublink.result import Mention, Result
from sublink.view import open_view
from sublink_kb.errors import UsageError, first_few
from sublink_kb.opening import open_kb
from sublink_kb.parallel import ordered_map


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
        defaults = parsed(defaults)  # a mistake in them should not wait for a first run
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
        self._planner = Planner(self._bundle, self._backend, self._view, defaults)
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
        return self._planner.plan(given)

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
