"""Workers as processes of this machine."""

import math
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from sublink.batch.crew import THREADS, Crew
from sublink.batch.worker import Worker, WorkerLost


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches the whole group, and is the driver's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    worker = Worker()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(worker.answer(*pipe.recv()))
    os._exit(1)


class _Process:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # on every system: the driver has threads
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def ask(self, method: str, *arguments: object) -> Any:
        try:
            self._pipe.send((method, *arguments))
            return self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(5)
            raise WorkerLost(f"its process ended with code {self._process.exitcode}") from None

    def close(self) -> None:
        self._process.kill()
        self._process.join(5)


def uses_gpu(flags: dict[str, Any]) -> bool:
    return flags.get("device") == "cuda" and not flags.get("server")


@contextmanager
def local_crew(workers: int | None, files: int, flags: dict[str, Any]) -> Iterator[Crew]:
    """The cores are shared among no more workers than there are files."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = flags.get("threads")
    size = min(files, workers or (1 if uses_gpu(flags) else math.ceil(cores / (threads or THREADS))))
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # or each worker's BLAS and FAISS would take every core
    yield Crew(_Process, size, threads or min(max(1, cores // size), 2 * THREADS))
