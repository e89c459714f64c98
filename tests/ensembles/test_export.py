import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from sublink import Linker, SublinkError
from sublink.bundle import Bundle
from sublink.cli import app
from sublink_export.conversion.bundling import Recipe
from sublink_export.conversion.ensemble_fitting import least_squares
from sublink_kb.errors import SublinkWarning


def weights(bundle):
    return [member.weights for member in Bundle(bundle).model("tagger").members]


def export(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    record = (
        "{0}|t|Rats drank water.\n{0}|a|Then lithium caused tremor and thirst.\n"
        "{0}\t23\t30\tlithium\tChemical\tX:1\n{0}\t38\t44\ttremor\tDisease\tX:2\n\n"
    )
    path = tmp_path_factory.mktemp("dev") / "dev.pubtator"
    path.write_text("".join(map(record.format, range(100))))
    return path


@pytest.fixture(scope="module")
def rivals(lookup):
    """On diseases the first is right. On chemicals both err: by 0.2 on lithium, and by 0.4 on water."""
    return (
        lookup({"lithium": {"B-Chemical": 0.8}, "tremor": {"B-Disease": 1}}),
        lookup({"lithium": {"B-Chemical": 1}, "water": {"B-Chemical": 0.4}, "thirst": {"B-Disease": 1}}),
    )


def test_each_types_weights_and_then_the_scores_are_fitted_on_dev(rivals, dev, kb, tmp_path):
    done = export("--ensemble", rivals[0], "--ensemble", rivals[1], "--dev", dev, "--kb", kb, "-o", tmp_path)
    assert "Chemical 0.80, Disease 1.00" in done.stderr
    # Errors that are independent are weighted by their inverse squares: 1 / 0.04 to 1 / 0.16.
    assert weights(tmp_path) == [{"Chemical": 0.8, "Disease": 1}, {"Chemical": 0.2, "Disease": 0}]
    assert Bundle(tmp_path).manifest.weights["span"] != Bundle().manifest.weights["span"]
    found = Linker(models=tmp_path, kb=kb).link("Then lithium caused tremor and thirst.", spot=False).mentions
    assert [mention.concept for mention in found] == ["X:1", "X:2"]


def test_weights_that_are_given_are_not_tuned(rivals, combine, dev, kb):
    bundle = combine(rivals[0], f"{rivals[1]}=3", dev=[dev], kb=kb)
    assert weights(bundle) == [{"Chemical": 0.25, "Disease": 0.25}, {"Chemical": 0.75, "Disease": 0.75}]


def test_a_type_that_dev_lacks_and_a_useless_member_are_reported(lookup, combine, dev, kb):
    right = lookup({"lithium": {"B-Chemical": 1}, "BRCA1": {"B-Gene": 1}, "tremor": {"B-Disease": 1}})
    wrong, gene = lookup({"water": {"B-Chemical": 1}}), lookup({"TP53": {"B-Gene": 1}})
    with pytest.warns(SublinkWarning) as caught:
        bundle = combine(right, wrong, gene, dev=[dev], kb=kb)
    said = " ".join(str(warning.message) for warning in caught)
    assert 'no mention of the type "Gene"' in said and "tagger2 has no weight" in said
    assert weights(bundle)[1:] == [{"Chemical": 0}, {"Gene": 0.5}]


def test_types_that_differ_only_in_case_are_reported(lookup, combine):
    with pytest.warns(SublinkWarning, match='"DRUG" and "Drug" are not averaged'):
        combine(lookup({"a": {"B-DRUG": 1}}), lookup({"a": {"B-Drug": 1}}))


def test_the_weights_of_many_members_are_the_best_there_are():
    assert least_squares(np.diag([1.0, 2, 4, 4])) == pytest.approx([0.5, 0.25, 0.125, 0.125])
    errors = np.array([[1.0, 0], [0, 1], [3, 1]])  # without the limit at 0, the last would be negative
    assert least_squares(errors @ errors.T) == pytest.approx([0.5, 0.5, 0])
    assert least_squares(np.zeros((2, 2))) == pytest.approx([0.5, 0.5])


def test_an_ensemble_needs_its_sources_no_more_and_can_join_another(rivals, combine, genes, kb, tmp_path):
    copies = [shutil.copytree(source, tmp_path / str(number)) for number, source in enumerate(rivals)]
    pair = combine(f"{copies[0]}=3", copies[1])
    shutil.rmtree(tmp_path)
    three = combine(pair, genes)
    assert [own["Chemical"] for own in weights(three)] == [0.375, 0.125, 0.5]
    assert sorted(p.name for p in three.glob("tagger*.onnx")) == [f"tagger{n}.onnx" for n in (1, 2, 3)]
    assert Linker(models=three, kb=kb).link("BRCA1", spot=False).mentions[0].type == "Gene"


def test_only_an_ensemble_has_the_newer_format_and_its_id_follows_its_weights(rivals, combine):
    even, uneven = combine(*rivals), combine(f"{rivals[0]}=2", rivals[1])
    assert [json.loads((path / "bundle.json").read_bytes())["format"] for path in (rivals[0], even)] == [1, 2]
    assert Bundle(even).model("tagger").id != Bundle(uneven).model("tagger").id


def test_another_export_keeps_the_ensemble_unless_it_brings_a_tagger(mixed, tmp_path):
    transformers = pytest.importorskip("transformers", reason="needs the export extra")
    Recipe(base=mixed).write(tmp_path / "kept")
    assert Bundle(tmp_path / "kept").id == Bundle(mixed).id
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na")
    transformers.BertTokenizerFast(str(tmp_path / "vocab.txt")).save_pretrained(tmp_path / "new")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=6, id2label={0: "O", 1: "B-Drug"}, **sizes)
    transformers.BertForTokenClassification(config).save_pretrained(tmp_path / "new")
    Recipe(tagger=str(tmp_path / "new"), base=mixed).write(tmp_path / "kept")
    assert Bundle(tmp_path / "kept").manifest.format == 1
    assert {path.stem for path in (tmp_path / "kept").glob("tagger*")} == {"tagger", "tagger.tokenizer"}


def test_a_damaged_member_is_named(mixed, kb, tmp_path):
    copy = shutil.copytree(mixed, tmp_path / "copy")
    (copy / "tagger2.onnx").write_bytes(b"cut short")
    with pytest.raises(SublinkError, match=r"tagger2\.onnx is damaged"):
        Linker(models=copy, kb=kb)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--ensemble starter", "two bundles or more"),
        ("--ensemble starter --ensemble starter=2", "the same tagger"),
        ("--ensemble starter --ensemble other=0", "a weight above 0"),
        ("--ensemble starter --ensemble ./starter", "starter is not a bundle"),
        ("--ensemble starter --tagger checkpoint", "Export the --tagger first"),
        ("--ensemble starter --repository models", "export the bundle first"),
    ],
)
def test_a_wrong_command_says_what_to_do_and_writes_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SublinkError, match=cause):
        export("-o", "out", *arguments.split())
    assert not (tmp_path / "out").exists()
