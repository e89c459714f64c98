import itertools
import json
import string
from functools import cache

import pytest
from typer.testing import CliRunner

from sublink.cli import app

DRUGS = {"aspirin": "X:1", "lithium": "X:2", "valproic acid": "X:3", "heparin": "X:4"}
DISEASES = {"tremor": "X:5", "renal failure": "X:6", "gout": "X:7", "hepatic": "X:8"}
NAMES = {"X:8": "hepatitis"}
TEMPLATES = ("{0} caused {1} in rats.", "we saw {1} after {0}.", "in mice and dogs {0} caused no {1}.")


@pytest.fixture(scope="session")
def sublink():
    def run(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.fixture(scope="package")
def torch():
    torch = pytest.importorskip("torch", reason="needs the export extra")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch
    torch.set_num_threads(before)


@pytest.fixture(scope="package")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("kb") / "kb.jsonl"
    records = [
        {"id": curie, "name": NAMES.get(curie, name), "types": [kind]}
        for kind, concepts in (("Chemical", DRUGS), ("Disease", DISEASES))
        for name, curie in concepts.items()
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="package")
def corpus(tmp_path_factory):
    lines = []
    for number, (template, *pair) in enumerate(itertools.product(TEMPLATES, DRUGS, DISEASES)):
        text = template.format(*pair)
        lines += [f"{number}|t|{text}", f"{number}|a|"]
        for name in pair:
            start, curie = text.index(name), (DRUGS | DISEASES)[name]
            lines.append(f"{number}\t{start}\t{start + len(name)}\t{name}\tAny\t{curie}")
        lines.append("")
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="package")
def bert(torch, tmp_path_factory):
    from transformers import BertConfig, BertModel

    from sublink_export.training.vocabulary import learn_tokenizer

    folder = tmp_path_factory.mktemp("bert")
    tokenizer = learn_tokenizer([*DRUGS, *DISEASES, *NAMES.values(), *TEMPLATES], size=400, max_length=128)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 1, "num_attention_heads": 4}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="package")
def trained(sublink, bert, corpus, kb, tmp_path_factory):
    """A checkpoint that has learned the corpus."""
    out = tmp_path_factory.mktemp("trained")
    options = [
        "--decoder-layers",
        2,
        "--epochs",
        70,
        "--batch-size",
        256,
        "--learning-rate",
        4e-3,
        "--swap",
        0,
    ]
    sublink("train", "generator", corpus, "--base", bert, "--kb", kb, "-o", out, "--device", "cpu", *options)
    return out


