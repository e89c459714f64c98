"""Training and exporting the retriever and the reader."""

import json

import numpy as np
import pytest

from sublink import Linker, SublinkError
from sublink.backends import reading, retrieving
from sublink.backends.cuda import BoundGraph, open_session
from sublink.backends.onnx import OnnxBackend
from sublink.backends.rows import Packer
from sublink.bundle import Bundle
from sublink.graphs import load_graph


@pytest.mark.parametrize("family", ["roberta", "distilbert", "electra", "mpnet"])
def test_each_family_trains_and_passes_parity(world, new_encoder, tmp_path, family):
    base = new_encoder(family, spread=0.15)
    for role in ("retriever", "reader"):
        world.train(role, tmp_path / role, "--epochs", 0.1, base=base)
    roles = "--retriever", tmp_path / "retriever", "--reader", tmp_path / "reader"
    world.run("export", "-o", tmp_path / "bundle", "--models", world.names, *roles)
    for role in ("retriever", "reader"):
        assert load_graph(Bundle(tmp_path / "bundle"), role, "int8").count(b"MultiHeadAttention") == 1


@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_plain_bi_encoder_gives_each_passage_one_probe(world, tmp_path, pooling):
    both = "--encoder", world.encoder, "--retriever", world.encoder, "--pooling", pooling
    world.run("export", "-o", tmp_path / "bundle", "--models", world.bundle, *both)
    backend, texts = (
        OnnxBackend(Bundle(tmp_path / "bundle"), precision="fp32"),
        ["renal failure", "gout in rats"],
    )
    (probes,) = backend.retrieve([texts])
    assert (probes.passages.tolist(), probes.saliences.tolist()) == ([0, 1], [1, 1])
    np.testing.assert_allclose(probes.vectors, backend.embed(texts), atol=1e-4)


def test_a_checkpoint_that_is_no_reader_is_told_how_to_become_one(world, tmp_path):
    with pytest.raises(SublinkError, match="sublink train reader --base"):
        world.run("export", "-o", tmp_path / "bundle", "--reader", world.encoder)
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize("role", ["retriever", "reader"])
def test_the_fp16_form_gives_what_fp32_gives(world, role):
    bundle, text = Bundle(world.bundle), "We saw acute renal failure after valproic acid."
    packer = Packer(bundle.read(f"{role}.tokenizer.json"), width := bundle.model(role).width)
    if role == "reader":
        rows, _ = reading.encode(packer, [reading.Question(text, ["renal failure", "gout"])])
    else:
        rows, _ = retrieving.encode(packer, [text, text])
    expected = open_session(load_graph(bundle, role, "fp32"), "cpu").run(None, rows._asdict())[0]
    actual = BoundGraph(load_graph(bundle, role, "fp16"), width, "cpu")(rows)
    np.testing.assert_allclose(actual[rows.segment_ids > 0], expected[rows.segment_ids > 0], atol=0.05)


def test_in_kb_training_learns_the_subsets_annotations_alone(world, tmp_path):
    world.train("retriever", tmp_path / "retriever", "--epochs", 15, "--subset", "type:Disease")
    world.run(
        "export", "-o", tmp_path / "bundle", "--models", world.bundle, "--retriever", tmp_path / "retriever"
    )

    def salient(bundle):
        (probes,) = OnnxBackend(Bundle(bundle)).retrieve([["aspirin caused gout in rats."]])
        return sorted(probes.ends[probes.saliences > 0.5].tolist())

    assert salient(world.bundle) == [len("aspirin"), len("aspirin caused gout")]
    assert salient(tmp_path / "bundle") == [len("aspirin caused gout")]


def test_a_subset_without_annotations_is_refused(world, tmp_path):
    with pytest.raises(SublinkError, match="no annotation links to a concept of --subset"):
        world.train("reader", tmp_path / "reader", "--subset", "type:Organism")


def test_dev_fits_a_threshold_for_each_mode_that_has_one(world, tmp_path):
    dev = "--dev", world.corpus, "--dev", world.corpus, "--kb", world.kb
    world.run("export", "-o", tmp_path / "bundle", "--models", world.bundle, "--reader", world.reader, *dev)
    thresholds = json.loads((tmp_path / "bundle" / "bundle.json").read_text())["thresholds"]["ned-ner"]
    assert thresholds.keys() == {"prune", "threshold"}
    linker = Linker(kb=world.kb, models=tmp_path / "bundle", paradigm="ned-ner", spot=False)
    assert [m.text for m in linker.link("We saw gout after aspirin.").mentions] == ["gout", "aspirin"]
