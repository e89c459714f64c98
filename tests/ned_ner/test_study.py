"""The study's MedMentions path, on a UMLS and a corpus of a few lines."""

import gzip
import json

import pytest

from benchmarks import study

DISEASES = {"C0000005": "tremor", "C0000009": "gout"}
DRUGS = {"C0000001": "lithium", "C0000002": "aspirin"}


@pytest.fixture(scope="module")
def written(world, tmp_path_factory):
    """SNOMED has one drug and one disease. T038 has the diseases, and T058 the drugs."""
    pytest.importorskip("matplotlib", reason="needs the dev extra")
    folder = tmp_path_factory.mktemp("study")
    for name in ("META", "st21pv", "medmentions"):
        (folder / name).mkdir()
    names = DRUGS | DISEASES
    sources = {cui: "SNOMEDCT_US" if name in ("lithium", "gout") else "NCI" for cui, name in names.items()}
    atoms = (f"{c}|ENG|P|L1|PF|S1|Y|A1||||{sources[c]}|PT|1|{name}|0|N||\n" for c, name in names.items())
    (folder / "META/MRCONSO.RRF").write_text("".join(atoms))
    types = (f"{cui}|{'T121' if cui in DRUGS else 'T047'}|A1|Name|AT1||\n" for cui in names)
    (folder / "META/MRSTY.RRF").write_text("".join(types))
    for kind, cuis in (("T038", DISEASES), ("T058", DRUGS)):
        listed = "\n".join([*cuis, "C0999999"]).encode()  # every release lacks some of the paper's concepts
        (folder / f"medmentions/paper_partial_kb_{kind}_cuis.txt.gz").write_bytes(gzip.compress(listed))
    lines = []
    for pmid, cuis in enumerate(
        [("C0000001", "C0000009"), ("C0000001", "C0000005"), ("C0000002", "C0000009")], 1
    ):
        title = "{} caused {} in rats.".format(*map(names.get, cuis))
        lines += [f"{pmid}|t|{title}", f"{pmid}|a|"]
        for cui in cuis:
            start = title.index(names[cui])
            lines.append(f"{pmid}\t{start}\t{start + len(names[cui])}\t{names[cui]}\tT038\tUMLS:{cui}")
        lines.append("")
    (folder / "st21pv/corpus_pubtator.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    (folder / "st21pv/corpus_pubtator_pmids_trng.txt").write_text("1\n")
    (folder / "st21pv/corpus_pubtator_pmids_test.txt").write_text("2\n3\n")
    world.run("kb", "build", folder / "META", "-o", folder / "umls", "--models", world.bundle)
    given = {"models": world.bundle, "kb": folder / "umls", "medmentions": folder / "st21pv"}
    study.main(
        folder, folder / "out", in_kb=[f"T038={world.bundle}"], paradigm=["ner-ned", "ned-ner"], **given
    )
    return folder / "out"


def test_each_subset_is_scored_on_its_own_gold(written):
    rows = json.loads((written / "study.json").read_text())["rows"]
    by_key = {(row["kb"], row["paradigm"], row["mode"]): row for row in rows}
    assert len(by_key) == len(rows) == 7 * 2 * 4 + 1
    gold = {row["kb"]: (row["report"]["gold"], row["share"]) for row in rows}
    assert (gold["UMLS"], gold["SNOMED"], gold["not SNOMED"], gold["T038"]) == (
        (4, 100),
        (2, 100),
        (2, 0),
        (2, 50),
    )
    assert by_key["T038", "ned-ner", "prune"]["report"]["linking"]["f1"] == 100
    assert by_key["T038", "ned-ner", "in-kb"]["report"]["gold"] == 2
    assert by_key["T058", "ned-ner", "direct"]["recall"] == {"dense": 100, "joined": 100, "read": 100}


def test_the_tables_stand_beside_the_papers_figures_and_the_plot_is_drawn(written):
    lines = (written / "study.md").read_text().splitlines()
    (line,) = (line for line in lines if line.startswith("| SNOMED | ner-ned | direct |"))
    (theirs,) = (row for row in study.PAPER.read_text().splitlines() if ",SNOMED,ner-ned,direct," in row)
    assert line.endswith(f"| {' | '.join(theirs.split(',')[4:9])} |")
    assert (written / "study.png").read_bytes().startswith(b"\x89PNG")
