import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublink_kb.errors import InputError, SublinkWarning
from sublink_kb.files import open_source
from sublink_kb.tables import looks_like_table, read_table


def read(content):
    with open_source(io.BytesIO(content.encode() if isinstance(content, str) else content)) as source:
        assert looks_like_table(source, [{"text"}])
        table = read_table(source, [{"text"}])
        return table.header, [str(row) if isinstance(row, InputError) else row for row in table.rows]


@given(st.lists(st.text('a ,;\t"\n\r', max_size=8), max_size=5), st.sampled_from(",;\t"))
def test_cells_come_back_as_a_csv_writer_wrote_them(texts, separator):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([["id", "text"], *rows])
    assert read(out.getvalue())[1] == list(enumerate(rows, 2))


def test_headers_are_made_unique_and_short_rows_padded():
    assert read(" Text ,a,a,\nx") == (("Text", "a", "a (2)", "column 4"), [(2, ["x", "", "", ""])])


def test_an_unclosed_quote_costs_one_row():
    _, (broken, *rest) = read('id,text\n1,"open\n2,plain\n3,"quoted"\n')
    assert "row 2: a quote" in broken
    assert rest == [(3, ["2", "plain"]), (4, ["3", "quoted"])]


def test_quotes_are_text_in_unquoted_tsv():
    assert read('id\ttext\n1\t"Low" dose\n2\t"open\n')[1] == [(2, ["1", '"Low" dose']), (3, ["2", '"open'])]


def test_a_single_column_keeps_its_commas_and_any_length():
    text = "a, b; " * 50_000
    assert read(f"text\n{text}\n")[1] == [(2, [text])]


def test_prose_is_not_a_table():
    with open_source(io.BytesIO(b"This text, as written, is prose.\n")) as source:
        assert not looks_like_table(source, [{"text"}])


def test_a_workbook_gives_what_was_typed_on_the_first_sheet_with_the_header():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    sheet.append(["text", "b", "c", "d", "e"])
    sheet.append([123.0, 7, 250, 1.5, datetime.date(2024, 2, 1)])
    sheet["B2"].number_format, sheet["C2"].number_format = "000", "0.00"
    book.create_sheet("More").append(["text"])
    book.save(out)
    with pytest.warns(SublinkWarning, match='only the sheet "Data" is read, not More'):
        assert read(out.getvalue())[1] == [(2, ["123", "007", "250.00", "1.5", "2024-02-01"])]
