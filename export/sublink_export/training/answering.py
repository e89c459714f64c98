"""The model of a text-to-text generator, a T5 or a GPT-2, and its loss."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from sublink.decoding.wording import CUES, GPT, T5
from sublink_export.training.loop import Batch
from sublink_export.training.marked_text import UNUSED
from sublink_export.training.pretrained import _loading
from sublink_export.training.seq2seq import Objective
from sublink_kb.errors import UsageError

_STYLES = {"t5": T5, "gpt2": GPT}


def load_answerer(base: str, *, layers: int | None, dropout: float) -> tuple[Any, Any]:
    """The model, whose config records its style as `sublink_style`, and its tokenizer."""
    with _loading(base):
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(base, trust_remote_code=False)
    if config.model_type not in _STYLES or not tokenizer.is_fast:
        raise UsageError(
            f"{base} is a {config.model_type} model. Choose a T5 or GPT-2 with a tokenizer.json."
        )
    if layers and layers > config.num_hidden_layers:
        raise UsageError(f"--layers {layers}: {base} has only {config.num_hidden_layers}. Ask for fewer.")
    config.sublink_style = _STYLES[config.model_type]
    config.num_hidden_layers = layers or config.num_hidden_layers
    if config.sublink_style == T5:
        config.dropout_rate = dropout
        config.num_decoder_layers = min(layers or config.num_decoder_layers, config.num_decoder_layers)
    else:
        config.attn_pdrop = config.embd_pdrop = config.resid_pdrop = dropout
        if config.activation_function == "gelu_new":  # the same function, in one kernel
            config.activation_function = "gelu_pytorch_tanh"
    kind = AutoModelForSeq2SeqLM if config.sublink_style == T5 else AutoModelForCausalLM
    with _loading(base):
        return kind.from_pretrained(base, config=config, dtype=torch.float32), tokenizer


def add_cues(model: Any, tokenizer: Any) -> None:
    tokenizer.add_tokens(list(CUES.values()), special_tokens=True)
    if len(tokenizer) > (known := model.config.vocab_size):
        vectors = model.resize_token_embeddings(len(tokenizer), mean_resizing=False).weight.data
        vectors[known:] = vectors[:known].mean(0) + vectors[:known].std() * torch.randn_like(vectors[known:])


def _trimmed(table: Tensor) -> Tensor:
    return table[:, : int((table != UNUSED).sum(1).max())]


class Answering(torch.nn.Module):
    """The likelihood of the answers. `suffix` is what the tokenizer puts after a source."""

    def __init__(self, model: Any, suffix: list[int]) -> None:
        super().__init__()
        self.model, self._suffix = model, suffix

    def _t5(self, sources: Tensor, targets: Tensor) -> Tensor:
        lengths, sources = (sources != UNUSED).sum(1), pad(sources, (0, len(self._suffix)), value=UNUSED)
        for place, token in enumerate(self._suffix):
            sources.scatter_(1, lengths[:, None] + place, token)
        slots = (targets != UNUSED).flatten().nonzero()[:, 0]
        return Objective(self.model, guide=False).forward(
            {"sources": sources, "targets": targets, "slots": slots}
        )

    def _gpt(self, sources: Tensor, targets: Tensor) -> Tensor:
        """Each answer follows its source at once, so that the padding comes last and needs no mask."""
        places = (sources != UNUSED).sum(1, keepdim=True) + torch.arange(
            targets.shape[1], device=targets.device
        )
        joined = _trimmed(pad(sources, (0, targets.shape[1]), value=UNUSED).scatter(1, places, targets))
        hidden = self.model.transformer(joined[:, :-1].clamp(min=0), use_cache=False).last_hidden_state
        real = targets != UNUSED
        return cross_entropy(
            self.model.lm_head(hidden[real.nonzero()[:, 0], places[real] - 1]), targets[real]
        )

    def forward(self, batch: Batch) -> Tensor:
        loss, sizes = (
            self._t5 if self.model.config.sublink_style == T5 else self._gpt,
            batch["sizes"].tolist(),
        )
        groups = zip(*(torch.split(batch[name], sizes) for name in ("sources", "targets")), strict=True)
        sums = [loss(_trimmed(s), _trimmed(t)) * (t != UNUSED).sum() for s, t in groups]
        return torch.stack(sums).sum() / (batch["targets"] != UNUSED).sum()
