"""The tagger's loss over corpora that label different things, or label them differently."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from sublink_export.training.loop import Batch
from sublink_export.training.rows import Packer

_NEVER = -1e4


@dataclass(frozen=True, slots=True)
class Reading:
    """How to take one corpus's labels."""

    types: frozenset[str]  # those that it labels
    private: bool = False  # it trains a head of its own
    temperature: float = 1


class Heads(torch.nn.Module):
    """A tagger, with the auxiliary corpora's heads beside it. `types` begins with the tagger's own."""

    head: torch.Tensor
    outside: torch.Tensor
    temperature: torch.Tensor

    def __init__(self, tagger: Any, types: Sequence[str], readings: Sequence[Reading]) -> None:
        super().__init__()
        self.tagger, self._packer, self._labels = tagger, Packer(tagger.config), 2 * len(types) + 1
        private = torch.tensor([reading.private for reading in readings])
        width = int(private.sum()) * self._labels
        self.private = torch.nn.Linear(tagger.config.hidden_size, width) if width else None
        # What a corpus leaves unlabelled may be O, or any type that it does not label.
        outside = [[True, *(name not in r.types for name in types for _ in "BI")] for r in readings]
        self.register_buffer("head", private.cumsum(0) * private)
        self.register_buffer("outside", torch.tensor(outside))
        self.register_buffer("temperature", torch.tensor([float(r.temperature) for r in readings]))

    def forward(self, batch: Batch) -> torch.Tensor:
        output = self.tagger(**self._packer.inputs(batch), output_hidden_states=self.private is not None)
        logits = torch.nn.functional.pad(
            output.logits, (0, self._labels - output.logits.shape[-1]), value=_NEVER
        )
        if self.private is not None:
            logits = torch.cat([logits, self.private(output.hidden_states[-1])], -1)
        corpus, targets = batch["corpus"], batch["targets"].float()
        heads = logits.shape[-1] // self._labels
        logits = logits.reshape(-1, self._labels).index_select(0, batch["slots"] * heads + self.head[corpus])
        temperature = self.temperature[corpus]
        log_p = (logits.float() / temperature[:, None]).log_softmax(-1)
        log_outside = log_p.masked_fill(~self.outside[corpus], _NEVER).logsumexp(-1)
        fit = targets[:, 0] * log_outside + (targets[:, 1:] * log_p[:, 1:]).sum(-1)
        return -(fit * temperature).mean()
