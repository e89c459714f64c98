"""Input past each limit of docs/limits.md gets its error from the real command, in little memory and time."""

import gzip
import io
import json
import multiprocessing
import shutil
import sys
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

FIXTURES = Path(__file__).parents[1] / "fixtures"
LINK, KB = "link input", "kb build input -o new"
LIST, OVERRIDES = "link --text gout --subset @input", "link --text gout --overrides input"
ARTICLE, MESH = b"<PubmedArticleSet><PubmedArticle>", b"<DescriptorRecordSet><DescriptorRecord>"
UMLS = b"C0000001|ENG|P|"
SNOMED = b"id\teffectiveTime\tactive\tmoduleId\tdefinitionStatusId\n"
LINE, PARTS = "over 64,000,000 characters", "over 4,000,000 parts"


def endless(opening):
    """A last line of 3 GB, in a sparse file."""

    def write(file):
        file.write(opening + b"a" * 70_000)
        file.truncate(3 << 30)

    return write


def repeated(opening, unit, times, closing=b""):
    return lambda file: file.write(opening + unit * times + closing)


def gzipped(file):
    """5 GB of spaces, in lines that are each within their limit."""
    file.write(gzip.compress(b'{"text": "gout"}\n') + gzip.compress(b" " * 10**6 + b"\n") * 5000)


def zipped(name, claimed):
    """An archive whose directory gives this size for one member. No reader goes past that size."""

    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, b"a" * 3_000_000)
            archive.getinfo(name).file_size = claimed

    return write


def far_row(file):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["text"])
    book.active.append(["gout"])
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="2"', b'<row r="99999999999"'))


def parquet_bomb(file):
    table = pa.table({"text": ["a" * 1_000_000] * 70})
    pq.write_table(table, file, compression="zstd", use_dictionary=False, write_statistics=False)


def bioc(*passages):
    return lambda file: file.write(json.dumps({"id": "1", "passages": passages}).encode())


