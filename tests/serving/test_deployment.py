import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sublink import Client, ServerError
from sublink.serving.installation import find_triton
from sublink_kb.cache import cache_folder

TEXT = "Lithium caused tremor."


def sublink(*arguments, **options):
    command = [sys.executable, "-m", "sublink", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def concepts(result):
    return [mention.concept for mention in result.mentions]


def rows_tagged(server):
    return server.http("models/tagger_model/stats")[1]["model_stats"][0]["inference_count"]


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.fixture
def isolated(serve, tmp_path):
    """An environment with no index, no home, and a cache that holds only Triton."""
    find_triton()
    for name in ("cache", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "cache" / "triton").symlink_to(cache_folder().absolute() / "triton")
    folders = {"SUBLINK_CACHE": "cache", "HOME": "no-home", "TMPDIR": "tmp"}
    paths = {variable: str(tmp_path / name) for variable, name in folders.items()}
    # sublink must switch ONNX Runtime's telemetry off by itself, which would leave files in HOME and TMPDIR.
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    return {**inherited, **paths, "PIP_NO_INDEX": "1", "SUBLINK_DEVICE": "cpu"}


@pytest.fixture
def certificate(tmp_path):
    def make(name):
        cert, key = tmp_path / f"{name}.pem", tmp_path / f"{name}.key"
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            ["openssl", *request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True
        )
        return cert, key

    return make


def test_a_prepared_server_writes_nothing_lasting_and_stops_cleanly(serve, isolated, files, texts, tmp_path):
    flags = ("--threads=1", f"--kb={files / 'kb.csv'}", "--subset=not ids:X:2")
    assert sublink("serve", "--prepare", *flags, env=isolated).returncode == 0
    before = snapshot(tmp_path / "cache")
    with serve(*flags, env=isolated) as served, ThreadPoolExecutor(1) as pool:
        assert concepts(Client(served.grpc).link(TEXT)) == ["X:1"]
        pids = served.processes()
        long = " ".join(texts) * 12
        rows = rows_tagged(served)
        in_flight = pool.submit(Client(served.grpc, timeout=30).link, long)
        while rows_tagged(served) == rows:
            time.sleep(0.02)
        served.process.terminate()
        assert in_flight.result().text == long  # nothing comes back to answer a retry
        assert served.process.wait(60) == 0
    assert snapshot(tmp_path / "cache") == before
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)
    assert not [*(tmp_path / "tmp").iterdir(), *Path("/dev/shm").glob(f"sublink_{served.process.pid}_*")]
    assert not (tmp_path / "no-home").exists()


def test_a_tritonserver_on_the_path_is_used_in_place_of_the_wheel(serve, isolated, files, tmp_path):
    triton = find_triton()
    (tmp_path / "cache" / "triton").unlink()
    isolated["PATH"] += os.pathsep + str(triton.binary.parent)
    isolated["PYTHONPATH"] = os.pathsep.join(map(str, triton.packages))
    with serve("--threads=1", f"--kb={files / 'kb.csv'}", env=isolated) as served:
        assert concepts(Client(served.grpc).link(TEXT)) == ["X:1", "X:2"]
    assert not (tmp_path / "cache" / "triton").exists()


def test_an_exported_repository_is_served_elsewhere_behind_tls(serve, isolated, files, certificate, tmp_path):
    sources = shutil.copytree(files, tmp_path / "sources")
    (sources / "overrides.csv").write_text("text,concept\nzorvatinib,X:3\n")
    settings = ("--kb=kb.csv", "--overrides=overrides.csv", "--named-subset=signs=ids:X:2", "--threads=1")
    done = sublink("export", "--repository", tmp_path / "written", *settings, cwd=sources, env=isolated)
    assert done.returncode == 0, done.stderr
    moved = (tmp_path / "written").rename(tmp_path / "moved")
    for gone in (sources, *(path for path in (tmp_path / "cache").iterdir() if path.name != "triton")):
        shutil.rmtree(gone)
    before = snapshot(moved).keys()

    (cert, key), (own, own_key) = certificate("server"), certificate("client")
    tls = (f"--grpc-cert={cert}", f"--grpc-key={key}", f"--grpc-client-ca={own}")
    secret = "--grpc-restricted-protocol=inference:key=sesame"
    with serve(f"--repository={moved}", *tls, "--", secret, env=isolated) as served:
        access = {"tls_ca": cert, "tls_cert": own, "tls_key": own_key}
        access["headers"] = {"triton-grpc-protocol-key": "sesame"}
        client = Client(served.grpc, **access)
        assert concepts(client.link("Zorvatinib caused tremor.")) == ["X:3", "X:2"]
        assert concepts(client.link(TEXT, subset="signs")) == ["X:2"]
        flags = (f"--tls-ca={cert}", f"--tls-cert={own}", f"--tls-key={own_key}", f"--server={served.grpc}")
        header = "--header=Triton-GRPC-Protocol-Key: sesame"
        done = sublink("link", f"--text={TEXT}", f"--kb={files / 'kb.csv'}", header, *flags)
        assert len(json.loads(done.stdout)["mentions"]) == 2
        with pytest.raises(ServerError, match=r"access is refused.*--header"):
            Client(served.grpc, **access | {"headers": {"triton-grpc-protocol-key": "barley"}}).link(TEXT)
        for wrong in ({"tls_ca": own}, {"tls_cert": None, "tls_key": None}, dict.fromkeys(access)):
            with pytest.raises(ServerError, match="agree on TLS"):
                Client(served.grpc, **access | wrong, timeout=0.5).link(TEXT)
    assert snapshot(moved).keys() == before
