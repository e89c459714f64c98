"""T5 and BART as two graphs: an encoder over packed rows, and a decoder over a tree of tokens.

The weights and small modules are transformers' own. The attention is written out, because transformers knows
only caches that hold one sequence in each row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sublink.decoding.cache import LIKELIEST

_HIDDEN = 1e4  # enough to zero a softmax, and within the range of fp16
Function = Callable[[Tensor], Tensor]


class _Attention(NamedTuple):
    query: Function
    key: Function
    value: Function
    out: Function
    size: int  # of a head
    scale: float
    before: Function  # T5 normalises here
    after: Function  # and BART here

    def _heads(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], -1, self.size).transpose(1, 2)

    def attend(self, x: Tensor, normed: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        scores = self._heads(self.query(normed)) @ self._heads(keys).transpose(2, 3) * self.scale + bias
        mixed = (scores.softmax(-1) @ self._heads(values)).transpose(1, 2)
        return self.after(x + self.out(mixed.reshape(*x.shape[:2], -1)))


class _Layer(NamedTuple):
    own: _Attention
    cross: _Attention | None
    feed_forward: Function


class _Stack(NamedTuple):
    embed: Callable[[Tensor, Tensor], Tensor]  # of ids and positions
    relative: Callable[[Tensor], Tensor] | None  # each head's bias, of a key's distance from the query
    layers: list[_Layer]
    finish: Function


def _same(x: Tensor) -> Tensor:
    return x


def _bart(stack: Any) -> _Stack:
    def attention(a: Any, norm: Function) -> _Attention:
        return _Attention(a.q_proj, a.k_proj, a.v_proj, a.out_proj, a.head_dim, a.scaling, _same, norm)

    def layer(it: Any) -> _Layer:
        return _Layer(
            attention(it.self_attn, it.self_attn_layer_norm),
            attention(it.encoder_attn, it.encoder_attn_layer_norm) if hasattr(it, "encoder_attn") else None,
            lambda x: it.final_layer_norm(x + it.fc2(it.activation_fn(it.fc1(x)))),
        )

    def embed(ids: Tensor, positions: Tensor) -> Any:
        table = stack.embed_positions
        places = (positions.long() + table.offset).clamp(max=table.num_embeddings - 1)
        return stack.layernorm_embedding(
            stack.embed_tokens(ids) + nn.functional.embedding(places, table.weight)
        )

    return _Stack(embed, None, [layer(it) for it in stack.layers], _same)


def _t5(stack: Any) -> _Stack:
    def attention(a: Any, norm: Function) -> _Attention:
        return _Attention(a.q, a.k, a.v, a.o, a.key_value_proj_dim, 1.0, norm, _same)

    def layer(own: Any, *others: Any) -> _Layer:
        cross = attention(others[0].EncDecAttention, others[0].layer_norm) if stack.is_decoder else None
        return _Layer(attention(own.SelfAttention, own.layer_norm), cross, others[-1])

    first = stack.block[0].layer[0].SelfAttention
    far = first.relative_attention_max_distance
    by_distance = first.compute_bias(2 * far + 1, 2 * far + 1)[0, :, far].T.detach().contiguous()

    def relative(distances: Tensor) -> Tensor:
        return nn.functional.embedding(distances.long().clamp(-far, far) + far, by_distance).permute(
            0, 3, 1, 2
        )

    layers = [layer(*block.layer) for block in stack.block]
    return _Stack(lambda ids, _: stack.embed_tokens(ids), relative, layers, stack.final_layer_norm)


FAMILIES = {"bart": _bart, "t5": _t5}


def mask_bias(visible: Tensor) -> Tensor:
    return (visible[:, None].float() - 1) * _HIDDEN


def scores_of(logits: Tensor, choices: Tensor, present: Tensor) -> tuple[Tensor, ...]:
    """The fields of `Scores`."""
    log_probs = logits.log_softmax(-1).flatten(0, 1)
    best, best_ids = log_probs.topk(LIKELIEST)
    return log_probs.gather(1, choices[0].long()), best_ids.int(), best, present.flatten(0, 1)


class Stepwise(nn.Module):
    """`forward` takes the fields of `Rows` and of `Step`, and returns the memory and those of `Scores`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, config = model, model.config
        self._encoder, self._decoder = map(
            FAMILIES[config.model_type], (model.get_encoder(), model.get_decoder())
        )
        self._scale = (
            config.d_model**-0.5 if config.model_type == "t5" and config.tie_word_embeddings else 1.0
        )

    def encode(self, ids: Tensor, segments: Tensor, positions: Tensor) -> Tensor:
        """The keys and values by which each layer of the decoder attends to the source."""
        stack, bias = self._encoder, mask_bias(segments[:, :, None] == segments[:, None])
        if stack.relative:
            bias = bias + stack.relative(positions[:, None] - positions[:, :, None])
        x = stack.embed(ids, positions)
        for own, _, feed_forward in stack.layers:
            normed = own.before(x)
            x = feed_forward(own.attend(x, normed, own.key(normed), own.value(normed), bias))
        x, crosses = stack.finish(x), [layer.cross for layer in self._decoder.layers if layer.cross]
        return torch.cat([project(x) for cross in crosses for project in (cross.key, cross.value)], -1)

    def decode(self, *step: Tensor) -> tuple[Tensor, ...]:
        ids, positions, past, sees, source, reads, choices = (part[None] for part in step)
        stack, new, present = self._decoder, positions[:, past.shape[1] :], []
        bias, source_bias, count = mask_bias(sees), mask_bias(reads), 2 * len(stack.layers)
        if stack.relative:
            bias = bias + stack.relative(positions[:, None] - new[:, :, None])
        sizes = [int(past.shape[-1]) // count] * count
        cached, memory = iter(torch.split(past, sizes, -1)), iter(torch.split(source, sizes, -1))
        x = stack.embed(ids, new)
        for own, cross, feed_forward in stack.layers:
            assert cross
            normed = own.before(x)
            present += [own.key(normed), own.value(normed)]
            keys, values = (torch.cat([next(cached), part], 1) for part in present[-2:])
            x = own.attend(x, normed, keys, values, bias)
            x = feed_forward(cross.attend(x, cross.before(x), next(memory), next(memory), source_bias))
        logits = self.model.lm_head(stack.finish(x) * self._scale)
        if (shift := getattr(self.model, "final_logits_bias", None)) is not None and shift.any():
            logits = logits + shift
        return scores_of(logits, choices, torch.cat(present, -1))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.encode(*inputs[:3]), *self.decode(*inputs[3:])
