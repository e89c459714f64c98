"""A tiny world: a KB, a corpus, and a retriever and a reader trained on them by the real commands."""

import itertools
import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from sublink import Linker
from sublink.cli import app

DRUGS = ["aspirin", "lithium", "warfarin", "valproic acid", "heparin"]
DISEASES = ["tremor", "renal failure", "acute renal failure", "asthma", "gout"]
TEMPLATES = [
    "{drug} caused {disease} in rats.",
    "We saw {disease} after {drug}.",
    "Rats given {drug} had {disease}.",
]
CONCEPTS = {
    name: (f"X:{n}", "Chemical" if name in DRUGS else "Disease") for n, name in enumerate(DRUGS + DISEASES)
}
UNLISTED = {"shaking": "tremor"}  # in the corpus, but no name of the KB: only the retriever can bring it up


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def pubtator():
    for number, (template, drug, disease) in enumerate(
        itertools.product(TEMPLATES, DRUGS, [*DISEASES, *UNLISTED])
    ):
        text = template.format(drug=drug, disease=disease)
        yield from (f"{number}|t|{text}", f"{number}|a|")
        for name in (drug, disease):
            start, (concept, kind) = text.index(name), CONCEPTS[UNLISTED.get(name, name)]
            yield f"{number}\t{start}\t{start + len(name)}\t{name}\t{kind}\t{concept}"
        yield ""


@pytest.fixture(scope="session")
def new_encoder(tmp_path_factory):
    torch = pytest.importorskip("torch", reason="needs the export extra")
    transformers = pytest.importorskip("transformers", reason="needs the export extra")
    from sublink_export.training.vocabulary import learn_tokenizer

    tokenizer = learn_tokenizer(
        [" ".join([*CONCEPTS, *UNLISTED, *TEMPLATES, "α"]).lower()] * 9, size=400, max_length=128
    )

    def make(family="bert", layers=1, spread=0.02):
        folder = tmp_path_factory.mktemp(family)
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            hidden_size=32,
            num_hidden_layers=layers,
            num_attention_heads=2,
            max_position_embeddings=132,
            pad_token_id=0,
            initializer_range=spread,
            **{"hidden_dim" if family == "distilbert" else "intermediate_size": 64},
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def world(tmp_path_factory, new_encoder):
    import torch

    folder, encoder, threads = tmp_path_factory.mktemp("world"), new_encoder(), torch.get_num_threads()
    kb, corpus, names, bundle = (folder / name for name in ("kb.jsonl", "corpus.txt", "names", "bundle"))
    records = [{"id": i, "name": name, "types": [kind]} for name, (i, kind) in CONCEPTS.items()]
    records.append({"id": "X:99", "name": "rats", "types": ["Organism"]})
    kb.write_text("".join(json.dumps(record) + "\n" for record in records))
    corpus.write_text("\n".join(pubtator()))
    run("export", "-o", names, "--encoder", encoder, "--pooling", "mean")

    def train(role, out, *more, base=encoder):
        options = "--kb", kb, "--models", names, "--base", base, "--device", "cpu", "--learning-rate", 5e-3
        run("train", role, corpus, "-o", out, "--batch-size", 1024, *options, *more)
        return out

    torch.set_num_threads(1)
    retriever = train("retriever", folder / "retriever", "--epochs", 30)
    reader = train("reader", folder / "reader", "--epochs", 50, "--layers", 2)
    torch.set_num_threads(threads)
    run("export", "-o", bundle, "--models", names, "--retriever", retriever, "--reader", reader)
    return SimpleNamespace(**locals(), run=run, concepts=CONCEPTS)


@pytest.fixture(scope="session")
def tiny(world):
    """Spotting is off, so that every link is the paradigm's own."""
    return Linker(kb=world.kb, models=world.bundle, paradigm="ned-ner", spot=False, threshold=0.3, threads=1)
