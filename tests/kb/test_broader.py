import json

import pytest

from sublink_kb.errors import UsageError


def rolled_up(linker, text, subset):
    return [
        (m.text, m.concept, m.broader_than) for m in linker.link(text, subset=subset, broader=True).mentions
    ]


def test_diseases_roll_up_to_mesh_s_top_categories(linker):
    categories = ["Neoplasms", "Cardiovascular Diseases", "Respiratory Tract Diseases"]
    assert rolled_up(linker, "Warfarin caused hypotension in lung cancer.", categories) == [
        ("hypotension", "MESH:D002318", "MESH:D007022"),
        ("lung cancer", "MESH:D009369", "MESH:D008175"),
        ("lung cancer", "MESH:D012140", "MESH:D008175"),
    ]


@pytest.mark.parametrize(
    ("subset", "concepts", "below"),
    [
        ("ids:H:1", ["H:1"], "H:4"),
        ("ids:H:1,H:2", ["H:2"], "H:4"),
        ("ids:H:1,H:2,H:3", ["H:2", "H:3"], "H:4"),
        ("ids:H:1,H:4", ["H:4"], None),
        ("ids:H:5", [], None),
    ],
)
def test_only_the_nearest_ancestors_are_given(hospital, subset, concepts, below):
    assert rolled_up(hospital, "A heart attack.", subset) == [("heart attack", c, below) for c in concepts]


def test_spotted_concepts_roll_up_too(linker):
    found = rolled_up(linker, "The hippocampus was swollen.", ["Nervous System"])
    assert found == [("hippocampus", "MESH:D009420", "MESH:D006624")]


def test_broader_holds_for_one_call_and_changes_the_digest(hospital):
    rolled, plain = (hospital.link("A heart attack.", subset="ids:H:1", broader=b) for b in (True, None))
    assert (len(rolled.mentions), len(plain.mentions)) == (1, 0)
    assert rolled.linker != plain.linker


def test_broader_needs_the_whole_kb(hospital):
    with pytest.raises(UsageError, match='Use "prune"'):
        hospital.link("", subset="ids:H:1", broader=True, mode="threshold")


def test_the_flag(sublink, hospital_csv):
    run = sublink("link", "--kb", hospital_csv, "--subset", "ids:H:23", "--broader", "--text", "A pacemaker.")
    assert [(m["name"], m["broader_than"]) for m in json.loads(run.out)["mentions"]] == [("Implant", "H:20")]