@pytest.fixture(scope="package")
def bundle(sublink, trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("bundle")
    sublink("export", "--generator", trained, "--compact", "-o", out)
    return out


def _tokenizer(family):
    """Of single letters, with each family's own way of writing spaces and of framing a text."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    if family == "bart":  # with plain brackets for markers, as GENRE has
        pieces = ["<s>", "<pad>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        merges = [("Ġ", letter) for letter in "{}[]" + string.ascii_lowercase]
        vocabulary = {piece: n for n, piece in enumerate(pieces + [a + b for a, b in merges])}
        tokenizer = Tokenizer(models.BPE(vocabulary, merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.post_processor = processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 0), add_prefix_space=False
        )
    else:
        pieces = [
            "<unk>",
            "<pad>",
            "</s>",
            "▁",
            *string.ascii_letters,
            *(f"▁{c}" for c in "{}[]abcdefghijkl"),
        ]
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>")


@pytest.fixture(scope="package", params=["bart", "t5", "flan-t5"])
def untrained(request, torch, sublink, tmp_path_factory):
    """A checkpoint with random weights, which marks and names at random, and its bundle."""
    from transformers import AutoConfig, AutoModelForSeq2SeqLM

    folder, tokenizer = tmp_path_factory.mktemp(request.param), _tokenizer(request.param)
    t5 = {"num_layers": 2, "num_heads": 3, "d_kv": 16, "d_ff": 48, "relative_attention_max_distance": 20}
    bart = {"layers": 2, "attention_heads": 4, "ffn_dim": 48}
    sizes = {
        "bart": {f"{side}coder_{key}": value for side in ("en", "de") for key, value in bart.items()}
        | {"init_std": 0.2, "scale_embedding": True, "forced_eos_token_id": None},
        "t5": t5,
        "flan-t5": t5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
    }[request.param]
    tokens = {"vocab_size": len(tokenizer), "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param.removeprefix("flan-"), d_model=32, **tokens, **sizes)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder / "checkpoint")
    tokenizer.save_pretrained(folder / "checkpoint")
    sublink("export", "--generator", folder / "checkpoint", "-o", folder / "bundle")
    return folder


def _word_tokenizer(style):
    """Knows the corpus's words, and "zebra", which no corpus uses. T5's has no piece for a Greek letter."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    text = " ".join([*DRUGS, *DISEASES, *NAMES.values(), *TEMPLATES, *TEMPLATES, 'zebra "'])
    if style == "gpt":
        tokenizer, end = Tokenizer(models.BPE()), "<|endoftext|>"
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=[end], initial_alphabet=alphabet, show_progress=False)
        tokenizer.train_from_iterator([text, *DRUGS], trainer)
        return PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=end)
    words = f"{text} find entities: topics: normalize entity context:".replace(".", "").split()
    pieces = ["<pad>", "</s>", "<unk>", *sorted({f"▁{word}" for word in words}), *"▁" + string.printable[:94]]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>")


@pytest.fixture(scope="package")
def bases(torch, tmp_path_factory):
    """A T5 and a GPT-2 with random weights, in folders named for their styles."""
    from transformers import GPT2Config, GPT2LMHeadModel, T5Config, T5ForConditionalGeneration

    folder = tmp_path_factory.mktemp("bases")
    t5, gpt = _word_tokenizer("t5"), _word_tokenizer("gpt")
    torch.manual_seed(0)
    sizes = {"d_model": 48, "d_kv": 12, "d_ff": 64, "num_layers": 1, "num_heads": 4}
    t5_model = T5ForConditionalGeneration(T5Config(len(t5), **sizes, decoder_start_token_id=0))
    sizes = {"n_positions": 400, "n_embd": 48, "n_layer": 2, "n_head": 4, "n_inner": 64}
    sizes |= {"initializer_range": 0.1, "tie_word_embeddings": False}  # it learns to copy sooner so
    gpt_model = GPT2LMHeadModel(GPT2Config(len(gpt), **sizes, bos_token_id=0, eos_token_id=0))
    for style, parts in {"t5": (t5, t5_model), "gpt": (gpt, gpt_model)}.items():
        for part in parts:
            part.save_pretrained(folder / style)
    return folder


@pytest.fixture(scope="package")
def indexed(tmp_path_factory):
    """Records whose one topic is their drug."""
    records = [
        {"title": template.format(drug, disease), "text": "", "chemicals": [DRUGS[drug]]}
        for template, drug, disease in itertools.product(TEMPLATES, DRUGS, DISEASES)
    ]
    path = tmp_path_factory.mktemp("indexed") / "indexed.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="package")
def answerers(sublink, bases, corpus, indexed, kb, tmp_path_factory):
    """For a style, a folder with a `checkpoint` that has learned the corpus, and its `bundle`."""

    @cache
    def make(style):
        folder = tmp_path_factory.mktemp(style)
        data = corpus, "--topics", indexed, "--kb", kb, "--base", bases / style, "--vocabulary-size", 500
        options = "--epochs", 40, "--batch-size", 384, "--learning-rate", 4e-3, "--dropout", 0
        sublink("train", "text-to-text", *data, *options, "--device", "cpu", "-o", folder / "checkpoint")
        sublink("export", "--generator", folder / "checkpoint", "-o", folder / "bundle")
        return folder

    return make
