"""The generator's model: a T5 or BART as it is, or a BART whose encoder is a BERT's."""

import re
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import (
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
)

from sublink.decoding.markup import MARKERS
from sublink_export.training.loop import Batch
from sublink_export.training.marked_text import UNUSED
from sublink_export.training.pretrained import _loading, load_model
from sublink_kb.errors import UsageError

DECODER_LAYERS = 3
_GUIDED_HEADS, _GUIDE_WEIGHT = 2, 0.2
_BART_NAMES = {
    r"encoder\.layer\.(\d+)\.attention\.self\.(q|k|v)\w+": r"layers.\1.self_attn.\2_proj",
    r"encoder\.layer\.(\d+)\.attention\.output\.dense": r"layers.\1.self_attn.out_proj",
    r"encoder\.layer\.(\d+)\.attention\.output\.LayerNorm": r"layers.\1.self_attn_layer_norm",
    r"encoder\.layer\.(\d+)\.intermediate\.dense": r"layers.\1.fc1",
    r"encoder\.layer\.(\d+)\.output\.dense": r"layers.\1.fc2",
    r"encoder\.layer\.(\d+)\.output\.LayerNorm": r"layers.\1.final_layer_norm",
    r"embeddings\.LayerNorm": "layernorm_embedding",
    r"embeddings\.word_embeddings": "embed_tokens",
}


def _bart_from(bert: Any, tokenizer: Any, decoder_layers: int) -> Any:
    """Both put LayerNorm after each block, so the weights carry over by name."""
    old, start, end = bert.config, tokenizer.cls_token_id, tokenizer.sep_token_id
    config = BartConfig(
        vocab_size=old.vocab_size,
        d_model=old.hidden_size,
        max_position_embeddings=old.max_position_embeddings,
        activation_function=old.hidden_act,
        encoder_layers=old.num_hidden_layers,
        encoder_attention_heads=old.num_attention_heads,
        encoder_ffn_dim=old.intermediate_size,
        decoder_layers=decoder_layers,
        decoder_attention_heads=old.hidden_size // 64
        if old.hidden_size % 128 == 0
        else old.num_attention_heads,
        decoder_ffn_dim=old.intermediate_size * 2 // 3,
        pad_token_id=tokenizer.pad_token_id,
        bos_token_id=start,
        eos_token_id=end,
        decoder_start_token_id=end,
        forced_eos_token_id=None,
    )
    model, embeddings = BartForConditionalGeneration(config), bert.embeddings
    weights = {
        re.sub(pattern, new, name): tensor
        for name, tensor in bert.state_dict().items()
        for pattern, new in _BART_NAMES.items()
        if re.match(pattern, name)
    }
    positions = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
    weights["embed_positions.weight"] = torch.cat([positions[:2], positions])  # BART counts from 2
    model.model.encoder.load_state_dict(weights)
    model.model.decoder.embed_positions.load_state_dict({"weight": weights["embed_positions.weight"]})
    return model


def load_generator(base: str, *, layers: int | None, decoder_layers: int | None) -> tuple[Any, Any, bool]:
    """The model and its tokenizer, with the markers added, and whether the decoder is new."""
    with _loading(base):
        tokenizer = AutoTokenizer.from_pretrained(base, trust_remote_code=False)
    model = load_model(AutoModel, base, layers=layers)
    family = model.config.model_type
    if family not in ("bert", "bart", "t5") or not tokenizer.is_fast:
        raise UsageError(f"{base} is a {family} model. Choose a T5, BART or BERT that has a tokenizer.json.")
    if family == "bert":
        model = _bart_from(model, tokenizer, decoder_layers or DECODER_LAYERS)
    elif layers or decoder_layers:
        raise UsageError(
            f"{base} is trained whole. Leave out --layers and --decoder-layers, or start from a BERT."
        )
    else:
        model = load_model(AutoModelForSeq2SeqLM, base)
    tokenizer.add_tokens(list(MARKERS), special_tokens=True)
    if len(tokenizer) > model.config.vocab_size:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    return model, tokenizer, family == "bert"


class Objective(torch.nn.Module):
    """The likelihood of the marked text.

    A new decoder is slow to find out where in the source it has got to. So a few of its heads are told.
    """

    def __init__(self, model: Any, *, guide: bool) -> None:
        super().__init__()
        self.model = model
        self._guided = [layer.encoder_attn for layer in model.get_decoder().layers] if guide else []
        self._projected: dict[torch.nn.Module, Tensor] = {}
        for attention in self._guided:
            for projection in (attention.q_proj, attention.k_proj):
                projection.register_forward_hook(self._remember)

    def _remember(self, projection: torch.nn.Module, _inputs: object, output: Tensor) -> None:
        self._projected[projection] = output

    def _misalignment(self, attention: Any, aims: Tensor, real: Tensor) -> Tensor:
        queries, keys = (
            torch.unflatten(self._projected.pop(part), -1, (-1, attention.head_dim))[:, :, :_GUIDED_HEADS]
            for part in (attention.q_proj, attention.k_proj)
        )
        scores = torch.einsum("bthd,bshd->bths", queries, keys) * attention.scaling
        scores = scores.masked_fill(~real[:, None, None], -1e4)
        return cross_entropy(scores.flatten(0, 2), aims[:, :, None].expand(scores.shape[:3]).flatten())

    def forward(self, batch: Batch) -> Tensor:
        config, sources, targets = self.model.config, batch["sources"], batch["targets"]
        read = targets.clamp(min=0).roll(1, 1)
        read[:, 0] = config.decoder_start_token_id

        def keep_real(_module: object, _inputs: object, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state.flatten(0, 1).index_select(0, batch["slots"])

        real = sources != UNUSED
        with self.model.get_decoder().register_forward_hook(keep_real):
            logits = self.model(sources.clamp(min=0), real.long(), read, use_cache=False).logits
        loss = cross_entropy(logits, targets.flatten()[batch["slots"]])
        for attention in self._guided:
            loss = loss + _GUIDE_WEIGHT / len(self._guided) * self._misalignment(
                attention, batch["aims"], real
            )
        return loss
