import itertools
import json

import pytest
import torch
from transformers import BertConfig, BertForMaskedLM
from typer.testing import CliRunner

from sublink.cli import app
from sublink_export.training.vocabulary import learn_tokenizer

DRUGS = ["aspirin", "lithium", "warfarin", "valproic acid", "caffeine", "heparin"]
DISEASES = ["tremor", "renal failure", "asthma", "gout", "hepatitis"]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def write_corpus(tmp_path_factory):
    """Sentences with a drug and a disease. A type of None leaves those mentions unlabelled."""

    def write(template="{} caused {} in rats.", chemical="Chemical", disease="Disease", drugs=DRUGS):
        lines = []
        for number, pair in enumerate(itertools.product(drugs, DISEASES)):
            text = template.format(*pair)
            lines += [f"{number}|t|{text}", f"{number}|a|"]
            for name, kind in zip(pair, (chemical, disease), strict=True):
                if kind:
                    start = text.index(name)
                    lines.append(f"{number}\t{start}\t{start + len(name)}\t{name}\t{kind}\t-")
            lines.append("")
        path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.fixture(scope="session")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    text = " ".join([*DRUGS, *DISEASES, "caused in rats mice dogs and we saw after"])
    tokenizer = learn_tokenizer([text], size=400, max_length=128)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
    )
    torch.manual_seed(0)
    BertForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def write_kb(tmp_path_factory):
    def write(concepts):
        path = tmp_path_factory.mktemp("kb") / "kb.jsonl"
        records = ({"id": i, "name": n[0], "synonyms": n[1:], "types": [t]} for i, t, *n in concepts)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture(scope="session")
def train():
    """Run `sublink train` in this process, and return what it printed."""

    def run(*arguments):
        result = CliRunner().invoke(app, ["train", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run
