"""The starter's retriever and reader, or those of the bundle that SUBLINK_MODELS names, on all of MeSH."""

import os

import pytest

from sublink import Linker
from sublink.bundle import Bundle


@pytest.fixture(scope="module")
def starter():
    models = os.environ.get("SUBLINK_MODELS")
    if "reader" not in Bundle(models).manifest.models:
        pytest.skip("needs a bundle with a retriever and a reader")
    return Linker(models=models, paradigm="ned-ner")


def links(result):
    return [(m.text, m.concept) for m in result.mentions]


def test_it_links_names_and_abbreviations(starter):
    result = starter.link("Doxorubicin (DOX) caused acute renal failure in rats. DOX was stopped.")
    assert links(result) == [
        ("Doxorubicin", "MESH:D004317"),
        ("DOX", "MESH:D004317"),
        ("acute renal failure", "MESH:D058186"),
        ("DOX", "MESH:D004317"),
    ]


def test_the_retriever_finds_a_misspelled_drug(starter):
    (mention,) = starter.link("Patients were given indomethacine tablets or placebo.").mentions
    assert (mention.text, mention.concept, mention.via) == ("indomethacine", "MESH:D007213", "similar")


@pytest.mark.parametrize("mode", ["threshold", "prune"])
def test_a_drug_is_not_forced_onto_a_disease(starter, mode):
    result = starter.link("Lithium caused tremor.", subset="type:Disease", mode=mode)
    assert links(result) == [("tremor", "MESH:D014202")]


def test_an_unknown_drug_is_not_linked(starter):
    assert links(starter.link("Patients received zorvatinib.")) == []


def test_a_concept_without_a_type_gives_its_mention_the_type_concept(tmp_path):
    (kb := tmp_path / "kb.csv").write_text("id,name\nX:1,warfarin\nX:2,sleep apnea\nX:3,heparin\n")
    result = Linker(kb=kb, paradigm="ned-ner", spot=False).link("Warfarin caused sleep apnea.")
    assert [(m.concept, m.type) for m in result.mentions] == [("X:1", "Concept"), ("X:2", "Concept")]
