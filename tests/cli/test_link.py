import gzip
import json
import os
import shutil
import subprocess
import sys

import msgspec
import pytest

from sublink.bundle import STARTER

TEXT = "Lithium and β-carotene caused tremor."
pytestmark = pytest.mark.usefixtures("linker")


def link(*arguments, stdin="", **environment):
    command = [sys.executable, "-m", "sublink", "link", *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", env=os.environ | environment
    )


def test_a_pipe_gets_what_the_library_gives_under_any_locale(linker):
    record = json.dumps({"id": 7, "title": "A case", "text": TEXT, "year": 1999})
    run = link("--subset", "type:Chemical", stdin=record, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    result, expected = json.loads(run.stdout), linker.link(TEXT, subset="type:Chemical")
    assert list(result) == ["id", "text", "passages", "meta", "linker", "mentions"]
    assert (result["id"], result["text"], result["meta"]) == ("7", f"A case {TEXT}", {"year": 1999})
    assert result["linker"] == expected.linker
    shifted = [m | {"start": m["start"] - 7, "end": m["end"] - 7, "sentence": 0} for m in result["mentions"]]
    assert shifted == msgspec.to_builtins(expected.mentions)
    assert run.stderr.startswith("subset: ") and " of 354,068 concepts: " in run.stderr


def test_the_output_file_s_suffix_sets_its_format(tmp_path):
    assert link("--text", TEXT, "-o", tmp_path / "out.tsv.gz").returncode == 0
    assert "\ttremor\tDisease\t" in gzip.decompress((tmp_path / "out.tsv.gz").read_bytes()).decode()


def test_a_malformed_line_is_named_and_the_others_are_linked(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"text": "aspirin"}\n{"text": \n{"text": "heparin"}\n')
    run = link(path)
    assert [json.loads(line)["text"] for line in run.stdout.splitlines()] == ["aspirin", "heparin"]
    assert run.returncode == 3
    assert run.stderr.startswith(f"error: {path}, line 2: ") and run.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["absent.txt"], 1, "absent.txt: no such file"),
        (["--subset", "type:Desease"], 2, 'Did you mean "Disease"'),
        (["--subset", "type:Disease and type:Place"], 2, "matches no concept"),
        (["--to", "jsnl"], 2, 'Did you mean "jsonl"'),
        (["--models", "absent"], 1, "absent is not a bundle"),
        (["-o", "absent/out.jsonl"], 1, "cannot write"),
    ],
)
def test_a_mistake_gets_one_line_and_an_exit_code(arguments, code, message):
    run = link(*arguments, stdin=TEXT)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (code, "", 1)
    assert message in run.stderr


@pytest.mark.parametrize("name", ["bundle.json", "tagger.onnx", "aliases.tsv"])
def test_a_damaged_bundle_is_named_and_an_older_output_is_kept(tmp_path, name):
    bundle = shutil.copytree(STARTER, tmp_path / "bundle")
    os.truncate(bundle / name, 100)
    (out := tmp_path / "out.jsonl").write_text("older")
    run = link("--text", TEXT, "--models", bundle, "-o", out)
    assert run.returncode == 1 and run.stderr.startswith(f"error: {bundle / name} is damaged")
    assert out.read_text() == "older"


@pytest.mark.parametrize("role", ["{}", "--subset=@{}", "--kb={}"])
def test_an_input_is_never_overwritten(tmp_path, role):
    (path := tmp_path / "in.txt").write_text("aspirin")
    assert "is an input too" in link(role.format(path), "-o", path).stderr
    assert path.read_text() == "aspirin"


def test_an_older_output_stays_if_nothing_could_be_read(tmp_path):
    (out := tmp_path / "out.jsonl").write_text("older")
    assert link("-o", out, stdin='{"text": 5}').returncode == 1
    assert out.read_text() == "older"


def test_linking_imports_none_of_the_extras():
    code = "import sys, sublink.cli; sublink.Linker().link('aspirin'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "onnxruntime" in modules
    assert not {"torch", "transformers", "pyarrow", "ray", "tritonclient"}.intersection(modules)
