import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink import Linker, SublinkError
from sublink.backends.onnx import OnnxBackend
from sublink.document import Document


def links(result):
    return [(m.text, m.name) for m in result.mentions]


def test_the_reader_takes_the_longer_of_two_names_and_leaves_the_rats(tiny):
    result = tiny.link("Rats given valproic acid had acute renal failure.")
    assert [(m.text, m.concept, m.type, m.via) for m in result.mentions] == [
        ("valproic acid", "X:3", "Chemical", "name"),
        ("acute renal failure", "X:7", "Disease", "name"),
    ]


def test_the_retriever_finds_a_concept_that_no_name_spells(tiny):
    text = "lithium caused shaking in rats."
    (retrieved,) = tiny._plan({}).paradigm.retrieve(Document("", text), tiny._view, 2)
    assert {tiny._kb.name(row) for row in retrieved.dense} == {"lithium", "tremor"}
    assert [(m.text, m.name, m.via) for m in tiny.link(text).mentions][1] == ("shaking", "tremor", "similar")


def test_it_never_asks_the_tagger(tiny, monkeypatch):
    monkeypatch.delattr(OnnxBackend, "tag")
    assert links(tiny.link("We saw gout after aspirin.")) == [("gout", "gout"), ("aspirin", "aspirin")]


@pytest.mark.parametrize("mode", ["direct", "threshold", "prune"])
def test_a_drug_is_not_forced_onto_a_disease(tiny, mode):
    result = tiny.link("lithium caused tremor in rats.", subset="type:Disease", mode=mode)
    assert links(result) == [("tremor", "tremor")]


def test_retrieval_looks_inside_the_subset(tiny):
    plan = tiny._plan({"subset": "ids:X:5,X:9", "mode": "threshold"})
    document = Document("", "aspirin caused asthma in rats.")
    (retrieved,) = plan.paradigm.retrieve(document, plan.mode.view(tiny._view), 100)
    assert {tiny._kb.ids[row] for row in retrieved.joined} == {"X:5", "X:9"}


def test_an_abbreviation_is_read_as_its_long_form_in_its_own_document_only(tiny):
    use = "Rats given VA had gout."
    defined, alone = tiny.link_many([f"We saw asthma after valproic acid (VA). {use}", use])
    assert [(m.text, m.name, m.via, m.sentence) for m in defined.mentions][-2] == (
        "VA",
        "valproic acid",
        "abbreviation",
        1,
    )
    assert ("VA", "valproic acid") not in links(alone)


def test_a_text_gives_the_same_alone_and_in_a_batch(tiny):
    texts = ["We saw gout after heparin.", "", " ", "aspirin caused shaking in rats. " * 30, "\u200c"]
    assert [r.mentions for r in tiny.link_many(texts)] == [tiny.link(text).mentions for text in texts]


@settings(max_examples=40, deadline=None)
@given(
    st.lists(
        st.sampled_from(["gout", "renal failure", " ", ". ", "(RF)", "RF", "\r\n", "7," * 99]) | st.text()
    ),
    st.sets(st.sampled_from([f"X:{n}" for n in range(10)]), min_size=1),
)
def test_links_lie_in_the_subset_and_in_the_text_and_do_not_overlap(tiny, parts, subset):
    result = tiny.link("".join(parts), subset=sorted(subset), mode="direct")
    end = 0
    for mention in result.mentions:
        assert mention.concept in subset
        assert end <= mention.start < mention.end <= len(result.text)
        assert 0 < mention.score <= 1
        end = mention.end


def test_a_retriever_is_refused_beside_another_name_encoder(world, new_encoder, tmp_path):
    other = "--encoder", new_encoder(layers=2), "--pooling", "mean"
    world.run("export", "-o", tmp_path / "b", "--models", world.bundle, *other)
    with pytest.raises(SublinkError, match="made for another name encoder"):
        Linker(kb=world.kb, models=tmp_path / "b", paradigm="ned-ner")
    with pytest.raises(SublinkError, match="was trained for the name encoder"):
        world.run("export", "-o", tmp_path / "c", "--models", tmp_path / "b", "--retriever", world.retriever)


def test_the_default_paradigm_loads_neither_model(world):
    linker = Linker(kb=world.kb, models=world.bundle)
    (world.bundle / "reader.onnx").rename(aside := world.folder / "aside")
    try:
        linker.link("Lithium caused tremor.")
        with pytest.raises(SublinkError, match=r"reader\.onnx is damaged"):
            linker.link("Lithium caused tremor.", paradigm="ned-ner")
    finally:
        aside.rename(world.bundle / "reader.onnx")
