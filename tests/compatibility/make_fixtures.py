"""Write a tiny bundle, KB, topic ranker and batch folders, for a format version that is new.

    python -m tests.compatibility.make_fixtures

A folder that exists is never made again: it stands for what a user stored with an earlier release.
"""

import itertools
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import msgspec

from sublink import Linker, bundle, read
from sublink.batch import folder
from sublink.cli import app
from sublink.topics import ranker
from sublink.topics.counting import Example, count_habits
from sublink.topics.evidence import Gatherer
from sublink_kb import store
from sublink_kb.building import store_thresholds

FIXTURES = Path(__file__).parents[1] / "fixtures"
DRUGS = {"aspirin": "X:1", "lithium": "X:2", "heparin": "X:3"}
DISEASES = {"tremor": "X:5", "shaking": "X:5", "gout": "X:6", "renal failure": "X:7"}
TEMPLATES = ("{0} caused {1} in rats.", "we saw {1} after {0}.")


def run(line: str, *more: object) -> None:
    assert not app([*line.split(), *map(str, more)], standalone_mode=False)


def write_corpus() -> None:
    lines = []
    for number, (template, *pair) in enumerate(itertools.product(TEMPLATES, DRUGS, DISEASES)):
        text = template.format(*pair)
        lines += [f"{number}|t|{text}", f"{number}|a|"]
        for name, kind in zip(pair, ("Chemical", "Disease"), strict=True):
            start, curie = text.index(name), (DRUGS | DISEASES)[name]
            lines.append(f"{number}\t{start}\t{start + len(name)}\t{name}\t{kind}\t{curie}")
    Path("corpus.txt").write_text("\n".join(lines))


def write_base() -> None:
    import torch
    from transformers import BertConfig, BertModel

    from sublink_export.training.vocabulary import learn_tokenizer

    words = [*DRUGS, *DISEASES, *TEMPLATES]
    tokenizer = learn_tokenizer(words * 9, size=200, max_length=128)
    sizes = {"hidden_size": 32, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = BertConfig(vocab_size=len(tokenizer), max_position_embeddings=132, **sizes)
    BertModel(config).save_pretrained("base")
    tokenizer.save_pretrained("base")


def write_gpt() -> None:
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, GPT2TokenizerFast

    end, pieces = "<|endoftext|>", ByteLevelBPETokenizer()
    words = [f'{word} {word} "{word}"' for word in (*DRUGS, *DISEASES, *TEMPLATES)]
    pieces.train_from_iterator(words * 9, vocab_size=400, special_tokens=[end], show_progress=False)
    tokenizer = GPT2TokenizerFast(tokenizer_object=pieces._tokenizer, eos_token=end)
    sizes = {"n_embd": 32, "n_inner": 32, "n_layer": 2, "n_head": 2, "n_positions": 384}
    config = GPT2Config(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **sizes)
    GPT2LMHeadModel(config).save_pretrained("gpt")
    tokenizer.save_pretrained("gpt")


def every_role(out: Path) -> None:
    train = "corpus.txt --base base --learning-rate 5e-3 --device cpu"
    run(f"train tagger {train} --epochs 80 --batch-size 128 -o tagger")
    names = "--encoder base --pooling mean --aliases corpus.txt --kb kb.csv"
    run(f"export --compact --tagger tagger {names} -o names")
    train += " --kb kb.csv"
    run(f"train retriever {train} --models names --epochs 80 --batch-size 1024 -o retriever")
    run(f"train reader {train} --models names --epochs 250 --batch-size 1024 -o reader")
    run(f"train generator {train} --decoder-layers 1 --epochs 300 --batch-size 256 --swap 0 -o gen")
    run("export --compact --models names --retriever retriever --reader reader --generator gen -o", out)


def ensemble_and_text_to_text(out: Path) -> None:
    write_gpt()
    train = "corpus.txt --learning-rate 5e-3 --device cpu --batch-size 256"
    run(f"train tagger {train} --base base --epochs 160 --seed 1 -o tagger")
    run(f"train text-to-text {train} --base gpt --kb kb.csv --epochs 400 --dropout 0 -o answerer")
    run("export --compact --models bundle --tagger tagger --generator answerer -o second")
    run("export --models second --ensemble bundle --ensemble second=2 -o", out)


BUNDLES = {1: every_role, 2: ensemble_and_text_to_text}  # what each format brought


def write_ranker(out: Path) -> None:
    """The starter's network, with a tiny corpus's counts. With a manifest, it is laid over bundle-1."""
    linker = Linker(kb="kb", models="bundle", device="cpu")
    kb, examples = linker._kb, []
    for result in linker.link_many(read("abstracts.xml")):
        topic = kb.find_id(result.mentions[0].concept)
        examples.append(Example(Gatherer(kb)(result, spot=True, overrides=None), frozenset([topic]), 1))
    stored = msgspec.structs.replace(ranker._read(bundle.Bundle()), habits=count_habits(examples * 9, kb))
    whole, base = Path(shutil.copytree("bundle", "ranking")), linker._bundle.manifest
    (whole / ranker.FILE).write_bytes(stored.to_bytes())
    bundle.write_manifest(whole, base.models, base.weights, base.thresholds)
    out.mkdir()
    for name in (ranker.FILE, bundle.MANIFEST):
        shutil.copy(whole / name, out)


def main() -> None:
    models, kb = FIXTURES / f"bundle-{bundle.FORMAT}", FIXTURES / f"kb-{store.FORMAT}"
    linked = FIXTURES / f"batch-{folder.FORMAT}"
    with tempfile.TemporaryDirectory() as work, chdir(work):  # so that the stored paths are short
        os.environ["SUBLINK_CACHE"] = f"{work}/cache"
        shutil.copytree(FIXTURES / "sources", work, dirs_exist_ok=True)
        shutil.copytree(FIXTURES / "bundle-1", "bundle")
        if not models.exists():
            write_corpus()
            write_base()
            BUNDLES[bundle.FORMAT](models)
        if not kb.exists():
            run("kb build kb.csv --models bundle -o whole")
            run("kb subset type:Disease,Chemical --kb whole --models bundle -o", kb)
            store_thresholds(kb, "ner-ned", {"threshold": 0.25, "prune": 0.25})
        shutil.copytree(kb, "kb")
        if not linked.exists():
            run("batch base.xml update.xml --kb kb --models bundle --device cpu --workers 1 -o", linked)
        if not (topics := FIXTURES / f"topics-{ranker.FORMAT}").exists():
            write_ranker(topics)
        if not (indexed := FIXTURES / f"batch-{folder.FORMAT}-topics").exists():
            shutil.copytree(FIXTURES / "topics-1", "bundle", dirs_exist_ok=True)
            run("batch abstracts.xml --topics --kb kb --models bundle --device cpu --workers 1 -o", indexed)
    for lock in FIXTURES.rglob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    main()
