import json
import os
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest

from sublink import Linker, SublinkWarning
from sublink_kb.building import build_kb, cut_kb, store_thresholds
from sublink_kb.dense import DenseIndex
from sublink_kb.errors import InputError, UsageError
from sublink_kb.expression import parse
from sublink_kb.indexing import find_vectors
from sublink_kb.opening import open_kb
from sublink_kb.readers import ReadOptions, read_concepts
from sublink_kb.store import KB, Origin
from sublink_kb.subset import select
from sublink_kb.vectors import Encoder

VOCABULARIES = Path(__file__).parents[1] / "kb_readers" / "vocabularies"
CLEAN = "id,name,synonyms\n1,Ménière disease,labyrinth hydrops\n2,Warfarin,Coumadin|Jantoven\n"
MESSY = (
    "Our list;;\r\n\r\n ID ;NAME;Synonyms\r\n2; Warfarin ;Coumadin\r\n;;\r\n"
    "1;Ménière  disease;labyrinth hydrops\r\n2;;Jantoven\r\n"
)


@pytest.fixture
def embedded():
    return []


@pytest.fixture
def encoder(embedded):
    """Gives each name a direction of its own, and notes which names it was asked for."""

    def embed(names):
        embedded.extend(names)
        vectors = np.array([np.random.default_rng(zlib.crc32(n.encode())).normal(size=16) for n in names])
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    return Encoder("test", embed)


def write(path, text):
    Path(path).write_text(text, encoding="utf-8")
    return Path(path)


def finds_each_name(kb, encoder):
    index = DenseIndex(find_vectors(kb, encoder), kb.concept_of_name)
    rows, cosines = index.search(encoder.embed([name.lower() for name in kb.names]), 1)
    return rows[:, 0].tolist() == list(range(len(kb.names))) and cosines.min() > 0.99


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheet_as_people_save_it_gives_the_same_kb(tmp_path, encoder, encoding):
    (tmp_path / "messy.csv").write_bytes(MESSY.encode(encoding))
    clean = build_kb([write(tmp_path / "clean.csv", CLEAN)], tmp_path / "clean", encoder)
    messy = build_kb([tmp_path / "messy.csv"], tmp_path / "messy", encoder)
    assert list(messy) == list(clean)
    assert messy.manifest.id == clean.manifest.id


@pytest.mark.parametrize("path", sorted(VOCABULARIES.iterdir()), ids=lambda path: path.name)
def test_every_format_keeps_its_concepts_through_a_build(tmp_path, encoder, path):
    kb = build_kb([path], tmp_path / "kb", encoder)
    for read in read_concepts([path]):
        stored = kb.concept(kb.find_id(read.id))
        for field in ("names", "types", "sources", "tree_numbers", "actions", "alt_ids"):
            assert set(getattr(read, field)) <= set(getattr(stored, field))
        assert all(kb.find_id(alt) is not None for alt in read.alt_ids)
        assert {p for p in read.parents if kb.find_id(p) is not None} <= set(stored.parents)


def test_the_flags_choose_columns_and_the_kb_links(sublink):
    write("f.csv", 'Nr,Wirkstoff,Marke\n7,Zorvatinib,"Zorvex,Zorbax"\n')
    flags = "--id-column Nr --name-column Wirkstoff --synonym-column Marke --separator , --id-prefix F"
    assert sublink("kb", "build", "f.csv", "-o", "kb", *flags.split(), "--add-type", "drug").code == 0
    facts = json.loads(sublink("kb", "info", "--kb", "kb", "--json").out)
    assert (facts["concepts"], facts["names"], facts["types"]) == (1, 3, {"Chemical": 1, "drug": 1})
    assert "1  Chemical" in sublink("kb", "info", "kb").out
    (mention,) = json.loads(sublink("link", "--kb", "kb", "--text", "She took Zorbax.").out)["mentions"]
    assert (mention["text"], mention["concept"], mention["type"]) == ("Zorbax", "F:7", "Chemical")


