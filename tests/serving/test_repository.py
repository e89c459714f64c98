"""What can be checked with no server, and so for GPU targets too."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from sublink import Client, SublinkError
from sublink.backends.rows import INPUTS
from sublink.backends.triton import settings
from sublink.bundle import Bundle
from sublink.paradigms import PARADIGMS
from sublink.serving import configs
from sublink.serving.installation import Triton, obstacle
from sublink.serving.repository import Repository
from sublink_kb.errors import UsageError


def parsed(text):
    from google.protobuf import text_format

    schema = pytest.importorskip("tritonclient.grpc.model_config_pb2")
    return text_format.Parse(text, schema.ModelConfig())


@pytest.mark.parametrize(
    ("target", "backend", "kind"),
    [
        ("cpu", "onnxruntime", "KIND_CPU"),
        ("cuda", "onnxruntime", "KIND_GPU"),
        ("tensorrt", "tensorrt", "KIND_GPU"),
    ],
)
def test_every_graph_has_a_native_backend_a_bounded_queue_and_a_warm_up(target, backend, kind):
    for role in ("tagger", "encoder"):
        values = {
            **configs.common_values(target, 4, 32),
            **configs.role_values(role, Bundle().model(role), target),
        }
        models = {f.name: parsed(configs.render(f / "config.pbtxt", values)) for f in configs.models_of(role)}
        graph = models[f"{role}_model"]
        (group,) = graph.instance_group
        assert (graph.backend, group.Kind.Name(group.kind)) == (backend, kind)
        assert graph.dynamic_batching.default_queue_policy.max_queue_size == 32
        assert set(graph.model_warmup[0].inputs) == {tensor.name for tensor in graph.input} == set(INPUTS)
        assert int(models[f"{role}_tokenise"].parameters["max_rows"].string_value) == graph.max_batch_size


def test_a_cuda_repository_holds_fp16_graphs_that_fit_their_configs(files, tmp_path):
    import onnxruntime

    Repository({"kb": files / "kb.csv", "device": "cpu"}, "cuda").fill(tmp_path)
    for name in ("tagger_model", "encoder_model"):
        (path,) = (tmp_path / name).glob("*/model.onnx")
        assert onnx.TensorProto.FLOAT16 in {
            weights.data_type for weights in onnx.load(path).graph.initializer
        }
        config = parsed((tmp_path / name / "config.pbtxt").read_text())
        warm_up = {name: np.zeros((1, config.input[0].dims[0]), np.int32) for name in INPUTS}
        warm_up["segment_ids"] = np.fromfile(tmp_path / name / "warmup" / "ones", np.int32)[None]
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        (output,) = session.run([config.output[0].name], warm_up)
        assert (output.dtype, list(output.shape[1:])) == (np.float32, list(config.output[0].dims))
        assert np.isfinite(output).all()


@pytest.mark.parametrize(("roles", "encoders"), [(None, 3), ("encoder", 9)])
def test_only_busy_roles_get_an_instance_for_each_core(files, tmp_path, roles, encoders):
    Repository({"kb": files / "kb.csv", "device": "cpu", "threads": 8}, roles=roles).fill(tmp_path)
    graphs = (parsed(path.read_text()) for path in tmp_path.glob("*_model/config.pbtxt"))
    counts = {graph.name: graph.instance_group[0].count for graph in graphs}
    assert counts == {"tagger_model": 9, "encoder_model": encoders}


def test_every_paradigm_has_roles_to_serve():
    assert configs.PARADIGM_ROLES.keys() == PARADIGMS.keys()


@pytest.mark.skipif(bool(obstacle()), reason=str(obstacle()))
def test_the_server_is_given_no_library_but_libpython(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", "/usr/local/cuda/compat/lib")
    first, added = Triton(Path("tritonserver")).environment(tmp_path)["LD_LIBRARY_PATH"].split(":")
    assert first == "/usr/local/cuda/compat/lib"
    assert all(path.name.startswith("libpython") for path in Path(added).glob("*.so*"))


def test_a_flag_that_a_repository_would_pass_over_is_refused(tmp_path):
    (tmp_path / "link" / "1").mkdir(parents=True)
    (tmp_path / "link" / "1" / "settings.json").touch()
    command = [sys.executable, "-m", "sublink", "serve", f"--repository={tmp_path}", "--no-spot", "--prepare"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "--spot would do nothing" in done.stderr) == (2, True)


def test_export_spares_a_folder_that_is_not_a_repository(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(UsageError, match="something other than an exported repository"):
        Repository().export(tmp_path)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("named", "cause"),
    [(["type:Disease"], "NAME=EXPR"), (["a=ids:X:1", "a=ids:X:2"], "two subsets"), (["a=type:Gene"], "Gene")],
)
def test_a_wrong_named_subset_is_refused_before_the_server_starts(files, tmp_path, named, cause):
    with pytest.raises(UsageError, match=cause):
        Repository({"kb": files / "kb.csv"}, named_subsets=named).fill(tmp_path)


def test_the_wheel_carries_the_configs(tmp_path):
    pytest.importorskip("hatchling")
    root = Path(__file__).parents[2]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    sources = [path for pattern in ("*.pbtxt", "model.py") for path in configs.SOURCE.rglob(pattern)]
    assert len(sources) > 15
    assert {f"sublink/serving/{path.relative_to(root).as_posix()}" for path in sources} <= packed


def test_addresses_are_read_as_people_write_them():
    assert settings.addresses(["gpu-1, gpu-2:9000", "grpcs://[::1]:443/"]) == [
        ("gpu-1:8001", False),
        ("gpu-2:9000", False),
        ("[::1]:443", True),
    ]


def test_headers_come_from_a_variable_one_a_line(monkeypatch):
    monkeypatch.setenv("SUBLINK_HEADERS", "Authorization: Bearer a:b\nx-team:nlp\n")
    assert settings.metadata({}) == (("authorization", "Bearer a:b"), ("x-team", "nlp"))


@pytest.mark.parametrize(
    ("server", "access", "cause"),
    [
        ("http://127.0.0.1:8000", {}, "no gRPC address"),
        ("127.0.0.1:99999", {}, "no gRPC address"),
        ("", {}, "no gRPC address"),
        ("127.0.0.1", {"timeout": 0}, "seconds above 0"),
        ("127.0.0.1", {"headers": ["Bearer sesame"]}, "header 1 is not"),
        ("127.0.0.1", {"tls_cert": __file__}, "go together"),
        ("127.0.0.1", {"tls_ca": Path(__file__).with_name("conftest.py")}, "not in PEM format"),
    ],
)
def test_wrong_ways_to_reach_a_server_are_refused_before_any_call(server, access, cause):
    pytest.importorskip("tritonclient.grpc")
    with pytest.raises(SublinkError, match=cause) as caught:
        Client(server, **access)
    assert "sesame" not in str(caught.value)
