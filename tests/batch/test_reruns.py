import json
import os
import shutil

import pytest

from sublink.batch.folder import shard_name
from sublink.batch.settings import describe, pack, unpack
from sublink.linker import Linker
from tests.batch.runs import KB, citation, query, rows, shards, write_pubmed

FOUND = "SELECT id, concept FROM current_mentions ORDER BY ALL"


def stamps(folder):
    return {shard.name: shard.stat().st_mtime_ns for shard in shards(folder)}


@pytest.fixture
def first(tmp_path):
    return write_pubmed(tmp_path / "in" / "a.xml", citation(1, "Rats got lithium."), citation(2, "Nothing."))


def test_an_input_gives_two_shards_and_the_run_ends_with_counts(batch, first, out):
    said = batch(first)
    found = rows(out)
    shared = {"version": 1, "source": "a.xml", "year": 2020, "deleted": False, "meta": None}
    assert found["documents/a.xml.parquet"] == [
        {"id": "1", "document": 0, **shared},
        {"id": "2", "document": 1, **shared},
    ]
    [mention] = found["mentions/a.xml.parquet"]
    expected = {"id": "1", "start": 9, "end": 16, "concept": "T:1", "source": "a.xml", "document": 0}
    assert expected.items() <= mention.items()
    assert "a second" in said and " left" in said
    assert "linked: 1 file, 2 documents, 1 mention, 0 deletions" in said
    assert {path.name for path in out.glob("[!.]*")} == {"batch.json", "current.sql", "documents", "mentions"}
    assert not (out / ".drafts").exists()


def test_a_rerun_links_only_what_is_new_changed_or_damaged(batch, tmp_path, out):
    names = ("kept", "touched", "moved", "changed", "cut", "halved")
    files = {n: write_pubmed(tmp_path / "in" / f"{n}.xml", citation(n, "Rats got lithium.")) for n in names}
    batch(tmp_path / "in")
    before = stamps(out)
    os.utime(files["touched"], (0, 0))
    (tmp_path / "in" / "sub").mkdir()
    shutil.move(files["moved"], tmp_path / "in" / "sub")
    write_pubmed(files["changed"], citation("changed", "Rats got heparin."))  # of the same size
    write_pubmed(tmp_path / "in" / "new.xml", citation("new", "Rats got warfarin."))
    os.truncate(out / "documents" / "cut.xml.parquet", 100)
    (out / "mentions" / "halved.xml.parquet").unlink()

    said = batch("in", cwd=tmp_path)
    redone = {name.partition(".")[0] for name, stamp in stamps(out).items() if before.get(name) != stamp}
    assert redone == {"changed", "new", "cut", "halved"}
    assert "changed.xml has changed" in said and "skipped: 3 files" in said
    assert dict(query(out, FOUND)) == dict.fromkeys(names, "T:1") | {"changed": "T:3", "new": "T:2"}


def test_other_settings_are_refused_and_change_nothing(batch, first, tmp_path, out):
    (tmp_path / "other.csv").write_text(KB + "T:7,aspirin,Chemical\n")
    (tmp_path / "list.txt").write_text("lithium\n")
    subset = ("--subset", f"@{tmp_path / 'list.txt'}")
    batch(first, *subset)
    before = rows(out), (out / "batch.json").read_text()
    new = write_pubmed(tmp_path / "b.xml", citation(3, "Rats got lithium."))

    assert "another bundle, KB or settings" in batch(new, *subset, "--kb", tmp_path / "other.csv", code=1)
    assert "now --from text" in batch(first, *subset, "--from", "text", code=1)
    (tmp_path / "list.txt").write_text("warfarin\n")
    assert "another bundle, KB or settings" in batch(first, *subset, code=1)  # though nothing is left to do
    assert (rows(out), (out / "batch.json").read_text()) == before
    assert "linked: 1 file" in batch(first, new, "--subset", "ids:T:1", "--threads", "1")  # the same subset


def test_inputs_of_one_name_are_all_kept(batch, tmp_path, out):
    for folder, name, drug in (
        ("a", "x.csv", "lithium"),
        ("b", "x.csv", "heparin"),
        ("c", "X.csv", "warfarin"),
    ):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(f"id,text\n1,Rats got {drug}.\n")
    batch(tmp_path / "b", tmp_path / "a", tmp_path / "a" / "x.csv")
    assert 'its source is "X.csv~3"' in batch(tmp_path / "c")
    assert "skipped: 2 files" in batch(tmp_path / "c", tmp_path / "b")
    assert query(out, "SELECT source, concept FROM current_mentions ORDER BY concept") == [
        ("x.csv", "T:1"),
        ("X.csv~3", "T:2"),
        ("x.csv~2", "T:3"),
    ]


