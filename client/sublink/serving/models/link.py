"""The `link` model: a whole `Linker` inside the server, which reaches the graphs by BLS."""

import os
import traceback
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import triton_python_backend_utils as pb
from numpy.typing import NDArray

from sublink.backends import Backend
from sublink.backends.rows import Rows
from sublink.backends.triton.protocol import ServerError, version_of
from sublink.backends.triton.remote import RemoteBackend
from sublink.bundle import Bundle
from sublink.linker import Linker
from sublink.options import Options
from sublink.planning import Plan
from sublink.result import Result
from sublink.serving.configs import PARADIGM_ROLES
from sublink.serving.models import bls
from sublink.serving.models.metrics import Metrics
from sublink.serving.models.step import answer, folder_of, inputs_of, refusal
from sublink.serving.request import Job, check_parameters, read_job
from sublink.serving.settings import SETTINGS, Settings, expression_of
from sublink_kb.errors import SublinkError, SublinkWarning, UsageError
from sublink_kb.vectors import Floats


class _BlsBackend(RemoteBackend):
    def __init__(self, bundle: Bundle, settings: Settings, metrics: Metrics) -> None:
        self._metrics = metrics
        super().__init__(bundle, precision=settings.precision, threads=1)

    def infer(self, role: str, version: int, rows: Rows) -> Floats:
        with self._metrics.stage(role):
            return bls.call(f"{role}_model", version, rows._asdict())[0]

    def _ask(self, role: str, **inputs: NDArray[Any]) -> NDArray[Any]:
        with self._metrics.stage(role):
            return bls.call(role, version_of(self._bundle.model(role), self.precision), inputs)[0]


class _ServedLinker(Linker):
    def __init__(self, settings: Settings, metrics: Metrics, **arguments: Any) -> None:
        self._settings, self._metrics = settings, metrics
        super().__init__(device="cpu", **arguments)

    def _open_backend(self, threads: int | None) -> Backend:
        return _BlsBackend(self._bundle, self._settings, self._metrics)

    def _plan(self, given: Options) -> Plan:
        paradigm = given.get("paradigm") or ""
        if not set(PARADIGM_ROLES.get(paradigm, ())).issubset(self._settings.roles):
            raise UsageError(
                f'this server has not loaded the models of "{paradigm}". Start it with --roles {paradigm}.'
            )
        return super()._plan(given)


class Link:
    def initialize(self, args: Mapping[str, str]) -> None:
        folder = folder_of(args)
        settings = msgspec.json.decode((folder / SETTINGS).read_bytes(), type=Settings)
        if (folder / "cache").is_dir():  # an exported repository carries all that it needs
            os.environ["SUBLINK_CACHE"] = str(folder / "cache")
        warnings.simplefilter("always", SublinkWarning)  # or Python would remember each message for ever
        paths: dict[str, Path] = {name: folder / path for name, path in settings.paths.items()}
        subset = settings.subset and expression_of(settings.subset)
        self._metrics, self._max_characters = Metrics(), settings.max_characters
        self._named = {name: expression_of(stored) for name, stored in settings.named_subsets.items()}
        self._linker = _ServedLinker(settings, self._metrics, subset=subset, **paths, **settings.defaults)

    def _jobs(self, request: Any) -> list[Job]:
        check_parameters(request.parameters())
        inputs = inputs_of(request)
        texts = inputs["text"].ravel().tolist()
        options = inputs["options"].ravel().tolist() if "options" in inputs else [b""] * len(texts)
        jobs = []
        for place, pair in enumerate(zip(texts, options, strict=True)):
            try:
                jobs.append(read_job(*pair, named=self._named, max_characters=self._max_characters))
                self._linker._plan(jobs[-1].options)
            except SublinkError as error:
                raise UsageError(f"text {place}: {error}" if len(texts) > 1 else str(error)) from None
        return jobs

    def _link(self, requests: list[list[Job]]) -> list[Any]:
        """Texts with the same options are linked together, whichever requests they came in."""
        jobs = [job for request in requests for job in request]
        groups: dict[bytes, list[int]] = {}
        for place, job in enumerate(jobs):
            groups.setdefault(job.key, []).append(place)
        results: dict[int, Result] = {}
        for places in groups.values():
            found = self._linker.link_many([jobs[p].document for p in places], **jobs[places[0]].options)
            results.update(zip(places, found, strict=True))
        encoded = [[msgspec.json.encode(results[place])] for place in range(len(jobs))]
        records: NDArray[Any] = np.array(encoded, dtype="O")
        self._metrics.add("documents", len(jobs))
        self._metrics.add("characters", sum(len(job.document.text) for job in jobs))
        self._metrics.add("mentions", sum(len(result.mentions) for result in results.values()))
        ends = np.cumsum([len(request) for request in requests])[:-1]
        return [answer({"result": part}) for part in np.split(records, ends)]

    def _refuse(self, error: Exception) -> Any:
        code = "UNAVAILABLE" if isinstance(error, ServerError) else "INVALID_ARG"
        message = str(error)
        if not isinstance(error, SublinkError):
            pb.Logger.log_error("".join(traceback.format_exception(error)))
            code, message = "INTERNAL", f"linking failed with {type(error).__name__}. See the server's log."
        self._metrics.add("refusals", 1, cause=code.lower())
        return refusal(message, code)

    def _respond(self, requests: list[list[Job]]) -> list[Any]:
        """If a batch fails, each request is tried alone, so that only the one at fault fails."""
        try:
            return self._link(requests) if requests else []
        except Exception as error:
            if len(requests) == 1 or isinstance(error, ServerError):
                return [self._refuse(error) for _ in requests]
        return [response for request in requests for response in self._respond([request])]

    def execute(self, requests: list[Any]) -> list[Any]:
        responses, accepted = {}, {}
        with self._metrics.stage("options"):
            for place, request in enumerate(requests):
                try:
                    if request.is_cancelled():
                        responses[place] = refusal("the caller has left", "CANCELLED")
                    else:
                        accepted[place] = self._jobs(request)
                except Exception as error:
                    responses[place] = self._refuse(error)
        with self._metrics.stage("linking"):
            responses.update(zip(accepted, self._respond(list(accepted.values())), strict=True))
        self._metrics.send()
        return [responses[place] for place in range(len(requests))]
