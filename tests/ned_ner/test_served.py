import json
import os

import numpy as np
import pytest

from sublink import Linker, SublinkError
from sublink.backends.triton.protocol import strings
from sublink.serving.installation import obstacle

TEXTS = [
    "We saw asthma after valproic acid (VA). Rats given VA had shaking.",
    "",
    "\u200c",
    "lithium caused acute renal failure in rats. " * 400,  # one sentence, and too long for the ensembles
    "aspirin caused gout in rats.",
]
OPTIONS = {"paradigm": "ned-ner", "spot": False, "mode": "threshold", "threshold": 0.3}


@pytest.fixture(scope="module")
def server(world):
    pytest.importorskip("tritonclient", reason="needs the triton extra")
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(reason)
    from benchmarks.serving_server import Served

    flags = "--device=cpu", "--threads=1", "--paradigm=ned-ner"
    with Served(*flags, f"--kb={world.kb}", f"--models={world.bundle}") as served:
        yield served


@pytest.fixture(scope="module")
def remote(server, world):
    return Linker(server=server.grpc, kb=world.kb, models=world.bundle, timeout=300)


@pytest.mark.parametrize("subset", [None, "type:Disease"])
def test_triton_gives_what_the_process_gives(server, remote, tiny, subset):
    from sublink import Client

    expected = list(tiny.link_many(TEXTS, subset=subset, mode="threshold"))
    assert len(expected[3].mentions) > 300
    assert list(remote.link_many(TEXTS, subset=subset, **OPTIONS)) == expected
    with Client(server.grpc, timeout=300) as client:
        assert list(client.link_many(TEXTS, subset=subset, **OPTIONS)) == expected


def test_the_readers_ensemble_takes_json_and_refuses_anything_else(remote):
    question = ["aspirin caused gout in rats.", ["aspirin", "gout"]]
    (found,) = remote._backend._ask("reader", text=strings([json.dumps([question])]))
    assert [answer[:4] for answer in json.loads(found) if answer[4] > 0.3] == [[0, 0, 0, 7], [0, 1, 15, 19]]
    with pytest.raises(SublinkError, match="text 1 is not a JSON list of"):
        remote._backend._ask("reader", text=np.array([b"[]", b"gout"], object))