def test_any_file_name_gives_a_shard_that_tools_will_read():
    sources = ["_a.csv", "a.csv", ".a.csv", "a b.csv", "a_b.csv", "a[1]*.csv", "é.csv", "è.csv", "x" * 250]
    names = [shard_name(source) for source in sources]
    assert len(set(names)) == len(sources)
    assert all(n[0].isalnum() and n.isascii() and len(n) < 200 and not set(n) & set(" [*") for n in names)


def test_unreadable_records_are_reported_and_their_files_tried_again(batch, first, corpus, tmp_path, out):
    whole = (corpus / "pubmed0000.xml.gz").read_bytes()
    cut = first.with_name("cut.xml.gz")
    cut.write_bytes(whole[: len(whole) * 3 // 4])
    bad = write_pubmed(
        first.with_name("bad.xml"), citation("", "No id."), citation(5000, "Rats got heparin.")
    )
    for skipped in (False, True):
        said = batch(first.parent, code=3)
        assert f"error: {bad.as_posix()}, record 1, line 2" in said and f"error: {cut.as_posix()}" in said
        assert ("skipped: 1 file" in said) == skipped
    assert ("5000", "T:3") in query(out, FOUND)

    cut.write_bytes(whole)
    write_pubmed(bad, citation(4999, "Nothing."), citation(5000, "Rats got heparin."))
    assert "linked: 2 files, 102 documents" in batch(first.parent)


def test_an_input_that_became_unreadable_keeps_its_results(batch, first, out):
    batch(first)
    first.write_bytes(b"\x1f\x8b\x08")
    assert "a.xml is damaged" in batch(first, code=1)
    assert query(out, FOUND) == [("1", "T:1")]


def test_a_run_that_linked_nothing_does_not_tie_the_folder_to_its_flags(batch, tmp_path, out):
    (table := tmp_path / "t.csv").write_text("key,words,year,version\n7,Rats got lithium.,1999,draft\n")
    assert "wrds" in batch(table, "--text-column", "wrds", "--subset", "type:Disease", code=1)
    batch(table, "--text-column", "words", "--id-column", "key")
    [(*columns, meta)] = query(out, "SELECT id, year, version, meta FROM current_documents")
    assert (columns, json.loads(meta)["version"]) == (["7", 1999, None], "draft")


def test_the_folder_is_not_its_own_input(batch, first, tmp_path):
    batch(tmp_path)
    assert "linked: 0 files" in batch(tmp_path)


def test_a_folder_of_unknown_origin_is_left_alone(batch, first, out):
    (out / "mentions").mkdir(parents=True)
    (out / "mentions" / "mine.parquet").write_text("mine")
    assert "no batch.json" in batch(first, code=1)
    (out / "batch.json").write_text('{"format": 2, "laid out": "otherwise"}')
    assert "from a newer sublink" in batch(first, code=1)
    assert (out / "mentions" / "mine.parquet").read_text() == "mine"


def test_mistakes_are_named_before_any_work(batch, first, out):
    assert "typo.xml: no such file" in batch(first, "typo.xml", code=1)
    assert 'Did you mean "Disease"' in batch(first, "--subset", "type:Desease", "--workers", "2", code=2)
    assert "s3://BUCKET/KEY" in batch("https://example.org/a.xml", code=2)
    assert not shards(out)


def test_files_that_flags_name_reach_a_worker_without_the_drivers_disk(tmp_path):
    (home := tmp_path / "driver").mkdir()
    (home / "kb.csv").write_text(KB)
    (home / "list.txt").write_text("tremor\n")
    (home / "fixes.csv").write_text("text,concept\nthe shakes,T:4\n")
    packed = pack({"kb": home / "kb.csv", "subset": f"@{home / 'list.txt'}", "overrides": home / "fixes.csv"})
    shutil.rmtree(home)
    result = Linker(**unpack(packed)).link("Lithium caused tremor, or the shakes.")
    assert [(m.text, m.concept) for m in result.mentions] == [("tremor", "T:4"), ("the shakes", "T:4")]


def test_secrets_stay_out_of_the_manifest_and_keys_are_not_sent(tmp_path):
    (key := tmp_path / "client.key").write_text("private")
    flags = {"headers": ["Authorization: Bearer token"], "tls_key": key, "mode": "prune"}
    assert describe(flags) == "--mode prune"
    assert pack(flags)["tls_key"] == key


def test_a_users_own_version_field_replaces_nothing_and_warnings_reach_the_driver(batch, first, out):
    record = {"id": "1", "text": "Rats got heparin.", "version": 1, "year": 2020}
    (first.parent / "b.jsonl").write_text(json.dumps(record))
    (first.parent / "c.jsonl").write_text(json.dumps(record | {"text": "", "deleted": True}))
    (first.parent / "d.csv").write_text("id,title\n9,Nothing.\n")
    said = batch(first.parent)
    assert query(out, FOUND) == [("1", "T:1"), ("1", "T:3")]
    assert query(out, "SELECT meta FROM current_documents WHERE source = 'b.jsonl'") == [('{"version":1}',)]
    assert "\nwarning: d.csv has no column" in said and "SublinkWarning" not in said
