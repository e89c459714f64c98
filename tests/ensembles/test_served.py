import json

import numpy as np
import pytest

from sublink import Client, Linker, SublinkError
from sublink.backends.onnx import OnnxBackend
from sublink.backends.triton.protocol import strings
from sublink.bundle import Bundle
from sublink.serving.repository import Repository
from tests.serving.conftest import ask, serve  # noqa: F401

TEXTS = [
    "In BRCA1 carriers, lithium led to tremor. Acute renal failure followed heparin (5 mg/kg).",
    "",
    "\u200c",
    "a,b;" * 1100 + " heparin",  # too many rows for the starter, but not for the other member
    "a b " * 2000 + "heparin",  # too many for both
    "the patient was seen again " * 500 + "and given lithium",  # known to be too long, and never sent whole
]


@pytest.fixture(scope="module")
def server(serve, mixed, kb, tmp_path_factory):  # noqa: F811
    """An exported repository, after a move."""
    folder = tmp_path_factory.mktemp("repository")
    Repository({"models": mixed, "kb": kb, "threads": 1, "device": "cpu"}).export(folder / "first")
    with serve(f"--repository={(folder / 'first').rename(folder / 'moved')}") as served:
        yield served


def test_both_clients_get_the_results_of_the_in_process_linker(server, mixed, kb):
    expected = list(Linker(models=mixed, kb=kb, device="cpu").link_many(TEXTS))
    assert {mention.type for mention in expected[0].mentions} >= {"Chemical", "Disease", "Gene"}
    remote = Linker(models=mixed, kb=kb, server=server.grpc)
    assert list(remote.link_many(TEXTS)) == expected
    assert [remote.link(text).mentions for text in TEXTS] == [result.mentions for result in expected]
    with Client(server.grpc) as client:
        assert list(client.link_many(TEXTS)) == expected


def test_one_request_runs_every_member_and_gives_the_same_probabilities(server, mixed):
    from sublink.backends.triton.connection import Connection

    steps = server.http("models/tagger/config")[1]["ensemble_scheduling"]["step"]
    names = [step["model_name"] for step in steps]
    assert names == [
        "tagger1_tokenise",
        "tagger1_model",
        "tagger2_tokenise",
        "tagger2_model",
        "tagger_decode",
    ]
    connection, documents = Connection(server.grpc, {}), [[TEXTS[0], "BRCA1"], [], ["heparin"]]
    text, counts = strings([TEXTS[0], "BRCA1", "heparin"]), np.array([2, 0, 1], np.int32)
    spans = connection.infer("tagger", {"text": text, "sentence_counts": counts}).output
    expected = OnnxBackend(Bundle(mixed)).tag(documents)
    assert [json.loads(found) for found in spans] == [list(map(list, found)) for found in expected]
    assert connection.infer("tagger", {"text": text[:2]}).output.tolist() == [spans[0]]
    with pytest.raises(SublinkError, match="must be counts that add up"):
        connection.infer("tagger", {"text": text, "sentence_counts": counts[:1]})
    connection.close()


def test_every_request_of_a_burst_is_answered_whatever_becomes_of_the_others(ask):  # noqa: F811
    """Were the members' steps to run side by side, Triton would hang at a refusal, and crash at a cancel."""
    texts = [TEXTS[0].encode(), b"\xff", TEXTS[3].encode(), TEXTS[0].encode()] * 10
    calls = [ask("tagger", text=[text]) for text in texts]
    for call in calls[3::4]:
        call.cancel()
    codes = [call.code().name for call in calls]
    assert (set(codes[::4]), set(codes[1::4] + codes[2::4])) == ({"OK"}, {"INVALID_ARGUMENT"})
    assert ask("tagger", text=[b"heparin"]).code().name == "OK"


def test_a_server_that_weights_the_same_members_otherwise_is_refused(server, combine, genes, kb):
    other = combine(genes, "starter")
    with pytest.raises(SublinkError, match=Bundle(other).model("tagger").id[:14]):
        Linker(models=other, kb=kb, server=server.grpc).link("Lithium caused tremor.")


def test_a_cuda_repository_has_each_members_graph_at_its_own_shape(mixed, kb, tmp_path):
    schema = pytest.importorskip("tritonclient.grpc.model_config_pb2")
    from google.protobuf import text_format

    Repository({"models": mixed, "kb": kb, "device": "cpu"}, "cuda").fill(tmp_path)
    paths = tmp_path.glob("tagger*/config.pbtxt")
    found = {path.parent.name: text_format.Parse(path.read_text(), schema.ModelConfig()) for path in paths}
    averaged = {tensor.name: list(tensor.dims) for tensor in found["tagger_decode"].input}
    starter = Bundle().model("tagger")
    for number, shape in enumerate([[16, 3], [starter.width, len(starter.labels)]], 1):
        graph = found[f"tagger{number}_model"]
        assert list(graph.output[0].dims) == averaged[f"probabilities{number}"][1:] == shape
        assert graph.instance_group[0].kind == schema.ModelInstanceGroup.KIND_GPU
