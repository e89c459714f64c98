"""Workers as Ray actors."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest.mock import patch

from sublink.batch.crew import THREADS, Crew
from sublink.batch.worker import Worker, WorkerLost
from sublink.progress import note
from sublink_kb.errors import InputError, SublinkError, UsageError

_PATIENCE_SECONDS = 60
_OBJECT_STORE_BYTES = 256 << 20  # only flags and counts pass through it
# Ray reads these on import. Without "clusters" it binds to loopback, and does not probe for its address.
PRIVATE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
NO_TPU = {"TPU": 0.0}  # Ray asks Google's metadata server about any TPU that it thinks it has found


@contextmanager
def without_api_server() -> Iterator[None]:
    """That process asks three clouds' metadata servers, even with the dashboard and usage reports off."""
    with patch("ray._private.node.Node.start_api_server"):
        yield


def _reach(address: str) -> None:
    """Ray would keep trying a wrong address for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise UsageError(f'"{address}" is not an address of Ray. Give HOST:PORT, "auto" or "local".')
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise SublinkError(
            f'no Ray cluster answers at {address} ({error}). Check it with "ray status", or use --ray local.'
        ) from None


def _connect(address: str) -> None:
    if address == "local":
        os.environ.update(PRIVATE)
    elif address != "auto":
        _reach(address)
    import ray

    init = partial(ray.init, address, logging_level=logging.ERROR, log_to_driver=False)
    try:
        if address == "local":
            with without_api_server():
                init(include_dashboard=False, resources=NO_TPU, object_store_memory=_OBJECT_STORE_BYTES)
        else:
            init()
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise SublinkError(f"cannot use Ray at {address}: {error}") from None


class _Actor:
    def __init__(self, cores: int, gpus: int) -> None:
        import ray

        self._wanted = f"{cores} core(s){' and a GPU' * gpus}"
        actor: Any = ray.remote(Worker)
        self._actor = actor.options(num_cpus=cores, num_gpus=gpus, scheduling_strategy="SPREAD").remote()

    def ask(self, method: str, *arguments: object) -> Any:
        import ray

        try:
            answer = self._actor.answer.remote(method, *arguments)
            if method == "open" and not ray.wait([answer], timeout=_PATIENCE_SECONDS)[0]:
                note(f'a worker is still loading, or waiting for {self._wanted}: see "ray status"')
            value = ray.get(answer)
        except ray.exceptions.RayError as error:
            raise WorkerLost(str(error).strip()) from None
        if isinstance(value, InputError):
            return InputError(f"on a Ray node: {value} Every node needs it at the same path.")
        return value

    def close(self) -> None:
        import ray

        with suppress(ray.exceptions.RayError):
            if ray.is_initialized():  # or the call would start a new cluster
                ray.kill(self._actor)


def layout(nodes: list[dict[str, float]], workers: int | None, flags: dict[str, Any]) -> tuple[int, int, int]:
    """How many workers the nodes' resources hold, and the cores and GPUs of each."""
    device = "cpu" if flags.get("server") else flags.get("device") or "auto"
    gpus = int(device == "cuda" or (device == "auto" and any(node.get("GPU") for node in nodes)))
    usable = [node for node in nodes if node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= gpus]
    if not usable and not workers:
        raise SublinkError(
            f"the Ray cluster has no node with a {'GPU' if gpus else 'CPU'}. Add one, or, "
            "if the cluster grows on demand, say how many workers to ask for with --workers."
        )
    shares = [int(node["CPU"] // (node["GPU"] if gpus else 1)) for node in usable]
    fair = sum(shares) // workers if workers and usable and not gpus else THREADS
    cores = flags.get("threads") or max(1, min(THREADS, fair, *shares))
    room = sum(int(min(node["CPU"] // cores, node["GPU"] if gpus else node["CPU"])) for node in usable)
    if usable and not room:
        raise UsageError(f"no node of the Ray cluster has {cores} cores. Lower --threads.")
    return workers or room, cores, gpus


@contextmanager
def ray_crew(address: str, workers: int | None, files: int, flags: dict[str, Any]) -> Iterator[Crew]:
    """The actors belong to the driver, so Ray ends them if it is killed."""
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # a late call from a thread must not start a cluster
    _connect(address)
    import ray

    try:
        size, cores, gpus = layout([n["Resources"] for n in ray.nodes() if n["Alive"]], workers, flags)
        yield Crew(partial(_Actor, cores, gpus), min(size, files), cores)
    finally:
        ray.shutdown()
