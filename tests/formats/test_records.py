"""JSON, tables, PubTator, MEDLINE and RIS."""

import datetime
import io
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sublink.document import Annotation
from sublink.formats import read
from sublink_kb.errors import SublinkWarning
from tests.formats.inputs import ARTICLES, articles, clean, ids, parse, sample


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def workbook(*rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


TABLES = {
    "jsonl": '{"key": 7, "head": "Gout", "note": "It hurts.", "ward": "B"}',
    "csv": "Export of May\n\nKey;Head;Note;ward\n7;Gout;It hurts.;B\n",
    "xlsx": workbook(["Export of May"], [], ["Key", "Head", "Note", "ward"], [7, "Gout", "It hurts.", "B"]),
    "parquet": parquet(key=[7], head=["Gout"], note=["It hurts."], ward=["B"]),
}


@pytest.mark.parametrize("format", TABLES)
def test_chosen_columns_are_read_and_the_others_pass_through(format):
    (document,) = clean(TABLES[format], id_column="key", title_column="head", text_column="note")
    assert (document.id, document.text, document.meta) == ("7", "Gout It hurts.", {"ward": "B"})


@pytest.mark.parametrize("format", TABLES)
@pytest.mark.parametrize("options", [{"text_column": "notes"}, {"text_column": "note", "id_column": "keys"}])
def test_a_mistyped_column_is_named_with_the_nearest(format, options):
    documents, (error,) = parse(TABLES[format], **options)
    assert documents == [] and "Did you mean" in error


def test_a_table_of_titles_is_read_with_a_warning():
    with pytest.warns(SublinkWarning, match="only titles"):
        assert [(d.id, d.text) for d in clean("PMID,Title\n5,Gout\n")] == [("5", "Gout")]


def test_a_row_without_an_id_is_named_by_file_and_row():
    assert ids(clean("text,year\nGout,1\n,2\n", name="a.csv")) == ["a.csv:2", "a.csv:3"]


def test_parquet_values_become_plain_data():
    documents = clean(parquet(id=[1.0, None], text=[b"Gout", None], day=[datetime.date(2020, 1, 2)] * 2))
    assert [(d.id, d.text, d.meta["day"]) for d in documents] == [
        ("1", "Gout", "2020-01-02"),
        ("input:2", "", "2020-01-02"),
    ]


def test_a_cut_parquet_file_is_reported():
    assert "not a whole Parquet file" in parse(TABLES["parquet"][:-20])[1][0]


def test_parquet_without_its_extra_names_the_install_line():
    code = "import sys; sys.modules['pyarrow'] = None; import sublink; list(sublink.read(sys.stdin.buffer))"
    run = subprocess.run([sys.executable, "-c", code], input=TABLES["parquet"], capture_output=True)
    assert b'the "batch" extra. Run: pip install "pyarrow>=' in run.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "not JSON"),
        ('["a list"]', "not an object"),
        ('{"body": "x"}', '"text"'),
        ('{"text": 5}', "holds no text"),
        ('{"text": "x", "a": ' + "[" * 200 + "]" * 200 + "}", "levels deep"),
        ('{"text": "x", "a": ' + "[" * 200_000, "levels deep"),
        ('{"text": "x", "linker": "a", "mentions": []}', "missing required field"),
    ],
    ids=range(7),
)
def test_a_malformed_json_line_costs_only_itself(line, cause):
    documents, (error,) = parse(f'{{"text": "a"}}\n\n{line}\n{{"text": "b"}}')
    assert ids(documents) == ["input:1", "input:4"]
    assert error.startswith("input, line 3: ") and cause in error


def test_a_broken_first_line_does_not_hide_the_format():
    documents, (error,) = parse('ext": "cut"}\n' + sample("records.jsonl"))
    assert articles(documents) == ARTICLES and "line 1" in error


def test_json_as_python_writes_it_is_read():
    documents = clean('{"id": 3.0, "text": NaN}\n{"text": "cut \\ud83d", "documents": [{"a": 1}]}')
    assert [(d.id, d.text) for d in documents] == [("3", ""), ("input:2", "cut \ufffd")]