FAR_APART = {"offset": 0, "sentences": [{"offset": 0, "text": "a"}, {"offset": 9_000_000, "text": "b"}]}
LONG_SPANS = [{"locations": [{"offset": start, "length": 8_000_000}]} for start in range(1000)]
CASES = {
    "text": (LINK, endless(b""), "over 10,000,000 characters"),
    "text in JSON": (LINK, repeated(b'{"text": "', b"a", 10_000_001, b'"}'), "over 10,000,000 characters"),
    "gaps in BioC": (LINK, bioc(*[FAR_APART] * 1000), "over 10,000,000 characters"),
    "annotations": (LINK, bioc(FAR_APART | {"annotations": LONG_SPANS}), "cover over 64,000,000 characters"),
    "JSON line": (LINK, endless(b'{"text": "'), LINE),
    "JSON array": (LINK, endless(b'[{"text": "'), LINE),
    "XML record": (LINK, endless(ARTICLE), LINE),
    "CSV line": (LINK, endless(b"id,text\n1,"), LINE),
    "PubTator line": (LINK, endless(b"1|t|"), LINE),
    "MEDLINE lines": (LINK, repeated(b"PMID- 1\n", b"  a\n", 1_100_000), "1,000,000 lines"),
    "JSON values": (LINK, repeated(b'{"text": "a", "b": [', b"[],", 20_000_000, b"[]]}"), PARTS),
    "XML tags": (LINK, repeated(ARTICLE, b"<a/>", 12_000_000, b"</PubmedArticle>"), PARTS),
    "CSV cells": (LINK, repeated(b"id,text\n", b"ab,", 20_000_000), PARTS),
    "JSON depth": (LINK, repeated(b'{"text": "a", "b": ', b"[", 1_000_000), "over 100 levels deep"),
    "XML depth": (LINK, repeated(ARTICLE, b"<a>", 100_000, b"</PubmedArticle>"), "256"),
    "columns": (LINK, repeated(b"id,text", b",a", 100_000, b"\n1,gout"), "over 16,384 columns"),
    "open quotes": (LINK, repeated(b"id,text\n", b'a","b\n', 20_000), "row after row has a quote"),
    "gzip": (LINK, gzipped, "over 500 times"),
    "Parquet": (LINK, parquet_bomb, "over 500 times"),
    "workbook's ratio": (LINK, zipped("xl/sharedStrings.xml", 2 * 10**9), "over 500 times"),
    "workbook's size": (LINK, zipped("xl/sharedStrings.xml", 10**9 + 1), "over 1,000,000,000 bytes"),
    "workbook's rows": (LINK, far_row, "over 1,048,576 rows"),
    "KB: zip": (KB, zipped("drugs.csv", 2 * 10**9), "over 500 times"),
    "KB: CSV line": (KB, endless(b"id,name\n1,"), LINE),
    "KB: JSON line": (KB, endless(b'{"id": "1", "name": "'), LINE),
    "KB: JSON array": (KB, endless(b'[{"id": "1", "name": "'), LINE),
    "KB: OBO line": (KB, endless(b"[Term]\nname: "), LINE),
    "KB: OBO lines": (KB, repeated(b"[Term]\n", b"a\\\n", 1_100_000), "1,000,000 lines"),
    "KB: UMLS line": (KB, endless(UMLS), LINE),
    "KB: SNOMED CT line": (KB, endless(SNOMED), LINE),
    "KB: XML record": (KB, repeated(MESH, b"<a>%s</a>" % (b"a" * 10**6), 65), LINE),
    "KB: XML tags": (KB, repeated(MESH, b"<a/>", 12_000_000), PARTS),
    "KB: JSON values": (KB, repeated(b'{"id": "1", "b": [', b"[],", 20_000_000, b"[]]}"), PARTS),
    "KB: JSON depth": (KB, repeated(b'{"id": "1", "b": ', b"[", 1_000_000), "too deep"),
    "KB: cell": (KB, repeated(b"id,name,synonyms\n1,a,", b"ab|", 3_000_000), "over 1,000,000 characters"),
    "KB: name": (KB, repeated(b"[Term]\nid: 1\nname: ", b"a", 100_001), "over 100,000 characters"),
    "list's line": (LIST, endless(b""), LINE),
    "list's lines": (LIST, repeated(b"", b"#\n", 5_000_001), "over 5,000,000 lines"),
    "overrides' line": (OVERRIDES, endless(b"text,concept\n"), LINE),
    "overrides' lines": (OVERRIDES, repeated(b"", b"ab,\n", 20_000_000), "over 1,000,000 lines"),
    "subset's depth": (f"link --text gout --subset {'(' * 51}ids:1{')' * 51}", None, "more than 50 deep"),
    "subset's parts": (f"link --text gout --subset {'(' * 1_000_000}", None, "over 2,000 parts"),
}


@pytest.fixture(scope="module")
def capped():
    """Each run is a fork of one process that has done the imports."""
    context = multiprocessing.get_context("forkserver")
    libraries = ["faiss", "onnx", "onnxruntime", "openpyxl", "pyarrow.parquet"]
    context.set_forkserver_preload(["tests.limits.capped", *libraries])

    def run(command, folder):
        from tests.limits.capped import run

        arguments = [*command.split(), "--models", str(FIXTURES / "bundle-1"), "--device=cpu", "--threads=1"]
        if command != KB:
            arguments += ["--kb", str(shutil.copytree(FIXTURES / "kb-1", folder / "kb"))]
        answers, sender = context.Pipe(duplex=False)
        process = context.Process(target=run, args=(arguments, str(folder), sender))
        process.start()
        sender.close()
        try:
            return answers.recv()
        except EOFError:
            pytest.fail("the command crashed, or ran out of memory or time")
        finally:
            process.join()

    return run


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(capped, tmp_path, case):
    command, write, cause = CASES[case]
    with (tmp_path / "input").open("wb") as file:
        if write:
            write(file)
    code, errors = capped(command, tmp_path)
    (tmp_path / "input").unlink()
    assert code in (1, 2, 3)
    assert cause in errors


def test_sound_input_is_linked_under_the_same_cap(capped, tmp_path):
    (tmp_path / "input").write_text("aspirin caused gout in rats.")
    assert capped("link input -o out.tsv", tmp_path)[0] == 0
    assert "X:6" in (tmp_path / "out.tsv").read_text()
