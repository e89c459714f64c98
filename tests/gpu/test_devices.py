import os
import subprocess
import sys

import msgspec
import pytest

from sublink import Linker, Mention, Result, SublinkError
from sublink.backends.cuda import open_session
from sublink.backends.devices import choose_device
from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle
from sublink.cli.check import judge
from sublink.graphs import load_graph


@pytest.fixture
def sublink():
    """The command line, with any GPU hidden from it."""

    def run(*arguments, **variables):
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": "-1", "SUBLINK_DEVICE": ""} | variables
        command = [sys.executable, "-m", "sublink", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    return run


def with_builds(folder, *names):
    """A search path on which these distributions are recorded as installed."""
    for name in names:
        record = folder / f"{name.replace('-', '_')}-1.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    return os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])


@pytest.mark.parametrize(("flags", "variable"), [(["--device", "cuda"], ""), ([], "cuda")])
def test_asking_for_cuda_without_it_is_an_error(sublink, small_kb, flags, variable):
    done = sublink("link", "--kb", small_kb, "--text", "tremor", *flags, SUBLINK_DEVICE=variable)
    assert (done.returncode, done.stdout) == (1, "")
    assert "error: CUDA is not active" in done.stderr


def test_auto_warns_when_a_gpu_build_has_to_use_the_cpu(sublink, small_kb, tmp_path):
    path = with_builds(tmp_path, "onnxruntime", "onnxruntime-gpu")
    done = sublink("link", "--kb", small_kb, "--text", "Lithium caused tremor.", PYTHONPATH=path)
    assert "X:2" in done.stdout
    assert "running on the CPU: onnxruntime 1.0 and onnxruntime-gpu 1.0 are installed" in done.stderr


def test_check_fails_on_two_builds_of_faiss(sublink, tmp_path):
    done = sublink("check", PYTHONPATH=with_builds(tmp_path, "faiss-cpu", "faiss-gpu"))
    assert done.returncode == 1
    assert "faiss-cpu 1.0 and faiss-gpu 1.0 are installed together" in done.stderr


def test_check_says_when_it_checked_no_gpu(sublink, small_kb):
    done = sublink("check", "--kb", small_kb, "--limit", 3)
    assert done.returncode == 0, done.stderr
    assert "documents/s" in done.stdout and "No GPU was checked" in done.stdout


@pytest.mark.filterwarnings("ignore")
def test_a_cuda_session_never_falls_back_to_the_cpu():
    if choose_device("auto") == "cuda":
        pytest.skip("needs a machine without a GPU")
    with pytest.raises(SublinkError, match="nvidia-smi"):
        open_session(load_graph(Bundle(), "encoder", "fp16"))


def test_a_mistyped_device_is_refused():
    with pytest.raises(SublinkError, match='Did you mean "cuda"'):
        Linker(device="cdua")


def test_the_digest_differs_by_precision(small_kb):
    class Half(Linker):
        def _open_backend(self, *_, **__):
            return OnnxBackend(self._bundle, precision="fp16")

    assert (
        Half(kb=small_kb, device="cpu").link("").linker != Linker(kb=small_kb, device="cpu").link("").linker
    )


def test_check_passes_at_99_percent_and_no_lower(capsys):
    def run(changed):
        link = Mention(0, 1, "a", "Disease", 0, "X:1", "a", 1.0, "name")
        other = msgspec.structs.replace(link, concept="X:2")
        return [Result("same id", "a", (), {}, "", [other if n < changed else link]) for n in range(100)]

    judge(run(0), run(1))
    assert "99.00%" in capsys.readouterr().out
    with pytest.raises(SublinkError, match="under 99%"):
        judge(run(0), run(2))
    with pytest.raises(SublinkError, match="nothing was linked"):
        judge([], [])
