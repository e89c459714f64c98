import csv
import gzip
import io
import json
import os
import threading
from pathlib import Path

import msgspec
import openpyxl
import pytest

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, SublinkWarning, UsageError
from sublink_kb.readers import Columns, ReadOptions, read_concepts

HERE = Path(__file__).parent / "vocabularies"
CSV = (HERE / "drugs.csv").read_text("utf-8")
JSONL = (HERE / "drugs.jsonl").read_text("utf-8")
ROWS = list(csv.reader(io.StringIO(CSV)))
DRUGS = [
    Concept("007", "Anticoagulant", types=("class",)),
    Concept("12", "Warfarin", ("Coumadin", "Jantoven"), ("drug", "Chemical"), ("007",)),
    Concept("13", "Heparin, low molecular weight", ("Héparine légère",), ("drug", "Chemical"), ("007",)),
    Concept("20", "Ménière's disease", ("Vertigo, aural", "Labyrinthine hydrops"), ("Disease",)),
]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "kb").write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_concepts([tmp_path / "kb"], ReadOptions(**options)))

    return read


def saved(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def workbook(rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([int(cell) if cell in ("12", "13") else cell for cell in row])
    book.save(out)
    return out.getvalue()


SAVED = {
    "clean": CSV,
    "semicolons": saved(ROWS, delimiter=";"),
    "declared separator": "sep=;\n" + saved(ROWS, delimiter=";", quoting=csv.QUOTE_ALL),
    "utf-16 tabs": saved(ROWS, delimiter="\t").encode("utf-16"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "windows-1252": CSV.encode("cp1252"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "title": 'Formulary; 5" edition, 2025\n\n' + CSV,
    "empty rows": CSV.replace("\n", "\n,,,,\n\n"),
    "header case": saved([["Concept ID", "NAME", "Synonym(s)", "Type", "Parent_ID"], *ROWS[1:]]),
    "stray spaces": saved([[f" {cell}\xa0" for cell in row] for row in ROWS]),
    "xlsx": workbook([["Formulary"], [], *ROWS]),
    "padded with nul": CSV.replace("Warfarin", "Warfarin\0"),
    "code fence": f"```csv\n{CSV}```\n",
    "json lines": JSONL,
    "json with a comment and NaN": "# Formulary\n" + JSONL.replace('"class"', '"class", "synonyms": NaN'),
    "json array": json.dumps([json.loads(line) for line in JSONL.splitlines()], indent=1),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_vocabulary_is_the_same_however_it_was_saved(read, way):
    assert read(SAVED[way]) == DRUGS


@pytest.mark.parametrize("cell", ["a|b", "a; b", "a\nb", "['a', 'b']", " a | b |a"])
def test_a_cell_may_list_synonyms(read, cell):
    assert read(saved([["id", "name", "synonyms"], ["1", "x", cell]]))[0].synonyms == ("a", "b")


def test_a_semicolon_in_brackets_and_a_placeholder_are_not_lists(read):
    concepts = read("id,name,synonym 1,synonym 2\n1,Philadelphia chromosome,t(9;22),N/A")
    assert concepts[0].synonyms == ("t(9;22)",)


def test_commas_split_synonyms_only_when_asked(read):
    text = 'id,name,synonyms\n1,Warfarin,"Coumadin, Jantoven"'
    with pytest.warns(SublinkWarning, match="--separator"):
        assert read(text)[0].synonyms == ("Coumadin, Jantoven",)
    assert read(text, separator=",")[0].synonyms == ("Coumadin", "Jantoven")


def test_a_further_row_of_an_id_needs_no_name(read):
    assert read("id,name,synonyms\n1,Warfarin,\n1,,Coumadin")[1] == Concept("1", "Warfarin", ("Coumadin",))


@pytest.mark.parametrize(
    "text",
    [
        "Nr;Wirkstoff;Marke;Klasse\n1;Warfarin;Coumadin;9",
        '{"nr":1,"wirkstoff":"Warfarin","marke":"Coumadin","klasse":9.0}',
    ],
)
def test_columns_a_prefix_and_a_type_can_be_chosen(read, text):
    columns = Columns(id="nr", name="Wirkstoff", synonyms=("Marke",), parents=("Klasse",))
    assert read(text, columns=columns, id_prefix="UKE", add_types=("Chemical",)) == [
        Concept("UKE:1", "Warfarin", ("Coumadin",), ("Chemical",), ("UKE:9",))
    ]


@pytest.mark.parametrize("text", [CSV, JSONL])
def test_a_chosen_column_must_exist(read, text):
    with pytest.raises(InputError, match=r'no column "synonims"\. Did you mean "synonyms"'):
        read(text, columns=Columns(synonyms=("synonims",)))


def test_ids_are_taken_for_mesh_only_beside_tree_numbers(read):
    assert read("id,name\nD000001,Ward one") == [Concept("D000001", "Ward one")]
    assert read("id,name,tree number\n1,Ward one,C.1")[0].types == ()
    supplement, heading = read(
        '{"id": "C000001", "name": "zorvarin", "tree_numbers": [], "parents": ["D003374"]}\n'
        '{"id": "D003374", "name": "Coumarins", "tree_numbers": ["D03.383"], "parents": []}\n'
    )
    assert supplement == Concept("MESH:C000001", "zorvarin", types=("Chemical",), parents=(heading.id,))


def test_concept_records_come_back_as_written_and_keep_their_line_numbers(read):
    concepts = [Concept(f"X:{n}", f"name {n}", ("a|b",), alt_ids=(f"Y:{n}",)) for n in range(3000)]
    written = msgspec.json.Encoder().encode_lines(concepts)
    assert read(written + b'{"id":"X:a","name":"a","aliases":["b"]}\n') == [
        *concepts,
        Concept("X:a", "a", ("b",)),
    ]
    with pytest.raises(InputError, match='line 3001: "X:a" has no name'):
        read(written + b'{"id":"X:a","name":""}\n')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nid,name\n\n,warfarin", 'row 4: "warfarin" has no id. Fill the column "id"'),
        ("id,name\n1,", 'row 2: "1" has no name'),
        ("id,name\n1,Diabetes, type 2", "row 2: 3 cells under 2 headers"),
        ('id,name\n1,"open\n2,"closed"', "row 2: a quote"),
        ("id,name\n9.00001E+17,x", "row 2: a spreadsheet has rounded the id"),
        ("nr,name\n1,x", 'no column "id".*seem to be: nr, name'),
        ("id,name\n", "no concepts"),
        ("", "is empty"),
        ('{"id": 1, "name": "x"}\n[1]', "line 2: not a JSON object"),
        ('{"id": 1, "name": {"en": "x"}}', 'line 1: "name" is nested'),
        ("<rdf:RDF></rdf:RDF>", "not OWL"),
        pytest.param(gzip.compress(CSV.encode())[:-20], "cut short", id="gzip"),
        pytest.param(workbook(ROWS)[:-200], "not a whole Excel workbook", id="xlsx"),
    ],
)
def test_an_error_names_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_unknown_format_suggests_one(read):
    with pytest.raises(UsageError, match='Did you mean "snomed"'):
        read(CSV, format="snowmed")


def test_a_folder_is_read_with_a_warning_for_what_is_left_out(tmp_path):
    (tmp_path / "drugs.csv").write_text(CSV, "utf-8")
    (tmp_path / "notes.txt").write_text("From the pharmacy.")
    (tmp_path / ".hidden.csv").write_text("id,name\n1,x")
    with pytest.warns(SublinkWarning, match=r"notes\.txt"):
        assert list(read_concepts([tmp_path])) == DRUGS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(CSV, "utf-8"), daemon=True).start()
    assert list(read_concepts([pipe])) == DRUGS


def test_options_can_key_a_cache():
    options = ReadOptions(columns=Columns(synonyms=("brand",)), languages=("fr",))
    assert {options: 1}[msgspec.json.decode(msgspec.json.encode(options), type=ReadOptions)] == 1


def test_a_formulary_keeps_its_brands_and_its_types_in_the_plural(read):
    assert read("Code;Generic name;Trade names;Category\n1;Warfarin;Coumadin;Medications\n") == [
        Concept("1", "Warfarin", ("Coumadin",), ("Medications", "Chemical"))
    ]


@pytest.mark.parametrize(
    "content", ["id,name,Lay term,price\n1,a,b,2\n", '{"id": 1, "name": "a", "Lay term": "b", "price": 2}']
)
def test_a_column_of_names_is_not_skipped_in_silence(read, content):
    with pytest.warns(SublinkWarning, match=r'not read: "Lay term"\. .*--synonym-column'):
        read(content)


def test_unusual_headers_lead_to_the_command_that_takes_them(read):
    with pytest.raises(InputError, match="sublink kb build FILE --id-column C"):
        read("name\nWarfarin\n")
    assert read("name\nWarfarin\n", columns=Columns(id="name", name="name")) == [
        Concept("Warfarin", "Warfarin")
    ]


def test_json_without_spaces_gets_the_same_types(read):
    assert read('{"id":"H:1","name":"Warfarin","types":["drug"]}\n')[0].types == ("drug", "Chemical")
