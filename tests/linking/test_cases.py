"""The starter, on faults that users of other linkers have reported."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink import Linker, SublinkError, to_rows
from sublink.bundle import Bundle
from sublink.graphs import load_graph

LITHIUM, TREMOR, DOXORUBICIN = "MESH:D008094", "MESH:D014202", "MESH:D004317"
TEXTS = [
    "Lithium caused tremor.",
    "We gave doxorubicin (DOX) to 40 rats. DOX caused cardiomyopathy, and a mild renal toxic reaction.",
    "Patients with type 2 diabetes took metformin or placebo. Nausea and diarrhoea were common. " * 9,
    "",
    "Seizures, ataxia and worsening liver trouble followed the overdose of valproate.",
]


def links(result):
    return [(mention.text, mention.concept) for mention in result.mentions]


def test_a_chemical_and_a_disease_are_linked(linker):
    first, second = linker.link("Indomethacin induced hypotension.").mentions
    assert (first.start, first.end, first.type, first.concept) == (0, 12, "Chemical", "MESH:D007213")
    assert (second.text, second.name, second.via, second.sentence) == (
        "hypotension",
        "Hypotension",
        "name",
        0,
    )
    assert 0.8 < first.score <= 1


@pytest.mark.parametrize(
    ("text", "mention", "concept"),
    [
        ("Rats \u200c given lithium", "lithium", LITHIUM),
        ("İzmir cohort: asthma", "asthma", "MESH:D001249"),
        ("😀 𝒜 asthma", "asthma", "MESH:D001249"),
        ("α-tocopherol", "α-tocopherol", "MESH:D024502"),
        ("β-carotene", "β-carotene", "MESH:D019207"),
        ("renal\r\nfailure after heparin", "heparin", "MESH:D006493"),
        ("[SEP] [PAD] \0 heparin", "heparin", "MESH:D006493"),
        ("word " * 2000 + "warfarin", "warfarin", "MESH:D014859"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mention_is_found_once_at_its_offsets_in_the_untouched_text(linker, text, mention, concept):
    result = linker.link(text)
    assert result.text == text
    found = [(m.start, m.end) for m in result.mentions if m.concept == concept]
    assert found == [(text.index(mention), text.index(mention) + len(mention))]


def test_a_name_is_found_across_a_line_break(linker):
    assert linker.link("renal\r\nfailure after heparin").mentions[0].text == "renal\r\nfailure"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text() | st.sampled_from([" aspirin ", " renal failure ", "(ASA)", ". ", "\ud800"])).map(
        "".join
    )
)
def test_offsets_hold_under_any_unicode(linker, text):
    result = linker.link(text, unlinked=True)
    assert len(result.text) == len(text)
    assert all(result.text[m.start : m.end] == m.text != "" for m in result.mentions)


def test_empty_and_missing_texts_get_empty_results_in_order(linker):
    results = list(linker.link_many(["aspirin", "", " ", None, float("nan")]))
    assert [links(result) for result in results] == [[("aspirin", "MESH:D001241")], [], [], [], []]
    assert [result.id for result in results] == ["0", "1", "2", "3", "4"]


def test_results_depend_on_neither_batch_nor_threads(linker):
    alone = [Linker(threads=1).link(text).mentions for text in TEXTS[:2]]
    alone += [linker.link(text).mentions for text in TEXTS[2:]]
    together = [result.mentions for result in Linker(threads=3).link_many(TEXTS[::-1] * 30)]
    assert together == alone[::-1] * 30


def test_results_do_not_depend_on_the_hash_seed(linker):
    command = [
        sys.executable,
        "-m",
        "sublink",
        "link",
        "--unlinked",
        "--text",
        " ".join([*TEXTS, "PCP or MS"]),
    ]
    runs = {subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"}
    assert len(runs) == 1


def test_an_abbreviation_holds_in_its_own_document_only(linker):
    defined, other = linker.link_many(
        ["We gave drugs. Doxorubicin (DXQ) was one. DXQ is toxic.", "DXQ is toxic."]
    )
    found = [(m.concept, m.via) for m in defined.mentions if m.text == "DXQ"]
    assert found == [(DOXORUBICIN, "abbreviation")] * 2
    assert "DXQ" not in dict(links(other))


def test_a_definition_beats_what_the_letters_usually_mean(linker):
    result = linker.link("Children with atopic dermatitis (AD) were seen. AD was severe.")
    assert {m.concept for m in result.mentions} == {"MESH:D003876"}


def test_a_composite_repeats_its_span_in_reading_order(linker):
    mentions = linker.link("They died of lung and pancreatic cancer.").mentions
    assert [m.name for m in mentions] == ["Lung Neoplasms", "Pancreatic Neoplasms"]
    assert {m.text for m in mentions} == {"lung and pancreatic cancer"}


def test_a_name_that_the_kb_lacks_links_to_a_similar_one(linker):
    (mention,) = linker.link("The patient developed inflammation of the pancreas gland.").mentions
    assert (mention.name, mention.via) == ("Pancreatitis", "similar")


def test_a_drug_links_to_its_salt_and_a_salt_to_its_drug(linker):
    result = linker.link("Patients received sildenafil or warfarin potassium.")
    assert [mention.name for mention in result.mentions] == ["Sildenafil Citrate", "Warfarin"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Patients with hepatitis were enrolled.", ["Hepatitis"]),
        ("Medications:\naspirin\nwarfarin\nmetformin", ["Aspirin", "Warfarin", "Metformin"]),
        ("It raised the risk of heart failure (HR, 1.42; 95% CI, 1.1-1.8).", ["Heart Failure"]),
        ("Wells held arsenic (As). As shown, few did.", ["Arsenic", "Arsenic"]),
        (
            "Patients had acute renal" + " " * 200_000 + "failure after heparin.",
            ["Acute Kidney Injury", "Heparin"],
        ),
    ],
    ids=["heading before alias", "list", "statistic", "word like a symbol", "run of spaces"],
)
def test_ordinary_prose_is_not_misread(linker, text, names):
    assert [mention.name for mention in linker.link(text).mentions] == names


def test_a_salt_of_an_element_is_not_the_element(linker):
    assert "Barium" not in [mention.name for mention in linker.link("We added barium tartrate.").mentions]


def test_a_composite_keeps_the_part_that_a_subset_has(linker):
    result = linker.link("They died of lung and pancreatic cancer.", subset="ids:D010190", mode="threshold")
    assert [mention.name for mention in result.mentions] == ["Pancreatic Neoplasms"]


def test_a_damaged_graph_in_the_cache_is_derived_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SUBLINK_CACHE", str(tmp_path))
    whole = load_graph(Bundle(), "encoder", "int8")
    os.truncate(next(tmp_path.glob("graphs/*.graph")), 1000)
    assert load_graph(Bundle(), "encoder", "int8") == whole


def test_an_unknown_drug_is_not_linked(linker):
    assert links(linker.link("Patients received zorvatinib.")) == []
    assert links(linker.link("Patients received zorvatinib.", unlinked=True)) == [("zorvatinib", None)]


def test_a_drug_is_not_forced_onto_a_disease(linker):
    for mode in (None, "prune", "threshold"):
        assert links(linker.link(TEXTS[0], subset="type:Disease", mode=mode)) == [("tremor", TREMOR)]


def test_direct_mode_takes_the_best_concept_in_the_subset_however_poor(linker):
    forced, right = linker.link(TEXTS[0], subset=[TREMOR], mode="direct").mentions
    assert (forced.text, forced.concept, right.concept) == ("Lithium", TREMOR, TREMOR)
    assert forced.score < 0.1 < right.score


def test_a_threshold_drops_what_scores_less(linker):
    every = linker.link(TEXTS[4], threshold="none").mentions
    cut = sorted(m.score for m in every)[1] - 1e-3
    kept = linker.link(TEXTS[4], threshold=cut).mentions
    assert kept == [m for m in every if m.score > cut] != every


def test_subsets_do_not_stick_even_across_threads(linker):
    cases = [("type:Disease", [TREMOR]), (["lithium"], [LITHIUM]), (None, [LITHIUM, TREMOR])] * 10
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda case: linker.link(TEXTS[0], subset=case[0], mode="threshold"), cases))
    assert [[m.concept for m in result.mentions] for result in results] == [expected for _, expected in cases]
    assert len({result.linker for result in results}) == 3


def test_input_is_read_as_results_are_asked_for(linker):
    texts = iter(["aspirin"] * 100_000)
    next(linker.link_many(texts))
    assert len(list(texts)) > 90_000


def test_results_before_a_failing_source_are_not_lost(linker):
    def texts():
        yield "aspirin"
        raise OSError

    results = linker.link_many(texts())
    assert next(results).text == "aspirin"
    with pytest.raises(OSError):
        next(results)


def test_a_result_is_plain_data(linker):
    result = linker.link(TEXTS[0])
    assert pickle.loads(pickle.dumps(result)) == result
    assert [(row["id"], row["concept"]) for row in to_rows([result])] == [("0", LITHIUM), ("0", TREMOR)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "prun"}, 'Did you mean "prune"'),
        ({"threshold": "high"}, "not a number"),
        ({"threshold": 0.5, "mode": "direct"}, "has no threshold"),
        ({"threshold": 80}, "no score is above 1"),
        ({"subset": 5}, "Give an expression"),
        ({"subset": []}, "matches no concept"),
        ({"subset": "action:D000894"}, "sublink kb build"),
        ({"subest": "type:Disease"}, 'Did you mean "subset"'),
    ],
)
def test_a_wrong_option_fails_at_the_call(linker, options, message):
    with pytest.raises((SublinkError, TypeError), match=message):
        linker.link_many([], **options)
