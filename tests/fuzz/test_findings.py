"""Inputs that once crashed a parser, or took it quadratic time."""

import json
import shutil
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pytest

from sublink import Linker, SublinkError
from sublink.bundle import Bundle
from sublink.serving.request import read_job
from sublink_kb.errors import InputError, UsageError
from sublink_kb.expression import listed, parse
from sublink_kb.readers import read_concepts

SLOW = {
    "repeated titles": "id,name" + ",a" * 16_000 + "\n1,gout\n",
    "open doctypes": "<DescriptorRecordSet>" + "<!DOCTYPE a [" * 5000,
    "blank lines": "\n" * 60_000 + "x",
    "spaces in OBO": "[Term]\nid: 1\nname: a" + " " * 90_000 + "b\n",
    "qualifiers in OBO": "[Term]\nid: 1\nname: a" + " {a=" * 20_000 + "\n",
    "semicolons": "id,name,synonyms\n1,a," + ";" * 100_000 + "\n",
}


@pytest.mark.parametrize("case", SLOW)
def test_a_repetitive_vocabulary_takes_little_time(tmp_path, case):
    (path := tmp_path / "input").write_text(SLOW[case])
    start = time.process_time()
    with suppress(SublinkError), warnings.catch_warnings(action="ignore"):
        list(read_concepts([path]))
    assert time.process_time() - start < 3


def test_a_number_too_long_for_python_is_named(tmp_path):
    (path := tmp_path / "input").write_text('{"id": 1, "name": "a"}\n{"id": %s}' % ("9" * 5000))
    with pytest.raises(InputError, match="line 2: a number has thousands of digits"):
        list(read_concepts([path]))


def test_a_long_cell_that_starts_like_a_header_is_none(tmp_path):
    (path := tmp_path / "input").write_text(f"id{'>' * 300},name\n1,gout\n")
    with pytest.raises(InputError, match='no column "id"'):
        list(read_concepts([path]))


def test_half_a_character_does_not_reach_the_kb():
    assert listed(["a\udcff"]).values == ("a\ufffd",)
    with pytest.raises(UsageError, match="no text"):
        parse("ids:a\udcff")


def test_a_request_s_options_are_measured_before_they_are_parsed():
    with pytest.raises(UsageError, match="over 1,048,576 bytes"):
        read_job(b"gout", b"[" * ((1 << 20) + 1), {}, 100)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("files", {"../outside": "0"}),
        ("models", {"encoder": {"id": "../outside", "width": 64}}),
        ("models", {"reader": {"id": "1", "width": 2_000_000_000}}),
        ("models", {"tagger": {"id": "1", "width": 0}}),
        ("weights", {"concept": {"bias": 1e300}, "span": {}}),
    ],
)
def test_a_bundle_s_manifest_cannot_name_a_path_or_an_absurd_size(tmp_path, field, value):
    manifest = Path(shutil.copy(Path(__file__).parents[1] / "fixtures/bundle-1/bundle.json", tmp_path))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {field: value}))
    with pytest.raises(InputError, match=rf"is damaged: .*\$\.{field}"):
        Bundle(tmp_path)


@pytest.mark.parametrize(
    ("version", "place", "change", "cause"),
    [
        (1, ["tagger"], {"width": 32}, "tagger 32 tokens in a row, but the graph has 64"),
        (1, ["encoder"], {"width": 128}, "encoder 128 tokens in a row"),
        (1, ["tagger"], {"labels": ["O", "B-Gene", "I-Gene"]}, "tagger 3 labels, but the graph has 5"),
        (2, ["tagger", "members", 1], {"labels": []}, "tagger2 0 labels"),
        (2, ["tagger"], {"labels": []}, "ensemble has no labels"),
    ],
)
def test_a_manifest_that_disagrees_with_its_graph_is_damaged(tmp_path, version, place, change, cause):
    fixtures = Path(__file__).parents[1] / "fixtures"
    models, kb = (shutil.copytree(fixtures / name, tmp_path / name) for name in (f"bundle-{version}", "kb-1"))
    Linker(models=models, kb=kb, device="cpu")  # so that the graphs are cached
    manifest = json.loads((models / "bundle.json").read_text())
    model = manifest["models"]
    for step in place:
        model = model[step]
    model.update(change)
    (models / "bundle.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"bundle.json is damaged: .*{cause}"):
        Linker(models=models, kb=kb, device="cpu")
