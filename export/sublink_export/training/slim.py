"""Make a tagger faster: cut out what it needs least, then teach the rest to answer as the whole did."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModelForTokenClassification

from sublink.backends.tagging import label_types
from sublink.progress import note, track
from sublink_export.training.loop import Arrays, Batch, Run, choose_device, to_device
from sublink_export.training.pretrained import load_model, load_tokenizer
from sublink_export.training.recipe import model_source
from sublink_export.training.rows import Packer, ranges
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.surgery import add_idle_units, narrow
from sublink_export.training.teachers import TEMPERATURE
from sublink_export.training.tokens import Tokens, WindowSampler, bracket, read_corpus, tokenize
from sublink_kb.errors import UsageError

_SURVEYED_TOKENS = 80_000  # for the statistics by which it cuts
_HIDDEN_WEIGHT = 0.3  # of each layer's output in the loss, beside the labels


class _Text:
    def __init__(self, corpora: list[Tokens], sampler: WindowSampler, tokenizer: Any, packer: Packer) -> None:
        self._ids = np.concatenate([corpus.ids for corpus in corpora])
        self._sampler, self._tokenizer, self._packer = sampler, tokenizer, packer

    def __call__(self, rng: np.random.Generator) -> Arrays:
        starts, lengths, _ = self._sampler.draw(rng)
        ids, lengths, _ = bracket(self._ids[ranges(starts, lengths)], lengths, self._tokenizer)
        return self._packer.pack(ids, lengths)


def _answers(model: Any, packer: Packer, batch: Batch) -> tuple[Tensor, Tensor]:
    """The real tokens' softened log-probabilities, and their vectors after each layer."""
    output = model(**packer.inputs(batch), output_hidden_states=True)
    logits, *hidden = (
        x.flatten(0, 1)[batch["slots"]].float() for x in (output.logits, *output.hidden_states[1:])
    )
    return (logits / TEMPERATURE).log_softmax(-1), torch.stack(hidden)


def _own_loss(model: Any, packer: Packer, batch: Batch) -> tuple[Tensor, Tensor]:
    chances = _answers(model, packer, batch)[0]
    drawn = torch.multinomial(chances.detach().exp(), 1)
    return -chances.gather(1, drawn).sum(), batch["slots"]


def slim(texts: Sequence[Weighted], out: Path, settings: Settings, *, base: str, keep: float) -> None:
    """`keep` is the share of the layers' work that stays."""
    run = Run(
        out,
        settings,
        {
            "texts": texts,
            "base": model_source(base),
            "keep": keep,
            "cut on": choose_device(settings.device).type,
        },
    )
    tokenizer, whole = load_tokenizer(base), load_model(AutoModelForTokenClassification, base)
    config = whole.config
    if config.model_type != "bert" or config.pruned_heads or not label_types(list(config.id2label.values())):
        raise UsageError(f"{base} is no BERT tagger, or is slim already. Make one by: sublink train tagger")
    corpora = [tokenize(read_corpus(text.path), tokenizer) for text in texts]
    sampler = WindowSampler(corpora, [text.weight for text in texts], settings.batch_size)
    packer, model = Packer(whole.config), copy.deepcopy(whole.to(run.device).eval())
    draw, rng = _Text(corpora, sampler, tokenizer, packer), np.random.default_rng(settings.seed)
    count = min(sampler.steps(1), 1 + _SURVEYED_TOKENS // settings.batch_size)
    batches = (to_device(draw(rng), run.device) for _ in track(range(count), count, "Choosing what to cut"))
    narrow(model, (partial(_own_loss, model, packer, batch) for batch in batches), keep)
    layers = model.base_model.encoder.layer
    shapes = (f"{x.attention.self.num_attention_heads} and {x.output.dense.in_features}" for x in layers)
    note(f"Heads and feed-forward units left, by layer: {', '.join(shapes)}")

    model.base_model.embeddings.requires_grad_(False)  # so little training would only wear them
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
    for layer in layers:
        layer.attention.self.dropout_prob = 0

    def loss(batch: Batch) -> Tensor:
        with torch.no_grad():
            wanted, its_hidden = _answers(whole, packer, batch)
        given, hidden = _answers(model, packer, batch)
        labels = nn.functional.kl_div(given, wanted, log_target=True, reduction="batchmean")
        return TEMPERATURE**2 * labels + _HIDDEN_WEIGHT * nn.functional.mse_loss(hidden, its_hidden)

    run.fit(model, draw, loss, steps=sampler.steps(settings.epochs))
    add_idle_units(model)
    run.finish(model, tokenizer)
