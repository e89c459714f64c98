"""Tiny T5 and GPT models, trained and exported by the commands, and then used."""

import json
from functools import cache

import pytest

from sublink import Linker
from sublink.backends.generation import generate, open_generator
from sublink.backends.onnx import cpu_graph
from sublink.backends.prompts import Allowed, Prompt
from sublink.bundle import Bundle
from sublink.decoding.answers import Listing
from sublink.decoding.wording import MAX_ANSWER, Wording
from sublink_kb.errors import InputError, UsageError

TEXT = "we saw gout after valproic acid."
STYLES = pytest.mark.parametrize("style", ["t5", "gpt"])


@pytest.fixture(scope="module")
def link(answerers, kb):
    @cache
    def linker(style):
        models = answerers(style) / "bundle"
        return Linker(models=models, kb=kb, device="cpu", paradigm="generative", spot=False)

    def run(style, text, **options):
        return [(m.text, m.concept) for m in linker(style).link(text, **options).mentions]

    return run


def opened(folder, precision="fp32"):
    return open_generator(Bundle(folder / "bundle"), precision, cpu_graph)


@STYLES
def test_it_finds_and_links_what_it_was_taught(link, style):
    assert link(style, f"lithium caused tremor in rats.\n\n{TEXT}") == [
        ("lithium", "X:2"),
        ("tremor", "X:5"),
        ("gout", "X:7"),
        ("valproic acid", "X:3"),
    ]
    assert link(style, "") == link(style, " \n") == []


def test_t5_writes_a_name_that_is_not_the_mention(link):
    assert link("t5", "aspirin caused hepatic in rats.") == [("aspirin", "X:1"), ("hepatic", "X:8")]


@STYLES
def test_a_subset_prunes_or_forces_as_the_mode_says(link, style):
    assert link(style, TEXT, subset="type:Disease") == [("gout", "X:7")]
    assert link(style, TEXT, subset="type:Disease", unlinked=True) == [
        ("gout", "X:7"),
        ("valproic acid", None),
    ]
    assert link(style, TEXT, subset="ids:X:7", mode="direct") == [("gout", "X:7"), ("valproic acid", "X:7")]
    assert link(style, TEXT, subset="ids:X:7", mode="threshold") == [("gout", "X:7")]


@STYLES
@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_each_prompt_of_a_batch_gets_its_own_task(answerers, style, precision):
    marks = generate(opened(answerers(style), precision), [Prompt(TEXT, task="topics"), Prompt(TEXT)])
    found = [(m.sentence, TEXT[m.start : m.end]) for m in marks]
    assert found == [(0, "valproic acid"), (1, "gout"), (1, "valproic acid")]


@STYLES
def test_the_answers_are_those_of_transformers(answerers, torch, style):
    from dataclasses import replace

    from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

    model, kind = opened(answerers(style)), {"t5": AutoModelForSeq2SeqLM, "gpt": AutoModelForCausalLM}[style]
    theirs, wording = kind.from_pretrained(answerers(style) / "checkpoint"), Wording(style, model.packer)
    start = wording.cues.get("entities", model.start_token)
    sources = [next(wording.finding("entities", text))[1] for text in (TEXT, "rats", "no gout in β-mice")]
    found = replace(model, start_token=start).decode(sources, [Listing(wording.end)] * 3, beams=1, margin=0)
    for source, (ours,) in zip(sources, found, strict=True):
        ids = source + ([start] if style == "gpt" else model.packer.suffix)
        (expected,) = theirs.generate(torch.tensor([ids]), max_new_tokens=MAX_ANSWER).tolist()
        assert list(ours.tokens) == expected[len(source) if style == "gpt" else 0 :]


@STYLES
def test_a_model_that_never_stops_is_stopped(answerers, style):
    ((answer,),) = opened(answerers(style)).decode([[5, 6]], [Listing(end=-1)], beams=1, margin=0)
    assert len(answer.tokens[1:]) == MAX_ANSWER


