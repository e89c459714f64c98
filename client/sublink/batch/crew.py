"""The workers of a run, wherever they are."""

from collections.abc import Callable
from dataclasses import dataclass

from sublink.batch.worker import Handle

THREADS = 4  # for each worker by default: more would queue for the GIL, fewer would load more models


@dataclass(frozen=True, slots=True)
class Crew:
    hire: Callable[[], Handle]
    size: int
    threads: int