@pytest.mark.parametrize(
    ("field", "concepts"),
    [
        ("D002544|-1", ("MESH:D002544", None)),
        (" D001943+OMIM:114480", ("MESH:D001943", "OMIM:114480")),
        ("MESH:D015032,-", ("MESH:D015032", None)),
        ("my:1,4-dioxane", ("my:1,4-dioxane",)),
    ],
)
def test_pubtator_ids_are_split_as_corpora_join_them(field, concepts):
    (document,) = clean(f"1|t|Zinc\n1|a|\n1\t0\t4\tZinc\tChemical\t{field}\n")
    assert document.annotations == (Annotation(0, 4, "Zinc", "Chemical", concepts),)


@pytest.mark.parametrize(("title", "start"), [("", 0), ("", 1), ("Gout  ", 5)])
def test_pubtator_with_an_empty_or_padded_title_has_true_offsets(title, start):
    (document,) = clean(f"1|t|{title}\n1|a|Zinc salts\n1\t{start}\t{start + 4}\tZinc\tChemical\n")
    assert [document.text[a.start : a.end] for a in document.annotations] == ["Zinc"]


@pytest.mark.parametrize(
    ("name", "old", "new", "line"),
    [
        ("pubtator.txt", "\t7\t", "\t700\t", 3),
        ("pubtator.txt", "\t0\t", "\t-1\t", 3),
        ("pubtator.txt", "11|a|", "13|a|", 2),
        ("pubtator.txt", "11|a|", "", 2),
        ("medline.nbib", "      then", "then", 6),
        ("export.ris", "ER  -\n\n", "", 1),
    ],
)
def test_a_malformed_record_of_lines_costs_only_itself(name, old, new, line):
    documents, (error,) = parse(sample(name).replace(old, new))
    assert ids(documents) == ["12"] and error.startswith(f"input, line {line}: ")


@pytest.mark.parametrize("name", ["medline.nbib", "export.ris"])
def test_references_carry_their_year_and_doi(name):
    assert [d.meta for d in clean(sample(name))] == [
        {"year": 2020, "doi": "10.1/x"},
        {"year": 1998, "doi": None},
    ]


@pytest.mark.parametrize("name", ["medline.nbib", "export.ris"])
@pytest.mark.parametrize("dash", ["\xa0\xa0-\xa0", "  – "])
def test_references_pasted_from_a_web_page_or_word_are_read(name, dash):
    assert articles(clean(sample(name).replace("  - ", dash))) == ARTICLES


def test_ris_may_have_a_preface_and_numbered_records():
    content = "Provider: a database\n\n" + sample("export.ris").replace("TY  -", "1.\nTY  -")
    assert articles(clean(content)) == ARTICLES


def test_real_exports_of_one_search_agree(shared_data):
    table, ris = (list(read(shared_data / "formats" / name)) for name in ("csv/embase.csv", "ris/embase.ris"))
    assert len(table) == 6 and [d.text for d in table] == [d.text for d in ris]


@pytest.mark.parametrize("name", ["pmc_medlars.txt", "pubmed-balloongui-set.nbib"])
def test_real_medline_files_give_every_pmid(shared_data, name):
    path = shared_data / "formats/medline" / name
    pmids = [line[6:] for line in path.read_text("utf-8").splitlines() if line.startswith("PMID- ")]
    assert ids(read(path)) == pmids


@pytest.mark.parametrize("above", ["Title\n", "Title,My search\nDate,May\n"])
def test_a_row_above_the_header_is_not_taken_for_it(above):
    (document,) = clean(f"{above}\nid,title,abstract\n7,Gout,It hurts.\n", name="a.csv")
    assert (document.id, document.text) == ("7", "Gout It hurts.")


def test_medline_without_an_abstract_has_its_other_english_one():
    content = "PMID- 1\nTI  - Gout\nOAB - Ça fait mal.\nOABL- fre\nOAB - It hurts.\nOABL- eng\n"
    assert clean(content)[0].text == "Gout It hurts."


def test_a_note_above_medline_records_costs_only_itself():
    documents, (error,) = parse("My search of May\n\n" + sample("medline.nbib"))
    assert articles(documents) == ARTICLES and error.startswith("input, line 1: ")


def test_ris_gives_a_translated_title_and_every_part_of_an_abstract():
    content = "TY  - JOUR\nTT  - Gout\nN2  - It hurts.\nN2  - A lot.\nER  -\n"
    assert clean(content)[0].text == "Gout It hurts. A lot."
