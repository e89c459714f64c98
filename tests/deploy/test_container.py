"""The Dockerfile's own commands and its probe, on a real Triton server but outside a container."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from sublink.serving.installation import obstacle

pytestmark = pytest.mark.skipif(bool(obstacle()), reason=str(obstacle()))
fetch = build_opener(ProxyHandler({})).open


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(listener.getsockname()[1]) for listener in listeners]


def probe(deploy, port):
    return subprocess.run([sys.executable, deploy / "probe.py", port], capture_output=True, text=True)


@pytest.fixture(scope="module")
def server(deploy, tmp_path_factory):
    folder, dockerfile = tmp_path_factory.mktemp("image"), (deploy / "Dockerfile").read_text()
    dockerfile = dockerfile.replace("/opt/models", str(folder / "models"))
    (folder / "kb.csv").write_text("id,name\nX:1,lithium\nX:2,tremor\n")
    build = {"TARGET": "cpu", "THREADS": "1", "EXPORT": "--kb kb.csv --named-subset 'one=not ids:X:2'"}
    export = re.search(r'eval "sublink (.*)"', dockerfile)[1]
    script = f'eval "{shlex.quote(sys.executable)} -m sublink {export}"'
    subprocess.run(["sh", "-c", script], env=os.environ | build, cwd=folder, check=True)
    config = folder / "models/link/config.pbtxt"
    config.write_text(re.sub(r"max_queue_size: \d+", "max_queue_size: 1", config.read_text()))

    variables = dict(re.findall(r"(SUBLINK_(?:REPOSITORY|HOST))=(\S+)", dockerfile))
    ports = dict(zip(("HTTP", "GRPC", "METRICS"), free_ports(3), strict=True))
    variables |= {f"SUBLINK_{kind}_PORT": port for kind, port in ports.items()} | {
        "SUBLINK_HOST": "127.0.0.1"
    }
    command = json.loads(re.search(r"^CMD (.*)", dockerfile, re.M)[1])
    with subprocess.Popen([sys.executable, "-m", *command], env=os.environ | variables) as process:
        try:
            deadline = time.monotonic() + 240
            while probe(deploy, ports["HTTP"]).returncode:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(1)
            yield SimpleNamespace(process=process, http=ports["HTTP"], metrics=ports["METRICS"])
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)
            process.terminate()  # a second signal cuts the draining short


def test_the_server_has_the_metrics_that_autoscaling_needs(server, deploy):
    names = set(re.findall(r"nv_\w+", (deploy / "prometheus-adapter.yaml").read_text()))
    metrics = fetch(f"http://127.0.0.1:{server.metrics}/metrics").read().decode()
    assert names and names <= set(re.findall(r'^(\w+)\{model="link"', metrics, re.M))


def test_the_probe_spares_a_server_that_is_only_busy(server, deploy):
    done, refusals = threading.Event(), []
    body = json.dumps({"text": "Lithium caused tremor in the patients. " * 60}).encode()

    def load():
        while not done.is_set():
            try:
                fetch(f"http://127.0.0.1:{server.http}/v2/models/link/generate", body, 30).close()
            except HTTPError as error:
                refusals.append(error.read().decode())
                time.sleep(0.005)

    with ThreadPoolExecutor(6) as pool:
        for _ in range(6):
            pool.submit(load)
        answers = [probe(deploy, server.http) for _ in range(3)]
        done.set()
    assert refusals and all("queue" in cause for cause in refusals)
    assert [(answer.returncode, answer.stderr) for answer in answers] == [(0, "")] * 3


def test_the_probe_fails_where_nothing_listens(deploy):
    assert "refused" in probe(deploy, *free_ports(1)).stderr


def test_the_probe_fails_when_the_models_freeze(server, deploy):
    """The last test: the server may not survive it."""
    (triton,) = psutil.Process(server.process.pid).children()
    models = triton.children()
    try:
        for model in models:
            model.suspend()
        assert probe(deploy, server.http).returncode == 1
    finally:
        for model in models:
            with suppress(psutil.NoSuchProcess):
                model.resume()
