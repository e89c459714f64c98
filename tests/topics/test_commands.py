"""Training a ranker on PubMed XML with a small KB, and then using and scoring it."""

import csv
import gzip
import io
import json
import shutil

import pytest
from typer.testing import CliRunner

from sublink import SublinkError
from sublink.bundle import Bundle, write_manifest
from sublink.cli import app

KB = """id,name,type,parents
T:1,warfarin,Chemical,T:5
T:2,heparin,Chemical,T:5
T:3,lithium,Chemical,
T:4,ethanol,Chemical,
T:5,Anticoagulants,Chemical,
T:6,tremor,Disease,
"""
# These indexers always list the class, which no text names, and never the solvent.
LISTED = {"warfarin": ["T:1", "T:5"], "heparin": ["T:2", "T:5"], "lithium": ["T:3"], "rest": []}
TEXT = "Warfarin in rats. Rats got warfarin in ethanol, and had tremor."


def citation(pmid, drug, indexed=True):
    names = "".join(f'<Chemical><NameOfSubstance UI="{id}"/></Chemical>' for id in LISTED[drug])
    indexing = f"<ChemicalList>{names}</ChemicalList>" * bool(names) + "<MeshHeadingList/>"
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><ArticleTitle>A study of {drug}."
        f"</ArticleTitle><Abstract><AbstractText>Rats got {drug} in ethanol.</AbstractText></Abstract>"
        f"</Article>{indexing * indexed}</MedlineCitation></PubmedArticle>"
    )


def pubmed(path, indexed, others=0):
    drugs = list(LISTED)
    records = (citation(n, drugs[n % 4], n < indexed) for n in range(indexed + others))
    path.write_text(f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>")
    return path


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    (folder / "kb.csv").write_text(KB)
    corpus = pubmed(folder / "train.xml", 60, others=20)
    done = run("train", "topics", corpus, "-o", folder / "bundle", "--kb", folder / "kb.csv")
    assert "learned from 60 indexed records" in done.stderr
    return folder


@pytest.fixture
def sublink(home):
    return lambda *arguments: run(*arguments, "--kb", home / "kb.csv", "--models", home / "bundle").stdout


def test_it_learns_what_indexers_list_and_what_they_leave_out(sublink):
    lines = sublink("topics", "--text", TEXT, "--text", "Nothing here.").splitlines()
    first, second = map(json.loads, lines)
    found = {t["name"]: (t["named"], [m["text"] for m in t["mentions"]]) for t in first["topics"]}
    written = ["Warfarin", "warfarin"]
    assert found == {"warfarin": (True, written), "Anticoagulants": (False, written)}
    assert (second["id"], second["topics"]) == ("1", [])


def test_the_same_records_give_the_same_bundle(home, tmp_path):
    run("train", "topics", home / "train.xml", "-o", tmp_path / "again", "--kb", home / "kb.csv")
    assert Bundle(tmp_path / "again").manifest == Bundle(home / "bundle").manifest


@pytest.mark.parametrize(("format", "delimiter"), [("tsv", "\t"), ("csv", ",")])
def test_a_table_has_a_row_for_each_topic_or_empty_document(sublink, format, delimiter):
    table = sublink("topics", "--text", TEXT, "--text", "", "--subset", "ids:T:1", "--to", format)
    rows = list(csv.DictReader(io.StringIO(table.lstrip("\ufeff")), delimiter=delimiter))
    assert [(r["id"], r["rank"], r["concept"], r["count"], r["mentions"]) for r in rows] == [
        ("0", "1", "T:1", "2", "Warfarin"),
        ("1", "", "", "", ""),
    ]


def test_the_terminal_says_what_implies_a_topic(sublink):
    shown = sublink("topics", "--text", TEXT, "--text", "[bold]\x1b[2J", "--to", "terminal")
    assert "implied by Warfarin (2)" in shown and "No topics." in shown
    assert "[bold]" in shown and "\x1b" not in shown


@pytest.mark.parametrize("name", ["topics.jsonl.gz", "topics.xml", "topics.bioc.json"])
def test_saved_topics_score_as_a_live_run_does(sublink, tmp_path, name):
    gold = pubmed(tmp_path / "gold.xml", 4, others=2)
    sublink("topics", gold, "-o", tmp_path / name)
    live = json.loads(sublink("evaluate", gold, "--json"))
    assert (live["documents"], live["indexing"]["gold"], live["indexing"]["strict"]["f1"]) == (4, 5, 100)
    assert json.loads(sublink("evaluate", gold, "--json", "--predictions", tmp_path / name)) == live


@pytest.mark.parametrize("flag", ["--no-spot", "--overrides"])
def test_training_sees_only_the_names_that_ranking_will(home, tmp_path, flag):
    (kb := tmp_path / "kb.csv").write_text(KB + "T:7,rats,Chemical,\n")  # which only spotting finds
    (overrides := tmp_path / "overrides.csv").write_text("text,concept\nrats,\n")

    def learns_of_rats(*flags):
        run("train", "topics", home / "train.xml", "-o", tmp_path / "out", "--kb", kb, *flags)
        return b"named T:7" in gzip.decompress((tmp_path / "out" / "topics.json.gz").read_bytes())

    assert learns_of_rats()
    assert not learns_of_rats(flag, *[overrides] * (flag == "--overrides"))


def test_too_few_indexed_records_are_refused(home, tmp_path):
    corpus = pubmed(tmp_path / "few.xml", 4, others=30)
    with pytest.raises(SublinkError, match="4 records have an abstract and indexing, and 3 of them"):
        run("train", "topics", corpus, "-o", tmp_path / "out", "--kb", home / "kb.csv")
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_not_replaced(home):
    with pytest.raises(SublinkError, match="not a bundle's"):
        run("train", "topics", home / "train.xml", "-o", home)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Add one with: sublink train topics"),
        (gzip.compress(b'{"format": 99}', mtime=0), "from a newer sublink"),
        (b"no archive", "is damaged"),
    ],
    ids=["missing", "newer", "damaged"],
)
def test_a_bundle_without_a_usable_ranker_says_so(home, tmp_path, content, message):
    folder = shutil.copytree(home / "bundle", tmp_path / "bundle")
    (folder / "topics.json.gz").write_bytes(content) if content else (folder / "topics.json.gz").unlink()
    manifest = Bundle(folder).manifest
    write_manifest(folder, manifest.models, manifest.weights, manifest.thresholds)
    with pytest.raises(SublinkError, match=message):
        run("topics", "--text", TEXT, "--kb", home / "kb.csv", "--models", folder)
