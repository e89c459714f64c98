"""What holds for every reader: detection, encodings, compression, folders and limits."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import tracemalloc
import zipfile
import zlib

import pytest

from sublink.formats import read
from sublink_kb.errors import InputError, UsageError
from tests.formats.inputs import ARTICLES, SAMPLES, articles, clean, ids, parse, sample

every_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
SAVED = {
    "as it is": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines around": lambda text: f"\n\n\n{text}\n\n".encode(),
    "blank lines between": lambda text: text.replace("\n", "\n\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}
# A file's opening, the record with the id %d, and what marks a record as whole.
LONG = {
    "pubmed": (
        "<PubmedArticleSet>",
        "<PubmedArticle><MedlineCitation><PMID>%d</PMID></MedlineCitation></PubmedArticle>",
        "</PubmedArticle>",
    ),
    "jsonl": ("", '{"id": %d, "text": "Aspirin."}\n', "}\n"),
    "json": ("[", '{"id": %d, "text": "Aspirin."},', "}"),
    "pubtator": ("", "%d|t|Aspirin.\n\n", "\n\n"),
    "medline": ("", "PMID- %d\nTI  - Aspirin.\n\n", "\n\n"),
    "ris": ("", "TY  - JOUR\nID  - %d\nER  -\n\n", "\n\n"),
    "csv": ("id,text\n", "%d,Aspirin.\n", ".\n"),
}


def long_file(format, count):
    opening, record, _ = LONG[format]
    return (opening + "".join(record % number for number in range(count))).encode()


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(memoryview(buffer)[:3])


@every_sample
@pytest.mark.parametrize("way", SAVED)
def test_a_format_is_known_by_content_however_it_was_saved(path, way):
    assert articles(clean(SAVED[way](sample(path.name)))) == ARTICLES


@every_sample
def test_windows_1252_is_read(path):
    assert articles(clean(sample(path.name).replace("β", "b").encode("cp1252")))[1] == ARTICLES[1]


@every_sample
def test_a_slow_pipe_gives_the_same_documents(path):
    assert articles(read(Trickle(path.read_bytes()))) == ARTICLES


@every_sample
def test_files_joined_end_to_end_give_all_their_documents(path):
    assert articles(clean(sample(path.name) + "\n" + sample(path.name))) == ARTICLES * 2


@pytest.mark.parametrize("format", LONG)
@pytest.mark.parametrize("count", [200, 20_000])
def test_a_truncated_gzip_gives_every_whole_record_and_then_an_error(format, count):
    packed = gzip.compress(long_file(format, count))
    cut = packed[: len(packed) * 3 // 4]
    whole = zlib.decompressobj(31).decompress(cut).decode().count(LONG[format][2])
    documents, errors = parse(cut)
    assert whole > count / 2
    assert ids(documents) == [str(number) for number in range(whole)]
    assert len(errors) == 1 and "cut short" in errors[0] and f"up to {whole - 1}." in errors[0]


@pytest.mark.parametrize("format", LONG)
def test_memory_does_not_grow_with_the_file(format):
    def peak(count):
        stream = io.BytesIO(long_file(format, count).replace(b"Aspirin", b"a" * 2000))
        tracemalloc.start()
        seen = sum(1 for _ in read(stream, on_error=lambda _: None))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert seen == count
        return used

    assert peak(3000) < peak(300) + 500_000


@pytest.mark.parametrize(
    "text",
    [
        "Abstract\nLithium, a salt, caused tremor.\n",
        "In this abstract, text, and tables, we show tremor.\nIt came early, too.",
        "[1] Lithium caused tremor.\r\nIt {often} does.",
        "<5% had tremor.",
        "PMID- the id of an article",
        "",
    ],
)
def test_prose_is_one_untouched_document(text):
    assert [document.text for document in clean(text)] == [text]


def test_each_line_can_be_a_document():
    documents = clean("aspirin\r\n\r\nheparin", format="lines")
    assert [(d.id, d.text) for d in documents] == [
        ("input:1", "aspirin"),
        ("input:2", ""),
        ("input:3", "heparin"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7 ...", "is not text"),
        (bytes(range(256)) * 9, "is not text"),
        (b'<?xml version="1.0"?><eSearchResult/>', "<eSearchResult>"),
        (b"<!DOCTYPE html><html>429</html>", "<html>"),
    ],
)
def test_a_file_of_another_kind_is_refused(content, cause):
    documents, (error,) = parse(content)
    assert documents == [] and cause in error


@pytest.mark.parametrize("name", ["a.xml.gz", "a.ris", "a.xlsx", "a.json", "a.csv"])
@pytest.mark.parametrize("content", ["", "Too many requests"])
def test_a_failed_download_is_not_taken_for_a_plain_text(name, content):
    documents, (error,) = parse(content, name=name)
    assert documents == [] and error.startswith(name)


@pytest.mark.parametrize(
    ("opening", "filler", "cause"),
    [
        (b"", b"a", "over 10,000,000 characters"),
        (b'{"text": "', b"a", "over 64,000,000 characters"),
        (b'[{"text": "', b"a", "over 64,000,000 characters"),
        (b'[{"text": ', b"[", "levels deep"),
        (b"1|t|a\n", b"\n", "1,000,000 lines"),
        (b"id,text\n1,", b"a", "over 64,000,000 characters"),
        (b"<PubmedArticleSet><PubmedArticle>", b"a", "over 64,000,000 characters"),
        (b"<PubmedArticleSet>", b" ", "over 64,000,000 characters"),
    ],
)
def test_a_decompression_bomb_is_refused_without_being_unpacked(opening, filler, cause):
    member = gzip.compress(filler * 1_000_000)
    stream, errors = io.BytesIO(gzip.compress(opening) + member * 5000), []
    list(read(stream, on_error=errors.append))
    assert cause in str(errors[-1]) or "unpacks to" in str(errors[-1])
    assert stream.tell() < len(member) * 1000


def test_a_workbook_that_is_a_bomb_is_refused():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * 70_000_000)
    assert "unpacks to over 500 times" in parse(packed.getvalue())[1][0]


def test_an_endless_line_in_a_table_is_refused():
    documents, (error,) = parse(b"id,text\n1,Gout\n2," + b"a" * 64_000_001)
    assert ids(documents) == ["1"] and error.startswith("input, line 3: a record has over 64,000,000")


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"])
def test_every_kind_of_broken_compression_is_reported(start):
    assert "damaged or cut short" in parse(start + b"\xff" * 100)[1][0]


def test_a_folder_is_read_in_name_order_past_a_broken_file(tmp_path):
    (tmp_path / "c").mkdir()
    for name in ("d.txt", "a.txt", "c/inner.txt", ".hidden", "a.txt.md5"):
        (tmp_path / name).write_text(name)
    (tmp_path / "b.gz").write_bytes(b"\x1f\x8bbroken, and long enough")
    errors = []
    assert [d.text for d in read(tmp_path, on_error=errors.append)] == ["a.txt", "c/inner.txt", "d.txt"]
    assert len(errors) == 1 and "b.gz" in str(errors[0])
    with pytest.raises(InputError, match=r"b\.gz"):
        list(read(tmp_path))


def test_an_empty_folder_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        list(read(tmp_path))


def test_a_missing_path_raises_even_with_a_handler(tmp_path):
    with pytest.raises(InputError, match=r"gone\.xml: no such file"):
        read(tmp_path / "gone.xml", on_error=print)


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(UsageError, match='Did you mean "pubtator"'):
        read(io.BytesIO(), format="pubtater")


def test_importing_the_formats_loads_no_heavy_library():
    code = "import sys, sublink.formats; print({'lxml', 'pyarrow', 'openpyxl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
