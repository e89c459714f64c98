import json
import os

import pytest

from sublink.serving.configs import SOURCE
from sublink.serving.installation import obstacle
from sublink_kb.errors import SublinkError


@pytest.fixture(scope="session")
def serve():
    """Starts a real server. Where none can be set up its tests are skipped, but never in CI."""
    reason = obstacle()
    if not reason:
        try:
            import sublink.backends.triton.connection  # noqa: F401
        except SublinkError as error:
            reason = str(error)
    if reason:
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(reason)
    from benchmarks.serving_server import Served

    return Served


@pytest.fixture(scope="session")
def texts():
    data = json.loads((SOURCE / "perf_analyzer_input.json").read_bytes())["data"]
    return [entry["text"][0] for entry in data]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "ids.txt").write_text("D014202\nD014859\n")  # tremor and warfarin
    (folder / "overrides.csv").write_text("text,concept\nzorvatinib,D014859\n")
    (folder / "kb.csv").write_text("id,name\nX:1,lithium\nX:2,tremor\nX:3,cisplatin\nX:4,kidney injury\n")
    return folder


@pytest.fixture(scope="module")
def small_linker(files):
    from sublink import Linker

    return Linker(kb=files / "kb.csv", device="cpu")


@pytest.fixture(scope="session")
def server(serve, files):
    """The starter with all of MeSH, which most tests share."""
    limits = ("--device=cpu", "--threads=2", "--queue=24", "--max-characters=30000")
    with serve(*limits, f"--named-subset=two=@{files / 'ids.txt'}") as served:
        yield served


@pytest.fixture(scope="session")
def client(server):
    from sublink import Client

    with Client(server.grpc) as opened:
        yield opened


@pytest.fixture(scope="session")
def remote(server):
    from sublink import Linker

    return Linker(server=server.grpc)


@pytest.fixture
def ask(server):
    """Send one bare gRPC request, with no retries, and get its future."""
    import grpc
    import numpy as np
    from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

    from sublink.backends.triton.messages import to_request

    def send(model, **inputs):
        arrays = {n: v if isinstance(v, np.ndarray) else np.array(v, object) for n, v in inputs.items()}
        return stub.ModelInfer.future(to_request(model, arrays), timeout=120)

    with grpc.insecure_channel(server.grpc) as channel:
        stub = GRPCInferenceServiceStub(channel)
        yield send
