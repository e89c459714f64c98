import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from sublink import Document, Linker, read
from sublink.document import titled

AWKWARD = [
    "",
    " ",
    None,
    "Rats \u200c given lithium",
    "İzmir cohort: asthma",
    "renal\r\nfailure after heparin\0",
    "half a character \ud83d and aspirin",
    "the patient was seen again " * 1000 + "and given warfarin",  # more rows than a request holds
    "a,b;" * 1000 + " heparin",  # few characters, yet too many rows
    Document("7", *titled("Tremor", "after lithium"), meta={"year": 2020, "tags": {"a set"}}),
]


@pytest.fixture(params=["remote", "client"])
def served(request):
    return request.getfixturevalue(request.param)


def concepts(result):
    return [mention.concept for mention in result.mentions]


def test_results_are_those_of_the_in_process_linker(served, linker, texts):
    results = list(served.link_many(texts + AWKWARD))
    assert results == list(linker.link_many(texts + AWKWARD))
    assert concepts(results[0]) == ["MESH:D008094", "MESH:D014202"]
    assert concepts(results[-3]) == ["MESH:D014859"]


def test_real_abstracts_link_the_same(served, linker, shared_data):
    documents = list(islice(read(shared_data / "bc5cdr/CDR_DevelopmentSet.PubTator.txt"), 25))
    assert list(served.link_many(documents)) == list(linker.link_many(documents))


@pytest.mark.parametrize(
    "options",
    [
        {"subset": "type:Disease"},
        {"subset": "type:Disease", "mode": "direct"},
        {"subset": ["warfarin", "D006493"]},
        {"subset": "ids:D007674,D009369", "broader": True},
        {"threshold": 0.9, "unlinked": True},
        {"threshold": "none", "paradigm": "ner-ned"},
        {"overrides": {"tremor": None, "centre": "D014859"}},
    ],
)
def test_every_option_holds_for_its_call_alone(served, linker, texts, options):
    chosen, plain = list(served.link_many(texts[:4], **options)), list(served.link_many(texts[:4]))
    assert chosen == list(linker.link_many(texts[:4], **options))
    assert plain == list(linker.link_many(texts[:4]))
    assert chosen != plain


def test_threads_share_a_client_and_keep_their_own_subsets(served):
    subsets = ["type:Disease", "type:Chemical"] * 8
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda subset: served.link("Lithium caused tremor.", subset=subset), subsets)
    assert list(map(concepts, results)) == [["MESH:D014202"], ["MESH:D008094"]] * 8


def test_tasks_share_a_client_in_one_event_loop_after_another(served, linker, texts):
    async def link_all():
        return await asyncio.gather(*map(served.alink, texts[:4]))

    assert asyncio.run(link_all()) == asyncio.run(link_all()) == [linker.link(text) for text in texts[:4]]


def test_an_asynchronous_stream_comes_back_in_order(client, linker, texts):
    stream = [texts[3], *texts[:3] * 8, None]

    async def source():
        for text in stream:
            yield text

    async def collect():
        return [result async for result in client.alink_many(source(), subset="type:Disease")]

    assert asyncio.run(collect()) == list(linker.link_many(stream, subset="type:Disease"))


def test_the_command_line_takes_its_server_from_a_variable(server):
    before = server.http("models/tagger/stats")[1]["model_stats"][0]["inference_count"]
    command = [
        sys.executable,
        "-m",
        "sublink",
        "link",
        "--text=Lithium caused tremor.",
        "--subset=type:Disease",
    ]
    done = subprocess.run(command, env={**os.environ, "SUBLINK_SERVER": server.grpc}, capture_output=True)
    assert [m["concept"] for m in json.loads(done.stdout)["mentions"]] == ["MESH:D014202"]
    assert server.http("models/tagger/stats")[1]["model_stats"][0]["inference_count"] > before


def test_a_kb_is_embedded_through_the_server_as_it_would_be_here(server, linker, tmp_path, monkeypatch):
    names = [f"compound {number} of series {number % 7}" for number in range(700)]
    (tmp_path / "kb.csv").write_text("id,name\n" + "".join(f"X:{n},{name}\n" for n, name in enumerate(names)))
    monkeypatch.setenv("SUBLINK_CACHE", str(tmp_path / "cache"))
    backend = Linker(kb=tmp_path / "kb.csv", server=server.grpc)._backend
    assert not (tmp_path / "cache" / "graphs").exists()
    for packed, some in ((True, names), (False, names[:150]), (False, ["long " * 9000])):
        assert np.array_equal(backend.embed(some, packed=packed), linker._backend.embed(some, packed=packed))


def test_the_thin_client_needs_no_kb_and_no_runtime(server, tmp_path):
    script = (
        "import sys, sublink; result = sublink.Client(sys.argv[1]).link('Lithium caused tremor.');"
        "print(result.mentions[1].name, {'faiss', 'onnxruntime'} & set(sys.modules))"
    )
    environment = {**os.environ, "SUBLINK_CACHE": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-c", script, server.grpc], env=environment, capture_output=True)
    assert done.stdout == b"Tremor set()\n"
    assert not (tmp_path / "cache").exists()
