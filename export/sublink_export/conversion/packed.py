"""Hugging Face encoders made to read packed rows, with everything but the result kept inside the graph."""

from typing import Any

import torch
from torch import Tensor, nn

from sublink.backends.rows import max_segments

_HIDDEN = -1e4  # enough to zero a softmax, and within the range of fp16


class _GivenPositions(nn.Module):
    """Stands in for a table of position embeddings: not every family lets its caller pass positions."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        self.table = table
        self.first = 0 if table.padding_idx is None else table.padding_idx + 1  # RoBERTa and MPNet count so
        self.positions = torch.empty(0)

    def forward(self, _: Tensor) -> Any:
        return self.table(self.positions + self.first)


class PackedModel(nn.Module):
    """Takes over a model: afterwards that reads packed rows only."""

    output: str  # the name of the graph's output

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.config = model, model.config
        self._bias = torch.empty(0)
        base = model.base_model
        if (table := getattr(base.embeddings, "position_embeddings", None)) is not None:
            base.embeddings.position_embeddings = _GivenPositions(table)
        # Families accept different masks, but all hand their layers one that is added to the scores.
        (base.transformer if hasattr(base, "transformer") else base.encoder).register_forward_pre_hook(
            self._use_bias, with_kwargs=True
        )

    def _use_bias(self, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, Any]:
        if len(args) > 1:
            return (args[0], self._bias, *args[2:]), kwargs
        return args, kwargs | {"attn_mask" if "attn_mask" in kwargs else "attention_mask": self._bias}

    def run(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        apart = segment_ids[:, None, :, None] != segment_ids[:, None, None, :]
        self._bias = apart.to(torch.float32) * _HIDDEN
        for module in self.model.modules():
            if isinstance(module, _GivenPositions):
                module.positions = position_ids
        output: Tensor = self.model(input_ids=input_ids, attention_mask=torch.ones_like(input_ids))[0]
        return output


class PackedTagger(PackedModel):
    output = "probabilities"  # [rows, width, labels]

    def forward(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        return self.run(input_ids, segment_ids, position_ids).softmax(-1)


class PackedEncoder(PackedModel):
    output = "vectors"  # [rows, max_segments(width), dimension], of unit length; zero where a row has no more

    def __init__(self, model: Any, pooling: str, width: int) -> None:
        super().__init__(model)
        self.pooling, self.segments = pooling, max_segments(width)

    def forward(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        hidden = self.run(input_ids, segment_ids, position_ids)
        members = segment_ids[:, None, :] == torch.arange(1, self.segments + 1, dtype=torch.int32)[:, None]
        if self.pooling == "cls":
            members = members & (position_ids == 0)[:, None, :]
        weights = members.to(hidden.dtype)
        means = (weights / weights.sum(-1, keepdim=True).clamp(min=1)) @ hidden
        return nn.functional.normalize(means, dim=-1, eps=1e-4)
