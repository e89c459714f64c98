import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublink import Linker
from sublink.backends.cuda import BoundGraph, CudaBackend, CudaRunner
from sublink.backends.devices import choose_device
from sublink.backends.ensemble import align
from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle

TEXTS = [
    ["Lithium caused acute renal failure.", "", "Carriers of BRCA1 were given heparin (5 mg/kg)."],
    [],
    ["\u200c", "İzmir's cafe\u0301 served aspi\u00adrin 💊 and 華法林."],
    ["the patient was seen again " * 40 + "and given heparin"],
]


def spans(bundle, *sentences):
    (found,) = OnnxBackend(Bundle(bundle)).tag([sentences])
    return {(sentences[s.sentence][s.start : s.end], s.type): round(s.probability, 3) for s in found}


def test_a_span_gets_the_weighted_mean_of_its_probabilities(lookup, combine):
    first = lookup({"aspirin": {"B-Drug": 0.9}, "salt": {"B-Drug": 0.4}})
    second = lookup({"aspirin": {"B-Drug": 0.5}}, width=32, labels=["I-Drug"])
    assert spans(combine(f"{first}=3", second), "No drug.", "Take aspirin with salt.") == {
        ("aspirin", "Drug"): 0.8,
        ("salt", "Drug"): 0.3,
    }


def test_a_member_has_no_say_on_a_type_that_it_does_not_know(lookup, combine):
    both = lookup({"aspirin": {"B-Drug": 0.9}, "gout": {"B-Disease": 0.6}})
    drugs = lookup({"aspirin": {"B-Drug": 0.5}})
    assert spans(combine(drugs, both), "aspirin for gout") == {
        ("aspirin", "Drug"): 0.7,
        ("gout", "Disease"): 0.6,
    }


def test_a_word_that_another_tokenizer_cuts_votes_for_all_of_its_pieces(lookup, combine):
    whole = lookup({"5-HT": {"B-Drug": 1}}, pattern=r"\S+")
    pieces = lookup({"5": {"B-Drug": 0.6}, "-": {"I-Drug": 1}, "HT": {"I-Drug": 1}})
    assert spans(combine(whole, pieces), "Serum 5-HT fell")["5-HT", "Drug"] == 0.8


def test_a_span_may_end_inside_another_members_word(lookup, combine):
    coarse = lookup({"other": {"B-Drug": 1}}, pattern=r"\S+")
    fine = lookup({"aspirin": {"B-Drug": 1}})
    assert spans(combine(coarse, f"{fine}=3"), "(aspirin), daily") == {("aspirin", "Drug"): 0.75}


def test_a_space_that_one_tokenizer_counts_to_the_word_is_in_no_span(lookup, combine):
    spaced = lookup({" aspirin": {"B-Drug": 1}}, pattern=r" ?\w+")
    plain = lookup({"aspirin": {"B-Drug": 0.5}})
    assert spans(combine(spaced, plain), "Take aspirin") == {("aspirin", "Drug"): 0.75}


def words_of(edges):
    """Words from the sorted places at which they start and end, in sentences of 10 characters."""
    by_sentence = [sorted(edge % 10 for edge in edges if edge // 10 == n) for n in range(3)]
    found = [
        (0, n, a, b) for n, own in enumerate(by_sentence) for a, b in zip(own[::2], own[1::2], strict=False)
    ]
    return np.array([word for word in found if word[2] < word[3]], np.int32).reshape(-1, 4)


@given(st.lists(st.lists(st.integers(0, 29), max_size=24).map(words_of), min_size=1, max_size=3))
def test_units_hold_just_the_characters_that_every_member_reads(members):
    def characters(words):
        return [(n, at) for _, n, start, end in words.tolist() for at in range(start, end)]

    units, holders = align(members)
    assert characters(units) == sorted(set.intersection(*(set(characters(words)) for words in members)))
    for words, held in zip(members, holders, strict=True):
        for unit, word in zip(units, words[held], strict=True):
            assert set(characters(unit[None])) <= set(characters(word[None]))


@pytest.mark.filterwarnings("ignore:tagger1 has no weight")
def test_a_member_of_next_to_no_weight_leaves_the_others_spans(lookup, combine):
    faint = combine(f"{lookup({'x': {'B-Chemical': 1}})}=1e-9", "starter")
    alone = spans(None, *TEXTS[0])
    assert ("acute renal failure", "Disease") in alone
    assert spans(faint, *TEXTS[0]) == alone


def test_no_document_affects_another(mixed):
    backend = OnnxBackend(Bundle(mixed))
    together = backend.tag(TEXTS)
    assert together == [backend.tag([document])[0] for document in TEXTS]
    assert together[1] == []
    assert TEXTS[3][0][together[3][-1].start : together[3][-1].end] == "heparin"


def test_the_linker_finds_what_either_member_knows(mixed, kb):
    found = (
        Linker(models=mixed, kb=kb).link("Lithium and renal failure in BRCA1 carriers.", spot=False).mentions
    )
    assert [(m.concept, m.type) for m in found] == [("X:1", "Chemical"), ("X:5", "Disease"), ("X:4", "Gene")]


class BoundOnCpu(CudaRunner):
    def _open(self, graph):
        self._graph = BoundGraph(graph, self.model.width, "cpu")


@pytest.mark.parametrize("runner", [BoundOnCpu, pytest.param(CudaRunner, marks=pytest.mark.gpu)])
def test_the_cuda_backend_binds_each_member_at_its_own_width(mixed, runner, monkeypatch):
    if runner is CudaRunner and choose_device(None) != "cuda":
        pytest.skip("needs an NVIDIA GPU and onnxruntime-gpu")
    monkeypatch.setattr(CudaBackend, "runner", runner)
    monkeypatch.setattr("sublink.backends.cuda.TOKENS_PER_RUN", 128)
    half, full = (
        {span[:4]: span.probability for span in backend.tag(TEXTS)[0] if span.probability > 0.5}
        for backend in (CudaBackend(Bundle(mixed)), OnnxBackend(Bundle(mixed), precision="fp32"))
    )
    assert {kind for *_, kind in half} == {"Chemical", "Disease", "Gene"}
    assert half == pytest.approx(full, abs=0.01)
