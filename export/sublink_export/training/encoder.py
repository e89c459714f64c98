"""Train the name encoder by self-alignment, as in SapBERT (Liu and others, 2021)."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, BertConfig, BertModel

from sublink.evaluation.gold import read_id_map
from sublink_export.training.loop import Arrays, Batch, Run, mixed_precision, to_device
from sublink_export.training.pretrained import load_model, load_tokenizer
from sublink_export.training.recipe import fields_of
from sublink_export.training.rows import Packer, ranges
from sublink_export.training.settings import Settings
from sublink_export.training.synonyms import Synonyms, read_mentions
from sublink_export.training.tokens import bracket, encode
from sublink_export.training.vocabulary import learn_tokenizer
from sublink_kb.errors import InputError, UsageError, did_you_mean
from sublink_kb.readers import read_concepts

_MAX_LENGTH = 64
_HEAD_WIDTH = 32
_NAMES_AT_ONCE = {"cpu": 512, "cuda": 8192}
_ALPHA, _BETA, _BASE, _MARGIN = 2.0, 50.0, 0.5, 0.2


@dataclass(frozen=True, slots=True, kw_only=True)
class EncoderRecipe:
    """Without a `base`, a new BERT is made, of `layers` (1 unless given), `width` and `vocabulary_size`."""

    kb: Sequence[Path]
    corpora: Sequence[Path] = ()
    base: str | None = None
    layers: int | None = None
    width: int = 128
    vocabulary_size: int = 14_000
    favour: Mapping[str, float] = field(default_factory=dict)
    id_map: Path | None = None
    dev: Sequence[Path] = ()


def multi_similarity_loss(vectors: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The loss of Wang and others (2019), over the pairs that are within a margin of being misranked."""
    with torch.autocast(vectors.device.type, enabled=False):  # bf16 cannot tell close cosines apart
        similarity = vectors @ vectors.T
        other = labels[:, None] != labels[None, :]
        same = (~other).fill_diagonal_(False)
        mined = similarity.detach()
        positive = same & (mined - _MARGIN < mined.masked_fill(~other, -2).amax(1, keepdim=True))
        negative = other & (mined + _MARGIN > mined.masked_fill(~same, 2).amin(1, keepdim=True))
        pull = ((-_ALPHA * (similarity - _BASE)).exp() * positive).sum(1).log1p() / _ALPHA
        push = ((_BETA * (similarity - _BASE)).exp() * negative).sum(1).log1p() / _BETA
        return (pull + push).mean()


@dataclass(frozen=True, slots=True)
class _NameBatches:
    synonyms: Synonyms
    size: int
    tokenizer: Any
    packer: Packer

    def pack(self, texts: Sequence[str]) -> Arrays:
        ids, lengths = encode(texts, self.tokenizer)
        kept = np.minimum(lengths, _MAX_LENGTH - 2)
        ids, lengths, _ = bracket(ids[ranges(np.cumsum(lengths) - lengths, kept)], kept, self.tokenizer)
        names = np.repeat(np.arange(len(texts)), lengths)
        return self.packer.pack(ids, lengths) | {"names": names, "lengths": lengths}

    def __call__(self, rng: np.random.Generator) -> Arrays:
        texts, labels = self.synonyms.draw(self.size, rng)
        return self.pack(texts) | {"labels": labels}


def _embed(model: Any, packer: Packer, batch: Batch) -> torch.Tensor:
    states = (
        model(**packer.inputs(batch)).last_hidden_state.flatten(0, 1).index_select(0, batch["slots"]).float()
    )
    sums = states.new_zeros(len(batch["lengths"]), states.shape[1]).index_add(0, batch["names"], states)
    return torch.nn.functional.normalize(sums)  # the mean points the same way


