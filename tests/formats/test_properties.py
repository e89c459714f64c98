"""Seeded round trips under any Unicode text, and a fuzz pass over the parsers."""

import csv
import io
import json
import os
import re

import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html

from sublink.document import titled
from sublink.formats import READERS
from sublink.result import Mention, Result
from tests.formats.inputs import SAMPLES, clean, parse, results, written

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=int(os.getenv("EXAMPLES", "60"))
)
AWKWARD = [
    *"\t\r\n\0\x1b\x85\u2028\ufeff |,;\"'\\<>&{}[]=",
    "|t|",
    "|a|",
    "]]>",
    "<!--",
    "</document>",
    '"documents": [',
]
texts = st.lists(st.text(max_size=4) | st.sampled_from(AWKWARD), max_size=8).map("".join)


@st.composite
def any_result(draw):
    text, passages = titled(draw(texts), draw(texts))
    mentions = []
    for passage in passages:
        start = draw(st.integers(passage.start, passage.end - 1))
        end = draw(st.integers(start + 1, passage.end))
        concept = draw(st.sampled_from(["MESH:D006073", "my:a,b", None]))
        mentions.append(Mention(start, end, text[start:end], "Disease", 0, concept, draw(texts), 0.5, "name"))
    return Result(f"a{draw(texts)}z", text, passages, {"note": draw(texts)}, "abc", mentions)


def same_but_for_controls(original, copy):
    stand_ins = {(a, b) for a, b in zip(original, copy, strict=True) if a != b}
    return all(not a.isprintable() and b in " \ufffd" for a, b in stand_ins)


@pytest.mark.parametrize("format", ["jsonl", "bioc-json", "bioc-xml", "pubtator"])
@seeded
@given(st.lists(any_result(), min_size=1, max_size=3, unique_by=lambda result: result.id))
def test_text_and_spans_survive_writing_and_reading(format, originals):
    for result, document in zip(originals, clean(written(originals, format), format=format), strict=True):
        spans = [(m.start, m.end, (m.concept,)) for m in result.mentions]
        assert [(a.start, a.end, a.concepts) for a in document.annotations] == spans
        assert same_but_for_controls(result.text, document.text)
        if "json" in format:
            assert (document.id, document.text, document.passages) == (
                result.id,
                result.text,
                result.passages,
            )
            assert document.meta["note"] == result.meta["note"]


@seeded
@given(any_result())
def test_tables_and_pages_hold_each_mention_s_text(result):
    expected = [mention.text for mention in result.mentions]
    assert pq.read_table(io.BytesIO(written([result], "parquet")))["text"].to_pylist() == (expected or [None])
    for format, separator in (("csv", ","), ("tsv", "\t")):
        lines = io.StringIO(written([result], format).decode("utf-8-sig"), newline="")
        for text, row in zip(expected or [""], csv.DictReader(lines, delimiter=separator), strict=True):
            assert same_but_for_controls(text, row["text"][-len(text) :])
            assert not row["text"].lstrip().startswith(("=", "@"))
    page = html.fromstring(written([result], "html").decode())
    assert re.findall("[!-~]", "".join(page.xpath("//mark/text()"))) == re.findall("[!-~]", "".join(expected))
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f]", written([result], "terminal").decode())


@seeded
@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from([None, 1]), st.booleans())
def test_any_text_in_json_and_csv_is_read_untouched(originals, indent, escaped):
    records = [{"id": "1", "text": text} for text in originals]
    table = io.StringIO()
    csv.writer(table).writerows([("id", "text"), *(("1", text) for text in originals)])
    lines = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records)
    for content in (json.dumps(records, indent=indent, ensure_ascii=escaped), lines, table.getvalue()):
        assert [document.text for document in clean(content)] == originals


SEEDS = {path.name: path.read_bytes() for path in SAMPLES} | {
    f"our {format}": written(results(), format) for format in ("jsonl", "bioc-xml", "bioc-json", "parquet")
}
NOISE = st.binary(max_size=3) | st.sampled_from([*AWKWARD, "", "-1", "9" * 30, "null", "²"]).map(str.encode)


@pytest.mark.filterwarnings("ignore::sublink_kb.errors.SublinkWarning")
@pytest.mark.parametrize("name", SEEDS)
@seeded
@given(st.data())
def test_a_damaged_file_gives_sound_documents_or_errors_that_name_it(name, data):
    content = SEEDS[name]
    for _ in range(data.draw(st.integers(1, 4))):
        at, cut = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 2, 30, 10_000]))
        content = content[:at] + data.draw(NOISE) + content[at + cut :]
    documents, errors = parse(content, format=data.draw(st.none() | st.sampled_from(list(READERS))))
    assert all(error.startswith("input") for error in errors)
    for document in documents:
        spans = (*document.passages, *document.annotations)
        assert all(0 <= span.start <= span.end <= len(document.text) for span in spans)
        assert written(
            [Result(document.id, document.text, document.passages, document.meta, "", [])], "jsonl"
        )
