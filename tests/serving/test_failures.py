import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from sublink import Client, Linker, ServerError
from sublink.bundle import MANIFEST, STARTER


@pytest.fixture
def nobody(serve):
    """The address of a port of ours on which nothing listens."""
    import socket

    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def small(files):
    return ("--device=cpu", "--threads=1", f"--kb={files / 'kb.csv'}")


@contextmanager
def frozen(server):
    pid = server.triton()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def gone(pids, seconds=30):
    def alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + seconds
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(alive, pids))


def tagged(server):
    return server.http("models/tagger/stats")[1]["model_stats"][0]["inference_count"]


def test_an_unreachable_server_is_named_within_the_deadline(nobody):
    start = time.monotonic()
    with pytest.raises(ServerError, match=f"(?s){nobody}.*Check that it is running"):
        Linker(server=nobody, timeout=1)
    with pytest.raises(ServerError, match="Connection refused"):
        Client(nobody).link("aspirin")  # never reached, so it does not wait the whole minute
    assert time.monotonic() - start < 15


def test_a_dead_server_among_several_costs_nothing(server, nobody, linker, texts):
    several = Client([nobody, server.grpc], timeout=30)
    assert [several.link(text) for text in texts[:3]] == [linker.link(text) for text in texts[:3]]


def test_a_forked_process_is_told_at_once(server):
    script = f"""
import os, sublink
client = sublink.Client("{server.grpc}")
client.link("aspirin")
if os.fork() == 0:
    try:
        client.link("aspirin")
    except sublink.ServerError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(client.link("aspirin").text)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert "does not survive a fork" in done.stdout
    assert done.stdout.endswith("aspirin\n")


def test_a_taken_port_is_named(server):
    command = [sys.executable, "-m", "sublink", "serve", f"--http-port={server.ports[0]}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert f"cannot listen on 127.0.0.1:{server.ports[0]}" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--model-control-mode=explicit", "--load-model=link"], "cannot link.*tagger_model"),
        (["--allow-http=false"], "check of readiness"),
    ],
)
def test_a_server_that_could_never_be_ready_ends_and_says_why(serve, small, flags, cause):
    with pytest.raises(RuntimeError, match=cause), serve(*small, "--", *flags):
        pass


def test_load_is_spread_and_goes_round_a_frozen_server(serve, server, small, small_linker, files):
    text = "Lithium caused tremor."
    with serve(*small) as second:
        both = Linker(server=f"{server.grpc},{second.grpc}", kb=files / "kb.csv", timeout=6)
        before = tagged(server), tagged(second)
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(both.link, [text] * 40)) == [small_linker.link(text)] * 40
        assert min(tagged(server) - before[0], tagged(second) - before[1]) >= 4
        with frozen(second):
            assert [both.link(text) for _ in range(8)] == [small_linker.link(text)] * 8
            with pytest.raises(ServerError, match="Deadline Exceeded"):
                Client(second.grpc, timeout=0.5).link(text)
        pids = second.processes()
        second.process.kill()
        assert gone(pids)  # even a `serve` that is killed leaves no server behind


def test_a_restart_costs_no_document_and_repeats_none(serve, small, small_linker, files, texts):
    documents = [f"{texts[1]} Case {number}." + " " * 6000 for number in range(120)]
    expected = list(small_linker.link_many(documents))
    with ExitStack() as stack:
        first = stack.enter_context(serve(*small))
        remote = Linker(server=first.grpc, kb=files / "kb.csv", timeout=300)
        streams = remote.link_many(documents), Client(first.grpc, timeout=300).link_many(documents)
        starts, pids = [next(stream) for stream in streams], first.processes()
        os.kill(first.triton(), signal.SIGKILL)
        pool = stack.enter_context(ThreadPoolExecutor(2))
        rests = [pool.submit(list, stream) for stream in streams]
        assert first.process.wait(60) == 1
        assert "Triton was ended by signal 9" in first.log()
        assert gone(pids)
        assert not any(rest.done() for rest in rests)
        with serve(*small, ports=first.ports):
            assert [[start, *rest.result()] for start, rest in zip(starts, rests, strict=True)] == [
                expected
            ] * 2


def test_a_dead_model_stops_the_server_and_an_upgrade_is_refused(serve, small, files, tmp_path):
    with serve(*small) as first:
        remote, pids = Linker(server=first.grpc, kb=files / "kb.csv"), first.processes()
        os.kill(next(pid for pid, command in pids.items() if "tagger_decode" in command), signal.SIGKILL)
        assert first.process.wait(60) == 1
        assert 'model instance "tagger_decode_0_0"' in first.log()
        assert gone(pids)
    upgraded = shutil.copytree(STARTER, tmp_path / "upgraded")
    manifest = json.loads((upgraded / MANIFEST).read_bytes())
    manifest["models"]["encoder"]["id"] = "0123456789abcdef"
    (upgraded / MANIFEST).write_text(json.dumps(manifest))
    with serve(*small, f"--models={upgraded}", ports=first.ports) as second:
        with pytest.raises(ServerError, match=r'"encoder" is 0123456789abcd in int8.*--models'):
            remote.link("Haloperidol caused akathisia.")
        with pytest.raises(ServerError, match='"encoder_model" is 0123456789abcd'):
            remote._backend.embed(["haloperidol"], packed=True)
        with pytest.raises(ServerError, match="0123456789abcd"):
            Linker(server=second.grpc)
        mended = Linker(server=second.grpc, models=upgraded, kb=files / "kb.csv")
        assert [m.concept for m in mended.link("Lithium caused tremor.").mentions] == ["X:1", "X:2"]
