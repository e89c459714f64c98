import os

import numpy as np
import pytest

from sublink import Client, Linker
from sublink.backends.generation import generate, open_generator
from sublink.backends.onnx import cpu_graph
from sublink.backends.prompts import Prompt
from sublink.bundle import Bundle
from sublink.graphs.tensorrt import decoder_profiles
from sublink.serving.installation import obstacle
from sublink.topics.indexer import Indexer
from sublink_kb.errors import UsageError

TEXTS = [
    "valproic acid caused tremor in rats.",
    "",
    "We saw hepatic after aspirin (AS). AS caused gout. " * 20,
]
OPTIONS = {"paradigm": "generative", "subset": "type:Disease", "threshold": "none", "spot": False}


def serving(bundle, kb):
    pytest.importorskip("tritonclient.grpc", reason="needs the triton extra")
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(reason)
    from benchmarks.serving_server import Served

    flags = "--device=cpu", "--threads=1", "--roles=generative"
    return Served(*flags, f"--models={bundle}", f"--kb={kb}")


@pytest.fixture(scope="module")
def server(bundle, kb):
    with serving(bundle, kb) as served:
        yield served


def test_triton_gives_the_same_links_as_this_process(server, bundle, kb):
    expected = list(Linker(models=bundle, kb=kb, device="cpu").link_many(TEXTS, **OPTIONS))
    assert [(m.text, m.concept) for m in expected[0].mentions] == [("tremor", "X:5")]
    assert list(Linker(models=bundle, kb=kb, server=server.grpc).link_many(TEXTS, **OPTIONS)) == expected
    with Client(server.grpc) as client:
        assert list(client.link_many(TEXTS, **OPTIONS)) == expected


@pytest.mark.parametrize("style", ["t5", "gpt"])
def test_triton_gives_a_text_to_text_models_links_and_topics(answerers, kb, style):
    settings = {"models": answerers(style) / "bundle", "kb": kb, "paradigm": "generative"}
    local = Linker(**settings, device="cpu")
    links, topics = list(local.link_many(TEXTS, **OPTIONS)), list(Indexer(local).index_many(TEXTS))
    assert [(m.text, m.concept) for m in links[0].mentions] == [("tremor", "X:5")]
    assert [topic.concept for topic in topics[0].topics] == ["X:3"]
    with serving(settings["models"], kb) as server, Client(server.grpc) as client:
        remote = Linker(**settings, server=server.grpc)
        assert list(remote.link_many(TEXTS, **OPTIONS)) == list(client.link_many(TEXTS, **OPTIONS)) == links
        assert list(Indexer(remote).index_many(TEXTS)) == topics


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [(b'["a"]', "not a JSON list"), (b'[["a", "", [[0, 1, [' + b'"a",' * 64 + b'"a"]]]]]', "over 64 names")],
)
def test_the_server_says_what_is_wrong_with_a_prompt(server, prompts, cause):
    from sublink.backends.triton.connection import Connection

    with pytest.raises(UsageError, match=cause):
        Connection(server.grpc, {}).infer("generator", {"prompts": np.array([prompts], object)})


def test_every_step_of_a_search_is_within_the_tensorrt_profile(bundle):
    steps = []

    def recording(graph):
        run = cpu_graph(graph)
        return lambda inputs: steps.append(inputs) or run(inputs)

    model = open_generator(Bundle(bundle), "fp16", recording)
    assert generate(model, [Prompt("gout.")] * 100 + [Prompt("we saw gout after heparin " * 60)])
    profiles = decoder_profiles(Bundle(bundle).model("generator").dimension)
    for step in (step for step in steps if "past" in step):
        for name, array in step.items():
            least, _, most = np.array(profiles[name])
            assert ((least <= array.shape) & (array.shape <= most)).all(), name
