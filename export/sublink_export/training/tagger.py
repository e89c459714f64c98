"""Train the tagger: token classification on sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from transformers import AutoModelForTokenClassification

from sublink.document import Document
from sublink_export.training.heads import Heads, Reading
from sublink_export.training.loop import Run
from sublink_export.training.pretrained import load_model, load_tokenizer
from sublink_export.training.recipe import fields_of
from sublink_export.training.rows import Packer
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.tagged_text import Names, Tagged, TaggedText
from sublink_export.training.tags import (
    gold_spans,
    label_names,
    predict,
    retype,
    span_scores,
    to_labels,
    types_of,
)
from sublink_export.training.teachers import TEMPERATURE, soft_labels
from sublink_export.training.tokens import WindowSampler, read_corpus, tokenize
from sublink_kb.errors import InputError, UsageError
from sublink_kb.readers import read_concepts

Scores = dict[str, dict[str, dict[str, float]]]


@dataclass(frozen=True, slots=True, kw_only=True)
class TaggerRecipe:
    corpora: Sequence[Weighted]
    base: str
    layers: int | None = None
    renames: Mapping[str, str] = field(default_factory=dict)  # if any are given, other types are not learned
    auxiliary: Sequence[Weighted] = ()
    teachers: Sequence[Path] = ()
    unlabelled: Sequence[Weighted] = ()
    kb: Sequence[Path] = ()
    swap: float = 0.15
    dev: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if bool(self.teachers) != bool(self.unlabelled):
            raise UsageError("--teacher labels the --unlabelled text. Give both, or neither.")


def _annotated(
    path: Path,
    renames: Mapping[str, str],
    *,
    keep_others: bool = False,
    without: frozenset[str] = frozenset(),
) -> list[Document]:
    documents = read_corpus(path, without=without)
    if not (found := types_of(documents)):
        raise InputError(f"{path} has no labelled mentions. Give a corpus with annotations, as in PubTator.")
    if not types_of(documents := retype(documents, renames, keep_others=keep_others)):
        raise UsageError(f"--type names none of the types in {path}: {', '.join(sorted(found))}. Add one.")
    return documents


def train_tagger(recipe: TaggerRecipe, out: Path, settings: Settings, *, cache: Path | None = None) -> Scores:
    """Returns the span scores on each dev file. `cache` keeps the teachers' labels for other runs."""
    run = Run(out, settings, fields_of(recipe))
    dev = {path: _annotated(path, recipe.renames) for path in recipe.dev}
    held_out = frozenset(document.text for documents in dev.values() for document in documents)
    main = [_annotated(c.path, recipe.renames, without=held_out) for c in recipe.corpora]
    auxiliary = [
        _annotated(c.path, recipe.renames, keep_others=True, without=held_out) for c in recipe.auxiliary
    ]
    types = sorted(set().union(*map(types_of, main)))
    for path, documents in dev.items():
        if types_of(documents).isdisjoint(types):
            raise UsageError(f"{path} labels none of {', '.join(types)}. Rename its types with --type.")
    all_types = types + sorted(set().union(*map(types_of, auxiliary)) - set(types))
    labels, one_hot = label_names(types), np.eye(2 * len(all_types) + 1, dtype=np.float16)

    tokenizer = load_tokenizer(recipe.base)
    model = load_model(AutoModelForTokenClassification, recipe.base, layers=recipe.layers, labels=labels)
    names = Names(read_concepts(recipe.kb) if recipe.kb else (), types, tokenizer)
    if recipe.kb and not len(names.types):
        raise UsageError(f"--kb has no concept of the type {' or '.join(types)}. Rename types with --type.")
    corpora, readings = [], []
    for number, documents in enumerate(main + auxiliary):
        tokens = tokenize(documents, tokenizer)
        corpora.append(Tagged(tokens, one_hot[to_labels(gold_spans(documents, all_types), tokens)]))
        readings.append(Reading(frozenset(types_of(documents)), private=number >= len(main)))
    texts = [tokenize(read_corpus(text.path, without=held_out), tokenizer) for text in recipe.unlabelled]
    taught = soft_labels(
        recipe.teachers, texts, tokenizer=tokenizer, labels=labels, device=run.device, cache=cache
    )
    for tokens, soft in zip(texts, taught, strict=True):
        corpora.append(
            Tagged(tokens, np.pad(soft.astype(np.float16), ((0, 0), (0, len(one_hot) - len(labels)))))
        )
        readings.append(Reading(frozenset(types), temperature=TEMPERATURE))

    weights = [corpus.weight for corpus in (*recipe.corpora, *recipe.auxiliary, *recipe.unlabelled)]
    sampler = WindowSampler([corpus.tokens for corpus in corpora], weights, settings.batch_size)
    packer = Packer(model.config)
    draw = TaggedText(corpora, sampler, names, swap=recipe.swap, tokenizer=tokenizer, packer=packer)
    heads = Heads(model, all_types, readings)
    run.fit(heads, draw, heads, steps=sampler.steps(settings.epochs))

    scores = {}
    for path, documents in dev.items():
        tokens = tokenize(documents, tokenizer)
        scores[str(path)] = span_scores(predict(model, tokenizer, tokens).argmax(1), tokens, documents, types)
    run.finish(model, tokenizer, scores)
    return scores
