import json
import os
from pathlib import Path

import openpyxl
import pytest

from sublink_kb.errors import InputError

TEXT = "Coumadin and heparin caused hypotension."
CORRECTED = [("Coumadin", "H:10"), ("hypotension", "H:5")]


@pytest.mark.parametrize(
    "content",
    [
        b"text,concept\nCoumadin,H:10\nheparin,\n",
        b"Phrase,MeSH ID\nCoumadin,H:10\nheparin,\n",
        b"Coumadin\tH:10\nheparin\n",
        b"# ours\nheparin,\ncoumadin , Warfarin\n",
        "Fixes;;\r\n\r\nNote;Concept;Text\r\nbrand é;10;Coumadin\r\n;;\r\n;;heparin\r\n".encode("utf-16"),
    ],
)
def test_a_file_adds_a_synonym_and_silences_a_word(hospital, links, tmp_path, content):
    (tmp_path / "fixes.csv").write_bytes(content)
    assert links(hospital, TEXT, overrides=tmp_path / "fixes.csv") == CORRECTED


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs pipes that have a path")
def test_a_pipe_is_read_once(hospital, links):
    reading, writing = os.pipe()
    os.write(writing, b"Coumadin,H:10\nheparin,\n")
    os.close(writing)
    assert links(hospital, TEXT, overrides=f"/dev/fd/{reading}") == CORRECTED
    os.close(reading)


def test_the_command_line_takes_a_workbook(sublink, hospital_csv):
    book = openpyxl.Workbook()
    for row in (["Text", "Concept"], ["Coumadin", "H:10"], ["heparin", None]):
        book.active.append(row)
    book.save("fixes.xlsx")
    run = sublink("link", "--kb", hospital_csv, "--overrides", "fixes.xlsx", "--text", TEXT)
    mentions = json.loads(run.out)["mentions"]
    assert [(m["text"], m["concept"]) for m in mentions] == CORRECTED
    assert [mentions[0][key] for key in ("via", "score", "type")] == ["override", 1.0, "Chemical"]


def test_an_override_beats_the_model_and_any_threshold_but_not_the_subset(hospital, links):
    swap = {"heparin": "H:10"}
    assert links(hospital, "Heparin was given.", overrides=swap, threshold=1) == [("Heparin", "H:10")]
    assert links(hospital, "Heparin was given.", overrides=swap, subset="ids:H:11") == []
    assert links(hospital, "Heparin was given.") == [("Heparin", "H:11")]


@pytest.mark.parametrize(
    ("overrides", "text", "expected"),
    [
        ({"lead": None}, "Lead poisoning by lead.", [("Lead poisoning", "H:6")]),
        ({"lead": "H:20"}, "Lead poisoning by a lead.", [("Lead poisoning", "H:6"), ("lead", "H:20")]),
        ({"lead time": ""}, "The lead time of lead.", [("lead", "H:12")]),
        ({"ALL": "H:1"}, "All had ALL.", [("ALL", "H:1")]),
        ({"ALL": "H:1", "all": None}, "All had ALL.", [("ALL", "H:1")]),
        ({"the usual": "H:11|H:10"}, "Give the usual.", [("the usual", "H:11"), ("the usual", "H:10")]),
        ({"Zed Bax": "H:13"}, "Zed-Bax (ZB) is ZB.", [("Zed-Bax", "H:13"), ("ZB", "H:13"), ("ZB", "H:13")]),
        ({"pen": "H:20"}, "It happened openly.", []),
        ({"vit. K": "H:13"}, "She took Vit. K daily.", [("Vit. K", "H:13")]),
        ({"Hep B": "H:1"}, "She had hep B.", [("hep B", "H:1")]),
        ({"vit K": "H:13"}, "She took a vit. K rose.", []),
        ({"heparin": float("nan")}, "Heparin was given.", []),
        ({"the usual": ["H:11", "H:10"]}, "Give the usual.", [("the usual", "H:11"), ("the usual", "H:10")]),
    ],
)
def test_a_row_applies_to_its_own_words_only(hospital, links, overrides, text, expected):
    assert links(hospital, text, overrides=overrides) == expected


def test_the_digest_follows_what_the_rows_say(hospital, tmp_path):
    (tmp_path / "fixes.csv").write_text("heparin,\nCoumadin,warfarin\n")
    tables = (None, {"Coumadin": "H:11"}, {"Coumadin": "H:10", "heparin": None}, tmp_path / "fixes.csv")
    *different, last = (hospital.link("", overrides=table).linker for table in tables)
    assert len(set(different)) == 3
    assert last == different[2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,concept\na1,H:1\nCoumadin,varfarin\n", r"row 3: .*Did you mean H:10"),
        ("Coumadin,H:99\n", r"row 1: .*no id of this KB"),
        ("Coumadin,H:10\nCoumadin,H:11\n", r"row 2: an earlier row"),
        ("text,concept\n,H:10\n", r"row 2: the text"),
        ("diabetes, type 2,H:1\n", r"row 1 has more than a text and a concept"),
    ],
)
def test_a_bad_row_is_named(hospital, tmp_path, content, message):
    Path(tmp_path / "fixes.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        hospital.link("", overrides=tmp_path / "fixes.csv")


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, ["MESH:D058186", "MESH:D017093"]),
        ({"hepatic failure": "D008107"}, ["MESH:D058186", "MESH:D008107"]),
        ({"renal failure": "D007674"}, ["MESH:D007674", "MESH:D017093"]),
        ({"hepatic failure": None}, ["MESH:D058186"]),
    ],
)
def test_a_row_corrects_its_part_of_a_composite_mention(linker, links, overrides, expected):
    mention = "renal and hepatic failure"
    assert links(linker, mention, overrides=overrides) == [(mention, concept) for concept in expected]
