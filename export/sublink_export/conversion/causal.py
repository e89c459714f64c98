"""A GPT-2 as the two graphs of a sequence-to-sequence model, so that one decoder serves both kinds.

Its "encoder" reads the prompt and returns every layer's keys and values. Its decoder attends to those and to
its own past in one softmax, and counts its positions on from the prompt's.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from sublink_export.conversion.stepwise import mask_bias, scores_of


def _linear(layer: Any, x: Tensor) -> Any:
    """GPT-2's own layer becomes a Gemm, which the int8 form would pass over."""
    return x @ layer.weight + layer.bias


class Causal(nn.Module):
    """Has the methods of `Stepwise`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def _layers(
        self, ids: Tensor, positions: Tensor, bias: Tensor, earlier: list[Iterator[Tensor]]
    ) -> tuple[Tensor, Tensor]:
        """The last layer's output, and all keys and values. Each of `earlier` yields those to see first."""
        stack, config, present = self.model.transformer, self.model.config, []
        x, size = stack.wte(ids) + stack.wpe(positions), config.n_embd // config.n_head
        for depth, block in enumerate(stack.h, 1):
            query, *own = torch.split(_linear(block.attn.c_attn, block.ln_1(x)), [config.n_embd] * 3, -1)
            present += own
            seen = [torch.cat([*map(next, earlier), part], 1) for part in own]
            query, keys, values = (t.view(*t.shape[:2], -1, size).transpose(1, 2) for t in (query, *seen))
            scale = size**-0.5 if config.scale_attn_weights else 1
            scale /= depth if config.scale_attn_by_inverse_layer_idx else 1
            mixed = (query * scale @ keys.transpose(2, 3) + bias).softmax(-1) @ values
            x = x + _linear(block.attn.c_proj, mixed.transpose(1, 2).reshape(*x.shape[:2], -1))
            x = x + _linear(block.mlp.c_proj, block.mlp.act(_linear(block.mlp.c_fc, block.ln_2(x))))
        return stack.ln_f(x), torch.cat(present, -1)

    def encode(self, ids: Tensor, segments: Tensor, positions: Tensor) -> Tensor:
        visible = (segments[:, :, None] == segments[:, None]) & (positions[:, :, None] >= positions[:, None])
        return self._layers(ids, positions, mask_bias(visible), [])[1]

    def decode(self, *step: Tensor) -> tuple[Tensor, ...]:
        ids, positions, past, sees, source, reads, choices = (part[None] for part in step)
        config = self.model.config
        new = (positions[:, past.shape[1] :] + reads.int().sum(-1)).clamp(max=config.n_positions - 1)
        earlier = [
            iter(torch.split(part, [config.n_embd] * 2 * config.n_layer, -1)) for part in (source, past)
        ]
        x, present = self._layers(ids, new, torch.cat([mask_bias(reads), mask_bias(sees)], -1), earlier)
        return scores_of(self.model.lm_head(x), choices, present)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.encode(*inputs[:3]), *self.decode(*inputs[3:])