@torch.inference_mode()
def _accuracy(model: Any, batches: _NameBatches, dev: Mapping[str, set[tuple[str, str]]]) -> dict[str, Any]:
    """How often the nearest name has the right concept, over distinct mentions that match no name."""
    synonyms, size = batches.synonyms, _NAMES_AT_ONCE[model.device.type]

    def embed(texts: Sequence[str]) -> torch.Tensor:
        packed = (batches.pack(texts[at : at + size]) for at in range(0, len(texts), size))
        with mixed_precision(model.device):
            return torch.cat([_embed(model, batches.packer, to_device(p, model.device)) for p in packed])

    index, scores = embed(synonyms.names), {}
    for name, mentions in dev.items():
        asked = [
            (key, i) for key, i in sorted(mentions) if i in synonyms.numbers and key not in synonyms.owner
        ]
        accuracy = None
        if asked:
            queries = torch.split(embed([key for key, _ in asked]), 64)
            nearest = torch.cat([(some @ index.T).argmax(1) for some in queries]).cpu().numpy()
            accuracy = round(
                100 * np.mean(synonyms.labels[nearest] == [synonyms.numbers[i] for _, i in asked]), 2
            )
        scores[name] = {"mentions": len(asked), "accuracy": accuracy}
    return scores


def _new_encoder(recipe: EncoderRecipe, synonyms: Synonyms) -> tuple[Any, Any]:
    drawn = synonyms.sample(min(len(synonyms.names) * 4, 400_000), np.random.default_rng(0))
    texts = [synonyms.names[number] for number in drawn.tolist()]
    tokenizer = learn_tokenizer(texts, size=recipe.vocabulary_size, max_length=_MAX_LENGTH)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=recipe.width,
        num_hidden_layers=recipe.layers or 1,
        num_attention_heads=recipe.width // _HEAD_WIDTH,
        intermediate_size=4 * recipe.width,
        max_position_embeddings=_MAX_LENGTH,
        attention_probs_dropout_prob=0.0,
        hidden_dropout_prob=0.05,
    )
    return tokenizer, BertModel(config)


def _record_pooling(out: Path, width: int) -> None:
    """In the files that sentence-transformers reads."""
    steps = (("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize"))
    files = {
        "1_Pooling/config.json": {"word_embedding_dimension": width, "pooling_mode_mean_tokens": True},
        "sentence_bert_config.json": {"max_seq_length": _MAX_LENGTH},
        "modules.json": [
            {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for n, (path, kind) in enumerate(steps)
        ],
    }
    (out / "1_Pooling").mkdir(exist_ok=True)
    for name, content in files.items():
        (out / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def train_encoder(recipe: EncoderRecipe, out: Path, settings: Settings) -> dict[str, Any]:
    """Returns the accuracy on each dev file."""
    if recipe.width % _HEAD_WIDTH:
        raise UsageError(f"--width is {recipe.width}. Give a multiple of {_HEAD_WIDTH}.")
    run = Run(out, settings, fields_of(recipe))
    id_map = read_id_map(recipe.id_map)
    dev = {str(path): set(read_mentions(path, id_map)) for path in recipe.dev}
    concepts = list(read_concepts(recipe.kb))
    types = {kind for concept in concepts for kind in concept.types}
    if unknown := next((kind for kind in recipe.favour if kind not in types), None):
        raise UsageError(f'--favour: the KB has no type "{unknown}".{did_you_mean(unknown, types)}')
    mentions = (mention for path in recipe.corpora for mention in read_mentions(path, id_map))
    synonyms = Synonyms(concepts, mentions, recipe.favour)
    if len(set(synonyms.owner.values())) < 2:
        raise InputError("the KB has fewer than two concepts, so nothing to tell apart. Give a larger --kb.")
    if recipe.base:
        tokenizer, model = (
            load_tokenizer(recipe.base),
            load_model(AutoModel, recipe.base, layers=recipe.layers),
        )
    else:
        tokenizer, model = _new_encoder(recipe, synonyms)
    batches = _NameBatches(synonyms, settings.batch_size, tokenizer, Packer(model.config))

    def loss(batch: Batch) -> torch.Tensor:
        return multi_similarity_loss(_embed(model, batches.packer, batch), batch["labels"])

    run.fit(model, batches, loss, steps=max(1, round(settings.epochs * len(synonyms.names) / batches.size)))
    scores = _accuracy(model, batches, dev) if dev else {}
    _record_pooling(out, model.config.hidden_size)
    run.finish(model, tokenizer, scores)
    return scores
