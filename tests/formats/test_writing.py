import codecs
import csv
import io

import pandas as pd
import pyarrow.parquet as pq
import pytest

from sublink.formats import WRITERS, format_of, write
from sublink.formats.parquet import SCHEMA, to_record_batch
from sublink.result import MENTION_COLUMNS
from sublink_kb.errors import UsageError
from tests.formats.inputs import clean, one_mention, results, written


def rows(results, format):
    text = io.StringIO(written(results, format).decode("utf-8-sig"), newline="")
    return list(csv.DictReader(text, delimiter="\t" if format == "tsv" else ","))


class Screen(io.BytesIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("a.CSV", "csv"),
        ("a.jsonl.gz", "jsonl"),
        ("a.PubTator.txt", "pubtator"),
        ("a.bioc.json", "bioc-json"),
        ("a.txt", None),
    ],
)
def test_a_suffix_names_the_format(name, format):
    assert format_of(name) == format


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(UsageError, match='Did you mean "parquet"'):
        written([], "parket")


@pytest.mark.parametrize("format", sorted(set(WRITERS) - {"html", "parquet"}))
def test_a_result_is_written_before_the_next_is_asked_for(format):
    out = io.BytesIO()

    def slowly():
        yield results()[0]
        assert b"zorvatinib" in out.getvalue()

    write(slowly(), out, format)


@pytest.mark.parametrize("format", ["jsonl", "pubtator", "bioc-xml", "bioc-json"])
def test_our_output_reads_back_with_one_annotation_a_span(format):
    first, second = clean(written(results(), format))
    assert [(a.text, a.concepts) for a in first.annotations] == [
        ("Lithium", ("MESH:D008094",)),
        ("renal and hepatic failure", ("MESH:D051437", "MESH:D017093")),
        ("zorvatinib", (None,)),
    ]
    assert (first.passages, second.text) == (results()[0].passages, "Nothing here.")


@pytest.mark.parametrize("format", ["jsonl", "pubtator", "bioc-xml", "bioc-json", "csv", "tsv", "parquet"])
def test_no_results_make_a_file_without_records(format):
    assert clean(written([], format), format=format) == []


@pytest.mark.parametrize("format", ["csv", "tsv"])
def test_a_table_has_a_row_for_each_mention_and_for_a_document_without_any(format):
    columns = ("id", "text", "concept", "section", "year", "other_meta")
    assert [tuple(map(row.get, columns)) for row in rows(results(), format)] == [
        ("1", "Lithium", "MESH:D008094", "title", "2020", ""),
        ("1", "renal and hepatic failure", "MESH:D051437", "abstract", "2020", ""),
        ("1", "renal and hepatic failure", "MESH:D017093", "abstract", "2020", ""),
        ("1", "zorvatinib", "", "abstract", "2020", ""),
        ("2", "", "", "", "2021", '{"tags":["x"]}'),
    ]


def test_csv_has_the_mark_and_line_ends_that_excel_expects():
    content = written(results(), "csv")
    assert content.startswith(codecs.BOM_UTF8) and content.count(b"\r\n") == 6


@pytest.mark.parametrize("format", ["csv", "tsv"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-SH group", "@SUM(A1)", " =1", "\t=1"])
def test_no_cell_is_a_formula(format, text):
    (row,) = rows([one_mention(text, {text: text, "change": -1.5})], format)
    guarded = f"'{text}" if format == "csv" else f"'{text}".replace("\t", " ")
    assert [row[column] for column in ("id", "text", "type", "name", guarded)] == [guarded] * 5
    assert row["change"] == "-1.5"


def test_meta_does_not_overwrite_a_mention_column():
    (row,) = rows([one_mention("gout", {"type": "review"})], "csv")
    assert (row["type"], row["meta_type"]) == ("gout", "review")


def test_parquet_keeps_every_document_across_row_groups():
    frame = pd.read_parquet(io.BytesIO(written(results() * 1100, "parquet")))
    assert frame["document"].unique().tolist() == list(range(2200))
    assert frame["concept"].count() == 3 * 1100
    assert frame.iloc[-2][["text", "start", "section", "meta"]].tolist() == [
        "zorvatinib",
        62,
        "abstract",
        '{"year":2020}',
    ]
    assert frame.iloc[-1][["id", "meta"]].tolist() == ["2", '{"year":2021,"tags":["x"]}']


def test_parquet_can_go_down_a_pipe():
    class Pipe(io.BytesIO):
        def tell(self):
            raise OSError("Illegal seek")

    write(results(), pipe := Pipe(), "parquet")
    assert pq.read_table(io.BytesIO(pipe.getvalue())).num_rows == 5


def test_a_record_batch_holds_only_mentions():
    batch = to_record_batch(results()[::-1], first=10)
    assert batch.schema == SCHEMA and SCHEMA.names == [*MENTION_COLUMNS, "document"]
    assert batch["document"].to_pylist() == [11] * 4


def test_the_terminal_view_shows_the_text_once_and_then_a_table():
    shown = written(results(), "terminal").decode()
    assert "It caused renal and hepatic failure, unlike zorvatinib.\n" in shown
    assert "28-53 renal and hepatic failure Disease MESH:D017093 Liver Failure 0.90 name" in " ".join(
        shown.split()
    )
    assert "no link" in shown and "No mentions." in shown


def test_only_a_terminal_gets_colour(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    write(results(), screen := Screen(), "terminal")
    assert b"36mLithium\x1b[0m" in screen.getvalue()
    assert b"\x1b" not in written(results(), "terminal")


def test_text_is_never_terminal_markup_or_an_escape():
    shown = written([one_mention("[/b]:cat:\x1b[2J\x9b")], "terminal").decode()
    assert shown.count("[/b]:cat:\ufffd[2J\ufffd") == 5


def test_a_workbook_s_name_is_refused_rather_than_given_another_format():
    with pytest.raises(UsageError, match=r"Name it \.csv"):
        format_of("mentions.xlsx")
