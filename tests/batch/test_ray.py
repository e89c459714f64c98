import ipaddress
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sublink.batch.cluster import PRIVATE, layout
from sublink_kb.errors import SublinkError
from tests.batch.runs import FILES, alive, rows, shards, sublink, wait_until
from tests.serving.conftest import serve as serve

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Ray has no clusters on Windows")


class TwoNodes:
    def __init__(self, env):
        script = [sys.executable, Path(__file__).with_name("two_nodes.py")]
        self.process = subprocess.Popen(
            script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
        )
        self.env = env
        self._listen()

    def _listen(self):
        self.address, self.raylets = json.loads(next(x for x in self.process.stdout if x.startswith('["')))

    def order(self, order):
        print(order, file=self.process.stdin, flush=True)
        self._listen()

    def workers(self):
        """Those of each node."""
        return [[p for p in psutil.Process(pid).children() if is_worker(p)] for pid in self.raylets]


def is_worker(process):
    with suppress(psutil.NoSuchProcess):
        return " ".join(process.cmdline()).startswith("ray::Worker")


@pytest.fixture(scope="module")
def ray_env(s3_server):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # it holds Unix sockets
        yield os.environ | {"RAY_TMPDIR": short, "RAY_AUTH_MODE": "disabled", "RAY_worker_niceness": "0"}


@pytest.fixture(scope="module")
def cluster(ray_env):
    nodes = TwoNodes(ray_env | PRIVATE)
    yield nodes
    nodes.process.communicate(timeout=60)


@pytest.fixture
def on_ray(cluster, under_way):
    """Start the command on the cluster, and return when each node has a worker at work."""

    def start(*arguments, **options):
        wait_until(lambda: not any(cluster.workers()))
        driver = under_way(*arguments, "--ray", cluster.address, env=cluster.env, **options)
        wait_until(lambda: all(cluster.workers()) or driver.poll() is not None)
        assert driver.poll() is None, driver.stderr.read()
        return driver

    return start


def test_two_nodes_link_from_s3_to_s3(on_ray, cluster, bucket, corpus, out, undisturbed):
    inputs = bucket.upload(corpus, "in")
    driver = on_ray(inputs, into=f"{bucket.url}/out", committed=lambda: bucket.keys("out/documents"))
    said = driver.communicate(timeout=240)[1]
    assert driver.returncode == 0 and "with 2 workers of 1 thread" in said
    assert rows(bucket.download("out", out)) == undisturbed
    assert not bucket.keys("out/.drafts")


def test_a_killed_driver_frees_the_cluster_and_killed_workers_are_replaced(
    on_ray, cluster, corpus, out, undisturbed
):
    on_ray(corpus).kill()
    wait_until(lambda: not any(cluster.workers()), 60)
    before = shards(out)
    assert len(before) < FILES
    before[0].unlink()  # more to do, so that the workers are still at it when they are killed

    driver = on_ray(
        corpus, committed=lambda: list((out / ".drafts").glob("*.mentions")) and before[0].exists()
    )
    for workers in cluster.workers():
        workers[0].kill()
    said = driver.communicate(timeout=240)[1]
    assert driver.returncode == 0 and "a worker was lost" in said
    assert rows(out) == undisturbed


def test_a_run_outlives_a_node(on_ray, cluster, corpus, out, undisturbed):
    driver = on_ray(corpus, committed=lambda: len(list((out / ".drafts").glob("*.mentions"))) == 2)
    cluster.order("kill")
    said = driver.communicate(timeout=240)[1]
    cluster.order("add")
    assert driver.returncode == 0 and "a worker was lost" in said
    assert rows(out) == undisturbed


def test_workers_use_a_triton_server_and_the_drivers_overrides(
    batch, cluster, serve, corpus, kb, tmp_path, out
):
    def requests():
        counts = server.metrics().items()
        return sum(n for name, n in counts if name.startswith('nv_inference_request_success{model="tagger"'))

    (tmp_path / "fixes.csv").write_text("text,concept\nour study,T:6\n")
    flags = (*sorted(corpus.iterdir())[:2], "--overrides", "fixes.csv", "--kb", kb)
    sublink("batch", *flags, "-o", "here", "--device", "cpu", cwd=tmp_path)
    with serve("--device=cpu", "--threads=1", f"--kb={kb}") as server:
        before = requests()
        batch(*flags, "--ray", cluster.address, "--server", server.grpc, env=cluster.env, cwd=tmp_path)
        assert requests() >= before + 2
    assert rows(out) == rows(tmp_path / "here")
    assert any(row["via"] == "override" for row in rows(out)["mentions/pubmed0000.xml.gz.parquet"])


def test_a_local_cluster_keeps_to_loopback_and_dies_with_its_driver(batch, under_way, corpus, ray_env):
    driver = under_way(corpus, "--ray", "local", "--threads", 1, env=ray_env)
    children = psutil.Process(driver.pid).children(recursive=True)
    addresses, lines = set(), []
    for process in (psutil.Process(driver.pid), *children):
        with suppress(psutil.NoSuchProcess):
            lines.append(" ".join(process.cmdline()))
            addresses |= {end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end}
    agents = [child for child in children if child.name().endswith("Agent")]
    driver.kill()
    assert any("gcs_server" in line for line in lines) and not any("dashboard.py" in line for line in lines)
    assert addresses and all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)
    wait_until(lambda: set(alive(children)) <= set(agents), 60)
    for agent in alive(agents):  # they would spend a minute trying to report the death
        agent.kill()
    assert "already done" in batch(corpus)


def test_a_wrong_address_fails_at_once(corpus, out):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        assert "no Ray cluster answers" in sublink("batch", corpus, "-o", out, "--ray", address, code=1)
    assert "HOST:PORT" in sublink("batch", corpus, "-o", out, "--ray", "locale", code=2)


HEAD, CPUS, GPUS = {"memory": 1.0}, {"CPU": 16.0}, {"CPU": 8.0, "GPU": 4.0}


@pytest.mark.parametrize(
    ("nodes", "workers", "flags", "expected"),
    [
        ([HEAD, CPUS, CPUS], None, {}, (8, 4, 0)),
        ([CPUS], None, {"threads": 1}, (16, 1, 0)),
        ([CPUS], 8, {}, (8, 2, 0)),
        ([CPUS, GPUS, GPUS], None, {}, (8, 2, 1)),
        ([CPUS, GPUS], None, {"device": "cpu"}, (6, 4, 0)),
        ([CPUS, GPUS], None, {"server": "gpu-node:8001"}, (6, 4, 0)),
        ([HEAD], 3, {"device": "cuda"}, (3, 4, 1)),
    ],
)
def test_a_worker_gets_a_gpu_or_a_few_cores(nodes, workers, flags, expected):
    assert layout(nodes, workers, flags) == expected


@pytest.mark.parametrize(("flags", "cause"), [({"device": "cuda"}, "GPU"), ({"threads": 17}, "17 cores")])
def test_workers_that_no_node_can_hold_are_refused(flags, cause):
    with pytest.raises(SublinkError, match=cause):
        layout([CPUS], None, flags)
