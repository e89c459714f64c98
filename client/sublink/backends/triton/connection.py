"""Calls to a pool of servers: the least busy one first, each call with a deadline and retries."""

import asyncio
import os
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from sublink.backends.triton import settings
from sublink.backends.triton.protocol import ServerError, describe
from sublink.extras import needs_extra
from sublink_kb.errors import UsageError

with needs_extra("triton"):
    import grpc
    from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

    from sublink.backends.triton.messages import Reply, Tensors, to_reply, to_request

_TIMEOUT = 60.0  # outlasts a restart
_FIRST_CONTACT = (
    3.0  # an address that has never accepted a connection is more likely mistyped than restarting
)
_LONGEST_PAUSE = 1.0
_FAULTS = 4  # internal errors that one call puts up with
_CALLS_PER_SERVER, _MOST_CALLS = 4, 16
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.lb_policy_name", "round_robin"),  # over all addresses of one name
    # By default a channel takes some ten seconds to notice that its server is back.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]
_grpc_process: int | None = None  # the first to open a channel


def _refuse_fork() -> None:
    global _grpc_process
    _grpc_process = _grpc_process or os.getpid()
    if _grpc_process != os.getpid():
        raise ServerError(
            "gRPC does not survive a fork, and this process was forked from one that used it. "
            'Connect only after forking, or start processes with multiprocessing\'s "spawn".'
        )


@dataclass(eq=False)
class _Server:
    name: str
    stub: Any
    calls: set[object] = field(default_factory=set)  # in flight
    rests_until: float = 0.0


class _Call:
    """One request's attempts. It does no waiting itself, so that threads and asyncio share it."""

    def __init__(self, pool: "Connection", name: str, versions: Sequence[int]) -> None:
        _refuse_fork()
        self._pool, self._name, self._versions = pool, name, versions
        self._start, self._attempts, self._faults = time.monotonic(), 0, 0
        self._usable = list(pool.servers)
        self._causes: dict[str, str] = {}

    def _left(self) -> float:
        return self._start + self._pool.timeout - time.monotonic()

    def pause(self) -> float:
        """How long to wait before the next attempt. Raises if there is to be none."""
        self._attempts += 1
        rounds = (self._attempts - 1) // len(self._pool.servers)
        pause = min(0.025 * 2.0 ** min(rounds, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1) if rounds else 0
        waited = time.monotonic() - self._start
        patient = self._pool.patient or waited < _FIRST_CONTACT or not rounds
        if self._usable and self._faults < _FAULTS and pause < self._left() and patient:
            return pause
        causes = "; ".join(f"{server}: {cause}" for server, cause in self._causes.items())
        if not self._usable:
            raise ServerError(causes)
        raise ServerError(
            f"no answer from the server in {waited:.1f} s ({causes or 'no time to ask'}). Check that it is "
            "running, that this is its gRPC port and that both sides agree on TLS, or raise --timeout."
        )

    @contextmanager
    def attempt(self) -> Iterator[tuple[_Server, dict[str, Any]]]:
        """The server to ask and the call's arguments. A failure worth retrying is swallowed."""
        now = time.monotonic()
        server = min(self._usable, key=lambda s: (max(s.rests_until, now), len(s.calls), random.random()))
        # A frozen server must leave time to ask another.
        timeout = min(self._left(), self._pool.timeout / min(len(self._usable), 2))
        server.calls.add(self)
        try:
            yield server, {"timeout": timeout, "metadata": self._pool.metadata}
        except grpc.RpcError as error:
            self._failed(server, error.code().name, error.details() or "", time.monotonic() - now)
        finally:
            server.calls.discard(self)

    def _failed(self, server: _Server, code: str, details: str, took: float) -> None:
        if code == "INVALID_ARGUMENT":
            raise UsageError(details) from None
        if code != "DEADLINE_EXCEEDED" or server.name not in self._causes:
            self._causes[server.name] = details
        self._pool.patient |= "queue" in details
        server.rests_until = time.monotonic() + max(_LONGEST_PAUSE, took)
        if code in ("UNAUTHENTICATED", "PERMISSION_DENIED") or "is restricted" in details:
            self._rule_out(server, f"access is refused ({details}). Check --header.")
        elif code == "UNIMPLEMENTED" or f"'{self._name}' is not found" in details:
            roles = "" if self._name in ("link", "encoder") else " --roles PARADIGM"
            self._rule_out(server, f'it has no model "{self._name}". Start it with: sublink serve{roles}')
        elif code in ("INTERNAL", "UNKNOWN"):
            self._faults += 1

    def _rule_out(self, server: _Server, cause: str) -> None:
        self._usable.remove(server)
        self._causes[server.name] = cause

    def accepts(self, server: _Server, response: Any) -> bool:
        """Vectors of another encoder would match this one's index, and mean nothing."""
        self._pool.patient = True
        if not self._versions or int(response.model_version) in self._versions:
            return True
        server.rests_until = time.monotonic() + _LONGEST_PAUSE
        self._rule_out(
            server,
            f'its "{self._name}" is {describe(int(response.model_version))}, but this linker\'s is '
            f"{describe(self._versions[0])}. Give --models the bundle that the server runs, and start again.",
        )
        return False


class Connection:
    """Threads and event loops may share one."""

    def __init__(self, servers: settings.Servers, access: settings.Access) -> None:
        addresses, timeout = settings.addresses(servers), settings.seconds(access)
        self.timeout, self.patient = timeout or _TIMEOUT, timeout is not None
        self.metadata, certificates = settings.metadata(access), settings.certificates(access)
        self.in_flight = min(_CALLS_PER_SERVER * len(addresses), _MOST_CALLS)
        _refuse_fork()
        self._channels = [
            grpc.secure_channel(target, grpc.ssl_channel_credentials(*certificates), _CHANNEL)
            if tls or any(certificates)
            else grpc.insecure_channel(target, _CHANNEL)
            for target, tls in addresses
        ]
        self.servers = [
            _Server(address.target, GRPCInferenceServiceStub(channel))
            for address, channel in zip(addresses, self._channels, strict=True)
        ]

    def infer(self, name: str, inputs: Tensors, versions: Sequence[int] = ()) -> Reply:
        """The answer of the model `name`, which must be at one of `versions` if any are given."""
        call, request = _Call(self, name, versions), to_request(name, inputs)
        while True:
            time.sleep(call.pause())
            with call.attempt() as (server, arguments):
                if call.accepts(server, response := server.stub.ModelInfer(request, **arguments)):
                    return to_reply(response)

    async def ainfer(self, name: str, inputs: Tensors, versions: Sequence[int] = ()) -> Reply:
        call, request = _Call(self, name, versions), to_request(name, inputs)
        while True:
            await asyncio.sleep(call.pause())
            with call.attempt() as (server, arguments):
                response = await _awaited(server.stub.ModelInfer.future(request, **arguments))
                if call.accepts(server, response):
                    return to_reply(response)

    def close(self) -> None:
        for channel in self._channels:
            channel.close()


async def _awaited(future: Any) -> Any:
    """Unlike grpc.aio's, these channels belong to no one event loop."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    try:
        await done.wait()
        return future.result()
    finally:
        future.cancel()
