"""Cutting attention heads and feed-forward units out of a BERT, by Optimal Brain Surgeon's second-order rule.

Each of a layer's two blocks ends in a linear map. An input of that map goes where the others can stand in
for it, or where the task hardly depends on what it writes. The weights that stay are refitted to make up.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import prune_linear_layer

_UNITS_AT_ONCE = 16
_DAMPING = 1e-3
# In feed-forward units, on a CPU: a head's dimension has four weight vectors to a unit's two, and attends.
_COST_OF_HEAD_DIMENSION = 4


@dataclass(frozen=True, slots=True)
class _Cut:
    harm: float  # for each unit of time saved
    places: Tensor


class _Block:
    """The linear map that ends a block, and the statistics of its inputs and of its outputs' gradients."""

    def __init__(self, linear: nn.Linear, head_size: int | None) -> None:
        self.linear, self.head_size = linear, head_size
        self.cost = _COST_OF_HEAD_DIMENSION if head_size else 1
        self.kept = torch.arange(linear.in_features, device=linear.weight.device)
        self._count, self._sum = 0, linear.weight.new_zeros(linear.in_features)
        self._products = linear.weight.new_zeros(linear.in_features, linear.in_features)
        self._fisher = linear.weight.new_zeros(linear.out_features, linear.out_features)

    def observe(self, inputs: Tensor, gradients: Tensor) -> None:
        self._count += len(inputs)
        self._sum += inputs.sum(0)
        self._products += inputs.T @ inputs
        self._fisher += gradients.T @ gradients

    def start(self) -> None:
        self._mean = self._sum / self._count
        covariance = (self._products / self._count - torch.outer(self._mean, self._mean)).double()
        covariance.diagonal().add_(_DAMPING * covariance.diagonal().mean())
        self._inverse, self._weights = torch.linalg.inv(covariance), self.linear.weight.double()

    def next_cut(self) -> _Cut | None:
        size = self.head_size or _UNITS_AT_ONCE
        if len(self.kept) < 2 * size:
            return None
        weighed = self._fisher.double() @ self._weights
        if self.head_size:
            options = list(torch.arange(len(self.kept)).reshape(-1, size))
        else:
            options = [((weighed * self._weights).sum(0) / self._inverse.diagonal()).argsort()[:size]]
        harms = (
            torch.linalg.solve(self._inverse[at][:, at], weighed[:, at].T @ self._weights[:, at]).trace()
            for at in options
        )
        cuts = (_Cut(float(harm) / size / self.cost, at) for harm, at in zip(harms, options, strict=True))
        return min(cuts, key=lambda cut: cut.harm)

    def cut(self, at: Tensor) -> None:
        stays = torch.ones_like(self.kept, dtype=torch.bool)
        stays[at] = False
        stand_ins = torch.linalg.solve(self._inverse[at][:, at], self._inverse[at][:, stays])
        self._weights = self._weights[:, stays] - self._weights[:, at] @ stand_ins
        self._inverse = self._inverse[stays][:, stays] - self._inverse[stays][:, at] @ stand_ins
        self.kept = self.kept[stays]

    def refit(self) -> None:
        """Write the new weights into the map, with zeros for what was cut."""
        before = self.linear.weight @ self._mean
        self.linear.weight.zero_()[:, self.kept] = self._weights.float()
        self.linear.bias.add_(before - self.linear.weight @ self._mean)


def _observe(blocks: list[_Block], loss: Callable[[], tuple[Tensor, Tensor]]) -> None:
    seen: list[tuple[Tensor, Tensor]] = []
    hooks = [
        b.linear.register_forward_hook(lambda _, given, out: seen.append((given[0], out))) for b in blocks
    ]
    value, slots = loss()
    for hook in hooks:
        hook.remove()
    gradients = torch.autograd.grad(value, [out for _, out in seen])
    for block, (inputs, _), gradient in zip(blocks, seen, gradients, strict=True):
        block.observe(*(part.detach().flatten(0, 1)[slots].float() for part in (inputs, gradient)))


def narrow(model: Any, losses: Iterable[Callable[[], tuple[Tensor, Tensor]]], share: float) -> None:
    """Cut until `share` of the layers' work is left. Each of `losses` runs the model on a batch, and gives
    its loss on labels drawn from its own output, and the slots of the real tokens."""
    head_size = model.config.hidden_size // model.config.num_attention_heads
    blocks = [
        block
        for layer in model.base_model.encoder.layer
        for block in (_Block(layer.attention.output.dense, head_size), _Block(layer.output.dense, None))
    ]
    for loss in losses:
        _observe(blocks, loss)

    def work() -> int:
        return sum(block.cost * len(block.kept) for block in blocks)

    with torch.no_grad():
        for block in blocks:
            block.start()
        allowed, offers = share * work(), {block: block.next_cut() for block in blocks}
        while work() > allowed and (open_ := [(block, cut) for block, cut in offers.items() if cut]):
            block, cut = min(open_, key=lambda offer: offer[1].harm)
            block.cut(cut.places)
            offers[block] = block.next_cut()
        for block in blocks:
            block.refit()
    every_head = set(range(model.config.num_attention_heads))
    kept_heads = (set((block.kept // head_size).tolist()) for block in blocks[::2])
    model.prune_heads({number: sorted(every_head - kept) for number, kept in enumerate(kept_heads)})
    drop_idle_units(model)


def drop_idle_units(model: Any) -> None:
    """Remove the feed-forward units that write nothing."""
    for layer in model.base_model.encoder.layer:
        busy = layer.output.dense.weight.any(0).nonzero()[:, 0]
        layer.intermediate.dense = prune_linear_layer(layer.intermediate.dense, busy)
        layer.output.dense = prune_linear_layer(layer.output.dense, busy, dim=1)


def add_idle_units(model: Any) -> None:
    """A Hugging Face folder has one feed-forward width for all layers, so zeros fill up the narrower ones."""
    layers = model.base_model.encoder.layer
    model.config.intermediate_size = width = max(layer.output.dense.in_features for layer in layers)
    for layer in layers:
        first, second = layer.intermediate.dense, layer.output.dense
        missing = width - second.in_features
        first.weight.data = nn.functional.pad(first.weight.data, (0, 0, 0, missing))
        first.bias.data = nn.functional.pad(first.bias.data, (0, missing))
        second.weight.data = nn.functional.pad(second.weight.data, (0, missing))
