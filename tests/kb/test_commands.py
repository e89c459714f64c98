import csv
import io
import json
from pathlib import Path

import pytest

from sublink import Linker, SublinkWarning
from sublink_kb.errors import UsageError


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t"), ("-", "\t")])
def test_a_subset_is_written_as_a_table_of_ids(sublink, hospital_csv, name, delimiter):
    run = sublink("kb", "subset", "--kb", hospital_csv, "--subset", "under:H:3", "-o", name)
    text = run.out if name == "-" else Path(name).read_text(encoding="utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text), delimiter=delimiter))
    assert [row["concept"] for row in rows] == ["H:3", "H:4", "H:5"]
    assert rows[2]["name"] == "Hypotension"


def test_a_name_is_no_formula_in_the_table(sublink):
    Path("a.csv").write_text("id,name\nA:1,=SUM(1)\n")
    assert sublink("kb", "subset", "ids:A:1", "--kb", "a.csv").out.splitlines()[1] == "A:1\t'=SUM(1)\t"


def test_the_vocabulary_is_not_overwritten_by_its_subset(sublink):
    Path("a.csv").write_text("id,name\nA:1,Warfarin\n")
    assert sublink("kb", "subset", "ids:A:1", "--kb", "a.csv", "-o", "a.csv").code == 2
    assert Path("a.csv").read_text() == "id,name\nA:1,Warfarin\n"


@pytest.mark.usefixtures("hospital")  # which embeds the whole KB
def test_a_subset_stands_alone_as_a_kb(sublink, hospital_csv, links):
    run = sublink("kb", "subset", "type:drug or ids:H:20", "--kb", hospital_csv, "-o", "small")
    assert (run.code, "Embedding" in run.err) == (0, False)
    found = links(Linker(kb="small"), "Warfarin, a pacemaker and a drug-eluting stent.")
    assert found == [("Warfarin", "H:10"), ("pacemaker", "H:20")]
    assert "type:drug or ids:H:20" in sublink("kb", "info", "small").out


@pytest.mark.parametrize(
    ("text", "concept", "via"),
    [("Heart attacks", "H:4", "name"), ("warfarine", "H:10", "similar"), ("H:11", "H:11", "id")],
)
def test_search_ranks_the_right_concept_first(sublink, hospital_csv, text, concept, via):
    hits = json.loads(sublink("kb", "search", text, "--kb", hospital_csv, "-n", 3, "--json").out)
    assert (hits[0]["concept"], hits[0]["via"]) == (concept, via)
    assert len({hit["concept"] for hit in hits}) == len(hits) == (1 if via == "id" else 3)
    assert [hit["similarity"] for hit in hits] == sorted((hit["similarity"] for hit in hits), reverse=True)


def test_search_keeps_to_a_subset(sublink, hospital_csv):
    lines = sublink(
        "kb", "search", "warfarin", "--kb", hospital_csv, "--subset", "under:H:23"
    ).out.splitlines()
    assert sorted(line.split()[0] for line in lines) == ["H:20", "H:21", "H:23"]


def test_every_unresolved_name_of_a_subset_is_an_error_with_candidates(hospital):
    with pytest.raises(UsageError) as error:
        hospital.link("", subset=["heparin", "varfarin", "cold", "zorvatinib 5 mg tablets"])
    misspelled, ambiguous, dosed, way_out = str(error.value).splitlines()
    assert '"varfarin". Did you mean H:10 (Warfarin)' in misspelled
    assert "H:7 (Common cold), H:8 (Cold temperature)" in ambiguous
    assert "H:13 (Zorvatinib)" in dosed
    assert "--lenient" in way_out


def test_lenient_warns_and_takes_what_matches(hospital, links):
    subset = ["heparin", "varfarin"]
    with pytest.warns(SublinkWarning, match="varfarin"):
        assert links(hospital, "Heparin and warfarin.", subset=subset, lenient=True) == [("Heparin", "H:11")]
    with pytest.raises(UsageError):
        hospital.link("", subset=subset)


def test_the_command_line_can_be_lenient_too(sublink, hospital_csv):
    Path("names.txt").write_text("cold\nvarfarin\n")
    assert sublink("kb", "subset", "@names.txt", "--kb", hospital_csv).code == 2
    with pytest.warns(SublinkWarning):
        table = sublink("kb", "subset", "@names.txt", "--kb", hospital_csv, "--lenient").out
    assert [line.split()[0] for line in table.splitlines()] == ["concept", "H:7", "H:8"]
