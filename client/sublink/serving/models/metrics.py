"""The `link` model's own Prometheus metrics. Triton adds those of each model, and so of each step."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import triton_python_backend_utils as pb

_COUNTERS = {
    "sublink_stage_seconds_total": "Time in the link model, by stage",
    "sublink_documents_total": "Documents linked",
    "sublink_characters_total": "Characters of the documents linked",
    "sublink_mentions_total": "Mentions returned",
    "sublink_refusals_total": "Requests that failed, by cause",
}


class Metrics:
    """Each update is a round trip to the server, so they are summed here and sent once a batch."""

    def __init__(self) -> None:
        kind = pb.MetricFamily.COUNTER
        self._families = {n: pb.MetricFamily(name=n, description=d, kind=kind) for n, d in _COUNTERS.items()}
        self._metrics: dict[Any, Any] = {}
        self._unsent: dict[Any, float] = defaultdict(float)
        self._timed = 0.0

    def add(self, counter: str, amount: float, **labels: str) -> None:
        self._unsent[f"sublink_{counter}_total", tuple(labels.items())] += amount

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage, less the stages inside it."""
        start, before = time.perf_counter(), self._timed
        try:
            yield
        finally:
            own = max(0.0, time.perf_counter() - start - (self._timed - before))
            self._timed += own
            self.add("stage_seconds", own, stage=name)

    def send(self) -> None:
        while self._unsent:
            key, amount = self._unsent.popitem()
            if key not in self._metrics:
                self._metrics[key] = self._families[key[0]].Metric(labels=dict(key[1]))
            self._metrics[key].increment(amount)