@STYLES
def test_a_sentence_longer_than_a_row_is_asked_in_pieces(answerers, style):
    model, text = opened(answerers(style)), "we saw gout after heparin " * 150
    pieces = list(Wording(style, model.packer).finding("entities", text))
    assert len(pieces) > 1
    assert all(len(source) <= model.packer.room for _, source in pieces)
    assert sum(len(piece.starts) for piece, _ in pieces) == 5 * 150
    assert all(text[m.start : m.end].strip() for m in generate(model, [Prompt(text)]))


@STYLES
def test_topics_are_the_models_own_and_keep_to_the_subset(sublink, answerers, kb, style):
    def topics(text, *flags):
        bundle = "--paradigm", "generative", "--models", answerers(style) / "bundle", "--kb", kb
        found = json.loads(sublink("topics", *bundle, "--text", text, *flags))["topics"]
        return [(topic["concept"], [(m["start"], m["end"]) for m in topic["mentions"]]) for topic in found]

    assert topics(TEXT) == [("X:3", [(18, 31)])]
    assert topics(TEXT, "--subset", "not ids:X:3") == topics("") == []


def test_topics_need_a_generator_that_learned_them(sublink, bundle, kb):
    with pytest.raises(InputError, match="knows no topics"):
        sublink("topics", "--method", "generative", "--models", bundle, "--kb", kb, "--text", TEXT)


def test_a_generator_refuses_the_prompts_that_it_does_not_have(answerers, bundle):
    with pytest.raises(UsageError, match="GPT has no prompt to normalize"):
        generate(opened(answerers("gpt")), [Prompt(TEXT, allowed=[Allowed(7, 11, ["gout"])])])
    with pytest.raises(UsageError, match="knows no topics"):
        generate(open_generator(Bundle(bundle), "fp32", cpu_graph), [Prompt(TEXT, task="topics")])


def test_a_gpt_whose_head_is_its_table_of_tokens_passes_the_parity_check(sublink, answerers, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = answerers("gpt") / "checkpoint"
    AutoModelForCausalLM.from_pretrained(source, tie_word_embeddings=True).save_pretrained(tmp_path / "tied")
    AutoTokenizer.from_pretrained(source).save_pretrained(tmp_path / "tied")
    sublink("export", "--generator", tmp_path / "tied", "--compact", "-o", tmp_path / "bundle")
    assert Bundle(tmp_path / "bundle").model("generator").style == "gpt"


def test_an_untaught_gpt_is_not_exported(sublink, bases, tmp_path):
    with pytest.raises(InputError, match="sublink train text-to-text"):
        sublink("export", "--generator", bases / "gpt", "-o", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


def test_training_says_what_is_wrong_with_its_inputs(sublink, bases, bert, corpus, indexed, tmp_path):
    for arguments, cause in [
        ((corpus, "--base", bert), "Choose a T5 or GPT-2"),
        ((corpus, "--base", bases / "t5", "--layers", 9), "has only 1"),
        ((corpus, "--base", bases / "t5", "--type", "Chemical"), "only the types Any"),
        ((indexed, "--base", bases / "t5"), "no labelled mentions"),
        ((corpus, "--base", bases / "t5", "--topics", corpus), "chemicals"),
    ]:
        with pytest.raises((InputError, UsageError), match=cause):
            sublink("train", "text-to-text", *arguments, "-o", tmp_path / "out")


@STYLES
def test_a_pruned_vocabulary_keeps_the_vectors_of_used_pieces_and_can_spell_the_rest(bases, style):
    from sublink_export.training.answering import load_answerer
    from sublink_export.training.pruning import prune_vocabulary

    model, old = load_answerer(str(bases / style), layers=None, dropout=0)

    def vectors(tokenizer):
        tables = model.get_input_embeddings(), model.get_output_embeddings()
        return [table.weight.data[tokenizer(TEXT).input_ids].tolist() for table in tables]

    before = vectors(old)
    new = prune_vocabulary(model, old, [TEXT], size=100, always='"')
    assert vectors(new) == before
    assert len(new.tokenize("a zebra")) > len(old.tokenize("a zebra"))
    assert new.decode(new("a zebra", add_special_tokens=False).input_ids) == "a zebra"
    assert model.config.eos_token_id == new.eos_token_id
