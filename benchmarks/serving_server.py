"""A `sublink serve` on free loopback ports, and perf_analyzer: for the serving benchmarks and tests."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from sublink.serving.installation import pip_install, wheel_folder
from sublink_kb.cache import cache_folder, make_once

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def _children(pid: int) -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
    return found


class Served:
    """`process` holds further arguments for `subprocess.Popen`."""

    def __init__(self, *flags: object, ports: Sequence[int] | None = None, **process: Any) -> None:
        self.ports = list(ports or free_ports(3))
        self.grpc = f"127.0.0.1:{self.ports[1]}"
        named = zip(("--http-port", "--grpc-port", "--metrics-port"), self.ports, strict=True)
        self._command = [sys.executable, "-m", "sublink", "serve", *(f"{f}={p}" for f, p in named), *flags]
        self._options = process

    def __enter__(self) -> Self:
        self._log, start = tempfile.TemporaryFile("a+b"), time.monotonic()
        self.process = subprocess.Popen(list(map(str, self._command)), stderr=self._log, **self._options)
        try:
            while "Ready in" not in self.log():
                if self.process.poll() is not None or time.monotonic() > start + 900:
                    raise RuntimeError(f"the server did not start:\n{self.log()}")
                time.sleep(0.1)
        except BaseException:
            self.__exit__()
            raise
        self.seconds_to_start = time.monotonic() - start
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(60)
        self._log.close()

    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def triton(self) -> int:
        return _children(self.process.pid)[0]

    def processes(self) -> dict[int, str]:
        """`serve`, Triton and each model's process, with their command lines."""
        pids = [self.process.pid, self.triton(), *_children(self.triton())]
        return {pid: Path(f"/proc/{pid}/cmdline").read_text(errors="replace") for pid in pids}

    def megabytes(self, kind: str = "Pss") -> float:
        """Of all its processes, each shared page counted once. `Pss_Anon` leaves mapped files out."""
        rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.processes())
        return sum(map(int, re.findall(rf"^{kind}: +(\d+)", rollups, re.MULTILINE))) * 1024 / 1e6

    def http(self, path: str, body: object = None) -> tuple[int, Any]:
        data = None if body is None else json.dumps(body).encode()
        try:
            response = _DIRECT.open(f"http://127.0.0.1:{self.ports[0]}/v2/{path}", data, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null")

    def metrics(self) -> dict[str, float]:
        with _DIRECT.open(f"http://127.0.0.1:{self.ports[2]}/metrics", timeout=60) as response:
            lines = response.read().decode().splitlines()
        pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in pairs}


def _install_perf_analyzer(folder: Path) -> None:
    """The last tritonclient wheel that holds the binary. The server's wheel has the libraries it needs."""
    pip_install("tritonclient==2.51.0", folder)
    libraries = wheel_folder() / "server" / "nvidia_pytriton.libs"
    (folder / "lib").mkdir()
    for name, pattern in (("libcudart.so.12", "libcudart-*"), ("libb64.so.0d", "libb64-*")):
        shutil.copy(next(libraries.glob(pattern)), folder / "lib" / name)


def find_perf_analyzer() -> tuple[str, Mapping[str, str]]:
    """The one on PATH, or else one installed into the cache, and the environment that it needs."""
    if found := shutil.which("perf_analyzer"):
        return found, os.environ
    folder = make_once(cache_folder() / "triton" / "perf_analyzer-2.51.0", _install_perf_analyzer)
    return str(folder / "bin" / "perf_analyzer"), {**os.environ, "LD_LIBRARY_PATH": str(folder / "lib")}


def perf_analyzer(server: str, model: str, data: Path, *flags: object) -> list[dict[str, str]]:
    """The rows of its report."""
    binary, environment = find_perf_analyzer()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.csv")
        command = [
            binary,
            "-m",
            model,
            "-i",
            "grpc",
            "-u",
            server,
            "--input-data",
            data,
            "-f",
            report,
            *flags,
        ]
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
        if done.returncode or not report.exists():
            raise RuntimeError(f"perf_analyzer failed:\n{done.stdout}{done.stderr}")
        return list(csv.DictReader(report.read_text().splitlines()))