def test_adding_concepts_embeds_only_the_new_names(tmp_path, encoder, embedded):
    table, target = write(tmp_path / "a.csv", "id,name\n5,Warfarin\n7,Heparin\n"), tmp_path / "kb"
    build_kb([table], target, encoder)
    embedded.clear()
    build_kb([write(table, "id,name\n1,Aspirin\n5,Warfarin\n7,Heparin\n")], target, encoder)
    kb = build_kb([target, write(tmp_path / "b.csv", "id,name\n6,Lithium\n5,Coumadin\n")], target, encoder)
    assert embedded == ["aspirin", "coumadin", "lithium"]
    assert list(kb.names) == ["Aspirin", "Warfarin", "Coumadin", "Lithium", "Heparin"]
    assert finds_each_name(kb, encoder)


def test_a_cut_embeds_nothing_and_keeps_its_hierarchy(tmp_path, encoder, embedded):
    table = write(tmp_path / "a.csv", "id,name,parents\n1,Top,\n2,Middle,1\n3,Leaf,2\n4,Other,\n")
    whole = build_kb([table], tmp_path / "whole", encoder)
    embedded.clear()
    origin = Origin(whole.manifest.id, None, "", False)
    small = cut_kb(whole, select(whole, parse("ids:1,3")), origin, tmp_path / "small", encoder)
    assert not embedded
    assert [(c.name, c.parents) for c in small] == [("Top", ()), ("Leaf", ("1",))]
    assert finds_each_name(small, encoder)
    with pytest.raises(UsageError, match="is the whole KB"):
        cut_kb(whole, select(whole, parse("ids:1")), origin, tmp_path / "whole", encoder)


def test_a_threshold_outlives_a_rebuild_only_of_the_same_concepts(tmp_path, encoder):
    table, target = write(tmp_path / "a.csv", CLEAN), tmp_path / "kb"
    build_kb([table], target, encoder)
    store_thresholds(target, "ner-ned", {"threshold": 0.6})
    assert build_kb([table], target, encoder).manifest.thresholds == {"ner-ned": {"threshold": 0.6}}
    with pytest.warns(SublinkWarning, match="threshold is gone"):
        assert not build_kb([write(table, CLEAN + "3,Heparin,\n")], target, encoder).manifest.thresholds


@pytest.mark.parametrize("command", [("build", "a.csv"), ("subset", "ids:1", "--kb", "a.csv")])
@pytest.mark.parametrize("target", ["papers", "notes", ".", "kb"])
def test_nothing_but_a_kb_is_replaced(sublink, encoder, command, target):
    build_kb([write("a.csv", CLEAN)], Path("kb"), encoder)
    Path("papers").mkdir()
    precious = [write(name, "mine") for name in ("papers/kb.json", "notes", "kb/notes.txt")]
    run = sublink("kb", *command, "-o", target)
    assert run.code == 2
    assert "Choose a new or empty folder" in run.err
    assert [path.read_text() for path in precious] == ["mine"] * 3


def test_a_failed_build_names_the_row_and_leaves_the_old_kb(sublink, encoder):
    old = list(build_kb([write("a.csv", CLEAN)], Path("kb"), encoder))
    run = sublink("kb", "build", write("a.csv", CLEAN + ",Heparin,\n"), "-o", "kb")
    assert run.code == 1
    assert 'a.csv, row 4: "Heparin" has no id' in run.err
    assert list(KB(Path("kb"))) == old


def test_a_killed_build_leaves_the_old_kb_and_does_not_block_the_next(tmp_path, encoder):
    table, target = write(tmp_path / "a.csv", CLEAN), tmp_path / "kb"
    old = list(build_kb([table], target, encoder))
    big = write(tmp_path / "big.csv", "id,name\n" + "".join(f"{n},name {n}\n" for n in range(20_000)))
    with subprocess.Popen([sys.executable, "-m", "sublink", "kb", "build", big, "-o", target]) as build:
        while not (tmp_path / ".kb.draft").exists() and build.poll() is None:
            time.sleep(0.01)
        build.kill()
    assert build.returncode != 0
    assert list(KB(target)) == old
    assert len(build_kb([write(table, CLEAN + "3,Heparin,\n")], target, encoder)) == 3
    assert not (tmp_path / ".kb.draft").exists()


