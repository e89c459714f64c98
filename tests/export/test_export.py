import json
import subprocess
import sys
from collections import Counter

import numpy as np
import onnx
import pytest

from sublink import Linker, SublinkError
from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle
from sublink.graphs import derive
from sublink_export.conversion.bundling import Recipe

FAMILIES = ["bert", "roberta", "distilbert", "electra", "mpnet"]
KB = '{"id": "X:1", "name": "aspirin"}\n{"id": "X:2", "name": "headache"}\n{"id": "X:3", "name": "tremor"}\n'


def operators(graph):
    return Counter((node.domain, node.op_type) for node in onnx.load_from_string(graph).graph.node)


@pytest.fixture
def kb(tmp_path):
    (path := tmp_path / "kb.jsonl").write_text(KB)
    return path


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tagger_of_each_family_passes_parity_and_is_fused(checkpoint, tmp_path, family):
    Recipe(tagger=checkpoint(family)).write(tmp_path / "bundle")
    graph = Bundle(tmp_path / "bundle").read("tagger.onnx")
    assert {domain for domain, _ in operators(graph)} == {""}
    fused = operators(derive(graph, "int8"))
    assert fused["com.microsoft", "MultiHeadAttention"] == 2
    assert fused["com.microsoft", "MatMulIntegerToFloat"] >= 12


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_packed_names_get_the_vectors_that_pytorch_gives_each_alone(checkpoint, tmp_path, pooling):
    import transformers

    folder, names = checkpoint(head=False), ["tremor", "a", "acute renal failure", "b 12"]
    Recipe(encoder=folder, pooling=pooling).write(tmp_path / "bundle")
    vectors = OnnxBackend(Bundle(tmp_path / "bundle"), precision="fp32").embed(names, packed=True)
    for name, vector in zip(names, vectors, strict=True):
        hidden = np.array(transformers.pipeline("feature-extraction", folder)(name)[0])
        expected = hidden[0] if pooling == "cls" else hidden.mean(0)
        np.testing.assert_allclose(vector, expected / np.linalg.norm(expected), atol=1e-5)


def test_an_encoder_s_id_follows_its_pooling_but_not_its_storage(checkpoint, tmp_path):
    folder, ids = checkpoint(head=False), []
    for pooling, compact in (("cls", False), ("cls", True), ("mean", False)):
        Recipe(encoder=folder, pooling=pooling, compact=compact).write(tmp_path / "bundle")
        ids.append(Bundle(tmp_path / "bundle").model("encoder").id)
    assert ids[0] == ids[1] != ids[2]


def test_a_graph_that_is_off_fails_the_export_and_writes_nothing(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr("sublink_export.conversion.packed._HIDDEN", 0.0)  # sentences now see each other
    with pytest.raises(SublinkError, match="away from PyTorch"):
        Recipe(tagger=checkpoint()).write(tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_a_checkpoint_that_cannot_fill_its_role_is_refused(checkpoint, tmp_path):
    folder = checkpoint(head=False)
    with pytest.raises(SublinkError, match="no weights for classifier"):
        Recipe(tagger=folder).write(tmp_path / "bundle")
    with pytest.raises(SublinkError, match="--pooling"):
        Recipe(encoder=folder).write(tmp_path / "bundle")


def test_a_folder_of_other_files_is_not_replaced(tmp_path, kb):
    with pytest.raises(SublinkError, match="not a bundle's"):
        Recipe().write(tmp_path)
    assert kb.read_text() == KB


def test_a_kb_is_embedded_again_for_a_new_encoder(checkpoint, tmp_path, kb):
    command = ["export", "--encoder", checkpoint(head=False), "--pooling", "mean", "-o", tmp_path / "bundle"]
    subprocess.run([sys.executable, "-m", "sublink", *command], check=True)
    for models in (None, tmp_path / "bundle"):
        linker = Linker(kb=kb, models=models)
        assert [m.concept for m in linker.link("Aspirin cured the headache.").mentions] == ["X:1", "X:2"]
    assert len(list(linker._kb.path.glob("vectors/*/"))) >= 2


def test_aliases_and_scores_are_learned_from_a_corpus(tmp_path, kb):
    rows = "{0}\t0\t11\tParacetamol\tChemical\tX:1\n{0}\t20\t26\ttremor\tDisease\tX:3\n"
    record = "{0}|t|Paracetamol induced tremor, not headache.\n{0}|a|\n" + rows + "\n"
    (corpus := tmp_path / "corpus.txt").write_text("".join(record.format(number) for number in range(100)))
    Recipe(aliases=[corpus], dev=[corpus], kb=kb).write(bundle := tmp_path / "bundle")
    assert (bundle / "aliases.tsv").read_text() == "Paracetamol\tX:1\t100\ntremor\tX:3\t100\n"
    assert json.loads((bundle / "bundle.json").read_text())["weights"] != Bundle().manifest.weights
    result = Linker(kb=kb, models=bundle).link("Paracetamol induced tremor.")
    assert [m.concept for m in result.mentions] == ["X:1", "X:3"]
