import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sublink import Linker

pytestmark = pytest.mark.filterwarnings("ignore:only .* mentions lie in the subset")

VOCABULARY = """id,name,type
MESH:D007022,Hypotension,disease
MESH:D014202,Tremor,disease
MESH:D008094,Lithium,drug
MESH:D014859,Warfarin,drug
"""
TEXTS = ["Lithium caused tremor.", "Warfarin induced hypotension.", "Hypotension after lithium therapy."]
DISEASES = {"tremor": "D014202", "hypotension": "D007022"}
SUBSET = ("--kb", "whole.csv", "--subset", "type:Disease")


@pytest.fixture(autouse=True)
def files(sublink):
    Path("whole.csv").write_text(VOCABULARY)
    Path("texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    with Path("gold.pubtator").open("w") as file:
        for number, text in enumerate(TEXTS):
            word = next(word for word in DISEASES if word in text.lower())
            start, end = text.lower().index(word), text.lower().index(word) + len(word)
            label = f"{number}\t{start}\t{end}\t{text[start:end]}\tDisease\t{DISEASES[word]}"
            file.write(f"{number}|t|{text}\n{number}|a|\n{label}\n\n")


@pytest.mark.parametrize(("file", "labels"), [("texts.jsonl", "whole KB"), ("gold.pubtator", "corpus")])
def test_a_small_kb_learns_not_to_force_drugs_onto_diseases(sublink, links, file, labels):
    report = json.loads(sublink("calibrate", file, *SUBSET, "-o", "small", "--json").out)
    assert (report["labels"], report["links"], report["f1"], report["stored"]) == (labels, 3, 100, "small")
    assert report["curve"][0]["precision"] == 50
    small = Linker(kb="small", spot=False)
    assert [text for text, _ in links(small, TEXTS[0], mode="direct")] == ["Lithium", "tremor"]
    for mode in ("threshold", "prune"):
        assert links(small, TEXTS[0], mode=mode) == [("tremor", "MESH:D014202")]
        chosen = small.link("", mode=mode, threshold=report["threshold"])
        assert small.link("", mode=mode).linker == chosen.linker


def test_a_cut_finds_the_kb_that_it_came_from(sublink):
    sublink("kb", "subset", *SUBSET, "-o", "small")
    assert "<- chosen" in sublink("calibrate", "texts.jsonl", "--kb", "small", "--dry-run").out
    assert json.loads(sublink("kb", "info", "small", "--json").out)["thresholds"] == {}
    Path("whole.csv").rename("moved.csv")
    assert "--whole-kb" in sublink("calibrate", "texts.jsonl", "--kb", "small").err
    run = sublink("calibrate", "texts.jsonl", "--kb", "small", "--whole-kb", "moved.csv", "--json")
    stored = json.loads(sublink("kb", "info", "small", "--json").out)["thresholds"]
    assert stored["ner-ned"]["threshold"] == json.loads(run.out)["threshold"]


def test_a_subset_s_threshold_is_not_stored_with_the_whole_kb(sublink):
    sublink("kb", "build", "whole.csv", "-o", "whole")
    run = sublink(
        "calibrate", "texts.jsonl", "--kb", "whole", "--subset", "type:Disease", "--plot", "curve.svg"
    )
    assert "Pass: --mode threshold --threshold 0." in run.err
    assert json.loads(sublink("kb", "info", "whole", "--json").out)["thresholds"] == {}
    assert {"Precision", "Recall", "F1"} <= set(ElementTree.parse("curve.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("--kb", "whole.csv"), 2, "no labels"),
        ((*SUBSET, "--mode", "direct"), 2, "Leave out"),
        ((*SUBSET, "--plot", "curve.png"), 2, "curve.svg"),
        (("--kb", "whole.csv", "--subset", "ids:D014859", "--limit", 1, "-o", "small"), 1, "no concept"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(sublink, arguments, code, message):
    run = sublink("calibrate", "texts.jsonl", *arguments)
    assert (run.code, message in run.err, Path("small").exists()) == (code, True, False)
