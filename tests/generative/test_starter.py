"""The starter's own generator. SUBLINK_TEST_MODELS names a bundle to try in its place."""

import os

import pytest

from sublink import Linker
from sublink.bundle import Bundle


@pytest.fixture(scope="module")
def generative():
    models = os.environ.get("SUBLINK_TEST_MODELS")
    if "generator" not in Bundle(models).manifest.models:
        pytest.skip("this bundle has no generator")
    return Linker(models=models, paradigm="generative")


@pytest.mark.parametrize("mode", ["prune", "threshold"])
def test_a_drug_is_not_forced_onto_a_disease(generative, mode):
    result = generative.link("Indomethacin induced hypotension in rats.", subset="type:Disease", mode=mode)
    assert [(m.text, m.concept) for m in result.mentions] == [("hypotension", "MESH:D007022")]


def test_an_abbreviation_links_by_its_definition_in_another_sentence(generative):
    result = generative.link("Rats were given doxorubicin (DXR). Later, DXR caused seizures.")
    assert [(m.text, m.concept, m.via) for m in result.mentions] == [
        ("doxorubicin", "MESH:D004317", "name"),
        ("DXR", "MESH:D004317", "abbreviation"),
        ("DXR", "MESH:D004317", "abbreviation"),
        ("seizures", "MESH:D012640", "name"),
    ]


def test_a_mention_gets_a_name_that_is_spelled_otherwise(generative):
    result = generative.link("Both patients were hypotensive.")
    assert [(m.text, m.name) for m in result.mentions] == [("hypotensive", "Hypotension")]
