import json
import tempfile
import time

import numpy as np
import pytest

from sublink import ServerError
from sublink.serving.configs import SOURCE
from sublink_kb.errors import UsageError

GOOD = b"Lithium caused tremor."


def found(future):
    from sublink.backends.triton.messages import to_reply

    return [m["text"] for m in json.loads(to_reply(future.result()).output.item())["mentions"]]


def counts(server, model):
    """Requests and executions. Statistics lag the responses."""
    time.sleep(0.5)
    stats = server.http(f"models/{model}/stats")[1]["model_stats"][0]
    return np.array([stats["inference_stats"]["success"]["count"], stats["execution_count"]])


def test_plain_http_links_with_a_named_subset(server):
    request = {"text": "β-carotene and lithium caused tremor.", "options": '{"subset": "two", "id": "a1"}'}
    status, body = server.http("models/link/generate", request)
    record = json.loads(body["result"])
    assert (status, record["id"], record["text"]) == (200, "a1", request["text"])
    assert [(m["start"], m["concept"]) for m in record["mentions"]] == [(30, "MESH:D014202")]


def test_the_ensembles_answer_plain_http(server):
    text = {"name": "text", "datatype": "BYTES", "shape": [2], "data": ["", "Lithium caused tremor."]}
    (spans,) = server.http("models/tagger/infer", {"inputs": [text]})[1]["outputs"][0]["data"]
    assert [1, 15, 21, "Disease"] in [span[:4] for span in json.loads(spans)]
    (output,) = server.http("models/encoder/infer", {"inputs": [text]})[1]["outputs"]
    assert np.linalg.norm(np.reshape(output["data"], output["shape"]), axis=1) == pytest.approx(
        [1, 1], abs=1e-3
    )


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (b"caf\xe9 secret", b"{}", "not UTF-8 at byte 3"),
        (b"secret " * 5000, b"{}", "over 30,000 characters"),
        (b"secret", b"type:Disease", "options cannot be read"),
        (b"secret", b'{"subset": "\xff"}', "options cannot be read"),
        (b"secret", b'{"mode": ' + b"[" * 100_000, "options cannot be read"),
        (b"secret", b'{"subsets": "two"}', 'Did you mean "subset"'),
        (b"secret", b'{"subset": "tow"}', "Named subsets: two"),
        (b"secret", b'{"subset": "type:Desease"}', 'Did you mean "Disease"'),
        (b"secret", b'{"subset": {"kind": "file"}}', 'option "subset" is wrong'),
        (b"secret", b'{"mode": "prunes"}', 'Did you mean "prune"'),
        (b"secret", b'{"passages": [{"start": 0, "end": 9, "section": "a"}]}', "outside the text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_fails_alone_with_its_cause(ask, text, options, cause):
    pairs = [(GOOD, b"{}")] * 4 + [(text, options), (GOOD, b"")]
    futures = [ask("link", text=[[t]], options=[[o]]) for t, o in pairs]
    error = futures.pop(4).exception()
    assert error.code().name == "INVALID_ARGUMENT"
    assert cause in error.details()
    assert "secret" not in error.details()
    assert list(map(found, futures)) == [["Lithium", "tremor"]] * 5


@pytest.mark.parametrize(
    ("model", "inputs", "cause"),
    [
        ("tagger", {"text": [b"caf\xe9"]}, "not UTF-8"),
        ("tagger", {"text": [b"a b " * 5000]}, "too long"),
        ("tagger", {"text": [GOOD], "sentence_counts": np.array([2], np.int32)}, "add up"),
        ("tagger", {"text": []}, "no element"),
        ("encoder", {"text": [b"aspirin"] * 500}, "too long"),
    ],
)
def test_an_ensemble_refuses_bad_input_and_goes_on(ask, model, inputs, cause):
    bad, good = ask(model, **inputs), ask(model, text=[GOOD])
    assert (bad.exception().code().name, good.exception()) == ("INVALID_ARGUMENT", None)
    assert cause in bad.exception().details()


def test_a_request_cannot_make_the_server_read_a_file(client, server, files):
    for subset in (f"@{files / 'ids.txt'}", f"type:Disease and not file:{files / 'ids.txt'}"):
        with pytest.raises(UsageError, match="files cannot be read"):
            client.link("Lithium caused tremor.", subset=subset)
    with pytest.raises(UsageError, match='option "overrides" is wrong'):
        client.link("Patients received zorvatinib.", overrides=files / "overrides.csv")
    for name in ("kb", "models"):
        options = json.dumps({name: str(files / "kb.csv")})
        status, body = server.http("models/link/generate", {"text": "a", "options": options})
        assert (status, f'no option "{name}"' in body["error"]) == (400, True)


def test_a_request_cannot_make_the_server_map_a_file_of_shared_memory(server):
    from tritonclient.grpc import InferenceServerClient, InferenceServerException

    with tempfile.NamedTemporaryFile(dir="/dev/shm", buffering=0) as file:
        region = {"key": file.name.removeprefix("/dev/shm"), "byte_size": file.write(GOOD), "offset": 0}
        assert server.http("systemsharedmemory/region/r/register", region)[0] == 403
        with (
            InferenceServerClient(server.grpc) as bare,
            pytest.raises(InferenceServerException, match="restricted"),
        ):
            bare.register_system_shared_memory("r", **region)


def test_an_option_beside_the_text_is_refused_and_not_passed_over(server):
    status, body = server.http("models/link/generate", {"text": "Lithium", "subset": "type:Disease"})
    assert (status, '"subset" belongs in "options"' in body["error"]) == (400, True)


@pytest.mark.parametrize("paradigm", ["ned-ner", "generative"])
def test_a_paradigm_that_is_not_loaded_is_refused_with_the_flag_that_loads_it(client, remote, paradigm):
    with pytest.raises(UsageError, match=f"Start it with --roles {paradigm}"):
        client.link("", paradigm=paradigm)
    with pytest.raises(ServerError, match=r'no model "reader".*--roles'):
        remote._backend._connection.infer("reader", {"text": np.array([b"[]"], object)})


def test_a_refused_text_costs_none_of_the_results_before_it(client):
    results = client.link_many(["Lithium caused tremor.", "", "x" * 40_000])
    assert [next(results).id, next(results).id] == ["0", "1"]
    with pytest.raises(UsageError, match=r'document "2".*over 30,000 characters'):
        next(results)


def test_texts_of_different_lengths_share_executions(ask, server):
    before, sentence = (
        counts(server, "tagger_model"),
        b"Lithium caused a coarse tremor in two of the patients.",
    )
    futures = [ask("tagger", text=[sentence] * (4, 13)[number % 2]) for number in range(24)]
    assert [future.exception() for future in futures] == [None] * 24
    requests, executions = counts(server, "tagger_model") - before
    assert requests == 24
    assert executions < requests


def test_overload_is_refused_as_retryable_while_the_work_goes_on(ask, client, texts):
    order, futures = [], [ask("link", text=[[texts[3].encode()]]) for _ in range(150)]
    for future in futures:
        future.add_done_callback(lambda done: order.append(done.code().name))
    assert client.link("Lithium caused tremor.").mentions  # it retries
    assert {future.code().name for future in futures} == {"OK", "UNAVAILABLE"}
    assert order[-1] == "OK"  # no refusal waited for the queue
    assert len({tuple(found(future)) for future in futures if not future.exception()}) == 1


def test_metrics_count_each_stage(client, server):
    client.link("Lithiumm caused tremmor.")
    before = server.metrics()
    mentions = len(client.link("Lithium caused tremor.").mentions)
    time.sleep(0.5)
    grown = {name: value - before.get(name, 0) for name, value in server.metrics().items()}
    totals = [grown[f"sublink_{name}_total"] for name in ("documents", "characters", "mentions")]
    assert totals == [1, 22, mentions]
    assert all(
        grown[f'sublink_stage_seconds_total{{stage="{s}"}}'] > 0 for s in ("options", "tagger", "linking")
    )
    assert grown['nv_inference_queue_duration_us{model="link",version="1"}'] > 0


def test_mixed_load_is_all_answered_rightly(server, linker, texts):
    from benchmarks.serving_soak import BAD, good_case, load

    good = [good_case("good", linker, text, "type:Disease") for text in texts]
    outcomes = load(server.grpc, good, [good_case("empty", linker, "", None), *BAD], seconds=3, callers=8)
    assert outcomes["good", True] >= 16
    assert all(right for _, right in outcomes)


@pytest.mark.parametrize(("model", "flags"), [("link", ()), ("tagger", ("--shape=text:1",))])
def test_perf_analyzer_runs_on_the_shipped_input(server, model, flags):
    from benchmarks.serving_server import perf_analyzer

    data = SOURCE / "perf_analyzer_input.json"
    (row,) = perf_analyzer(server.grpc, model, data, "--concurrency-range=2", "--request-count=16", *flags)
    assert float(row["Inferences/Second"]) > 0
    assert 0 < float(row["p50 latency"]) <= float(row["p99 latency"])
