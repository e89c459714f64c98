"""Running a Triton server: starting it, knowing that it works, and stopping all of it."""

import ctypes
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from sublink.serving.installation import Triton
from sublink_kb.errors import SublinkError

DRAIN_SECONDS = 20  # half of it before Triton is told to stop, and half after
_PR_SET_PDEATHSIG = 1
_TICK = 0.2
_LULL = 1.0  # seconds in which no model finishes anything
_NO_GPU = re.compile(rb"CUDA driver|CudaDriverHelper|pinned system memory|NVML|DCGM")


@dataclass(frozen=True, slots=True)
class Ports:
    host: str
    http: int
    grpc: int
    metrics: int

    @property
    def bracketed(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def check_free(self) -> None:
        """Otherwise another server could answer the probe, while this one is still loading."""
        taken = []
        try:
            for kind, port in (("http", self.http), ("grpc", self.grpc), ("metrics", self.metrics)):
                family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
                try:
                    taken.append(socket.create_server((self.host, port), family=family))
                except OSError as error:
                    raise SublinkError(
                        f"cannot listen on {self.bracketed}:{port}: {error.strerror}. "
                        f"Choose another --{kind}-port or --host."
                    ) from None
        finally:
            for listener in taken:
                listener.close()


def _model_processes(server: int) -> dict[int, str]:
    """The server's live children, each with the name of the model instance that it runs."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (path / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if int(parent) == server and state != b"Z":
                words = os.fsdecode((path / "cmdline").read_bytes()).split("\0")
                found[int(path.name)] = words[8] if len(words) > 8 else words[0]
    return found


def _alive(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return False


class Server:
    def __init__(self, process: "subprocess.Popen[bytes]", ports: Ports) -> None:
        self._process, self._ports = process, ports
        self._models: dict[int, str] = {}

    def _check_running(self) -> None:
        if (code := self._process.poll()) is not None:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
            raise SublinkError(f"Triton {how}. Its log above says why; --verbose shows more of it.")

    def _http(self, path: str, body: bytes | None, timeout: float) -> bytes:
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(self._ports.host, self._ports.bracketed)
        url = f"http://{host}:{self._ports.http}/v2/models/{path}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, body, timeout) as response:
            return bytes(response.read())

    def _links(self) -> bool:
        """Triton calls itself ready even when its models cannot run, so ask for a real answer."""
        try:
            self._http("link/generate", b'{"text": "Lithiumm caused a coarse tremor."}', 60)
        except urllib.error.HTTPError as error:
            cause = error.read().decode(errors="replace")
            if "queue" in cause:  # clients that waited through a restart have filled it
                return False
            raise SublinkError(f"Triton started, but cannot link: {cause}") from None
        except OSError:
            return False
        return True

    def wait_until_ready(self) -> None:
        while not self._links():
            self._check_running()
            time.sleep(_TICK)
        self._models = _model_processes(self._process.pid)

    def _settle(self) -> None:
        """Wait for a lull. Once told to stop, Triton refuses even the calls that `link` makes by BLS."""
        deadline, before = time.monotonic() + DRAIN_SECONDS / 2, None
        with suppress(OSError):
            while time.monotonic() < deadline and (now := self._http("stats", None, 2)) != before:
                before = now
                time.sleep(_LULL)

    def _watch(self, models: bool) -> None:
        """Triton never restarts a model's process, and stays "ready"."""
        while True:
            self._check_running()
            for pid, name in self._models.items():
                if models and not _alive(pid):
                    self._check_running()
                    raise SublinkError(
                        f'the process of the model instance "{name}" ({pid}) has died, so the server stops. '
                        "If the system ended it for want of memory, lower --threads."
                    )
            time.sleep(_TICK)

    def watch(self, *, models: bool = True) -> None:
        """Wait for a failure or an interrupt, and raise it."""
        try:
            self._watch(models)
        except KeyboardInterrupt:
            self._settle()
            raise


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _show_log(lines: Iterable[bytes], hide_gpu: bool) -> None:
    for line in lines:
        if not (hide_gpu and _NO_GPU.search(line)):
            with suppress(OSError):  # go on reading, or Triton would block on its log
                sys.stderr.buffer.write(line)
                sys.stderr.flush()


def _without_shared_memory(extra: Sequence[str]) -> list[str]:
    """By that API a caller could have any file in /dev/shm read or written, other requests' among them."""
    if any("shared-memory" in word for word in extra):
        return []
    flags = ("--http-restricted-api", "--grpc-restricted-protocol")
    return [f"{flag}=shared-memory:sublink-key={secrets.token_hex()}" for flag in flags]


@contextmanager
def running(
    triton: Triton, repository: Path, ports: Ports, extra: Sequence[str], work: Path, *, hide_gpu: bool
) -> Iterator[Server]:
    """Leaving normally or by an interrupt drains the server; a failure ends it at once.

    `hide_gpu` drops Triton's complaints that there is no GPU from its log.
    """
    memory = f"sublink_{os.getpid()}_{work.name}_"
    command = [
        str(triton.binary),
        f"--model-repository={repository}",
        *([f"--backend-directory={triton.backends}"] if triton.backends.is_dir() else []),
        *(
            f"--{kind}-{flag}"
            for kind, port in (("http", ports.http), ("grpc", ports.grpc), ("metrics", ports.metrics))
            for flag in (f"address={ports.bracketed if kind != 'http' else ports.host}", f"port={port}")
        ),
        "--disable-auto-complete-config",  # it would start every Python model twice
        "--metrics-config=summary_latencies=true",
        f"--backend-config=python,shm-region-prefix-name={memory}",
        f"--exit-timeout-secs={DRAIN_SECONDS // 2}",
        *_without_shared_memory(extra),
        *extra,
    ]
    process = subprocess.Popen(
        command,
        env=triton.environment(work / "python"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=_end_with_parent,
    )
    log = threading.Thread(target=_show_log, args=(process.stdout, hide_gpu), daemon=True)
    log.start()
    try:
        yield Server(process, ports)
    except SublinkError:
        process.kill()
        raise
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(DRAIN_SECONDS / 2 + 5)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # a busy model ignores SIGTERM
            process.wait()
            log.join(2)
            for region in Path("/dev/shm").glob(f"{memory}*"):
                region.unlink(missing_ok=True)