def test_a_kb_that_was_moved_aside_when_its_build_died_comes_back(tmp_path, encoder):
    build_kb([write(tmp_path / "a.csv", CLEAN)], tmp_path / "kb", encoder)
    (tmp_path / "kb").rename(tmp_path / ".kb.old")
    assert len(open_kb(tmp_path / "kb")) == 2


def test_a_link_to_a_kb_is_followed_and_kept(tmp_path, encoder):
    table = write(tmp_path / "a.csv", CLEAN)
    build_kb([table], tmp_path / "real", encoder)
    (tmp_path / "current").symlink_to(tmp_path / "real")
    build_kb([write(table, CLEAN + "3,Heparin,\n")], tmp_path / "current", encoder)
    assert (tmp_path / "current").is_symlink()
    assert len(KB(tmp_path / "real")) == 3


def test_the_cache_follows_a_file_s_content_and_not_its_date(tmp_path, monkeypatch):
    monkeypatch.setenv("SUBLINK_CACHE", str(tmp_path / "cache"))
    table = write(tmp_path / "a.csv", "id,name\n1,Warfarin\n")
    first, stamp = open_kb(table), table.stat()
    write(table, "id,name\n1,Coumadin\n")
    os.utime(table, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert open_kb(table).name(0) == "Coumadin"
    assert open_kb(write(tmp_path / "b.csv", "id,name\n1,Warfarin\n")).path == first.path


def test_an_empty_vocabulary_makes_no_kb(tmp_path, encoder):
    with pytest.raises(InputError, match="no concepts"):
        build_kb([write(tmp_path / "a.csv", "id,name\n")], tmp_path / "kb", encoder)
    assert not (tmp_path / "kb").exists()


def test_cycles_and_unknown_parents_do_no_harm(tmp_path, links):
    rows = (
        "id,name,parents\nA:1,Pacemaker,A:2|A:404\nA:2,Implant,A:1|A:3\nA:3,Gadget,A:4\nA:4,Gizmo,A:3|A:4\n"
    )
    linker = Linker(kb=write(tmp_path / "a.csv", rows))
    assert links(linker, "A pacemaker.", subset="under:A:2") == [("pacemaker", "A:1")]
    assert links(linker, "A pacemaker.", subset="ids:A:3,A:4", broader=True) == [("pacemaker", "A:3")]


def test_a_parent_that_is_no_id_is_reported(tmp_path, encoder):
    table = write(tmp_path / "kb.csv", "id,name,parent\n1,Drugs,\n2,Warfarin,Drugs\n3,Heparin,1\n")
    with pytest.warns(SublinkWarning, match=r'1 in all: "Drugs" \(of 2\)'):
        build_kb([table], tmp_path / "kb", encoder)


def test_a_bare_mesh_id_adds_to_the_concept_that_has_it(tmp_path, encoder):
    mesh = build_kb([write(tmp_path / "a.csv", "id,name\nMESH:D014859,Warfarin\n")], tmp_path / "a", encoder)
    brands = write(tmp_path / "b.csv", "id,name\nD014859,Jantoven\nD999999,Ours\n")
    assert {c.id: c.names for c in build_kb([mesh.path, brands], tmp_path / "b", encoder)} == {
        "MESH:D014859": ("Warfarin", "Jantoven"),
        "D999999": ("Ours",),
    }


def test_a_filter_on_a_compiled_kb_is_refused_and_not_ignored(tmp_path, encoder):
    kb = build_kb([write(tmp_path / "a.csv", CLEAN)], tmp_path / "a", encoder)
    with pytest.raises(UsageError, match="sublink kb subset"):
        build_kb([kb.path], tmp_path / "b", encoder, ReadOptions(sources=("RXNORM",)))
