"""The retriever and the reader on packed rows. Training and export run these same modules.

Both are plain token-classification checkpoints, whose `config.json` records their role under `sublink`.
"""

from typing import Any

import torch
from torch import Tensor, nn

from sublink_export.conversion.packed import PackedModel

RETRIEVER_WIDTH = 64
_SHUT = -20.0  # the least log of a gate


def pool_leftwards(values: Tensor, segment_ids: Tensor) -> Tensor:
    """From [salience, gate, vector] of each token to its probe: the sum of the vectors back to a shut gate.

    A name's vector is the mean of its tokens', so a name encoder can read passages this way from the start.
    """
    places = torch.arange(values.shape[1])
    before = (places[:, None] >= places[None, :]).to(values)  # [to, from]
    gates = torch.log(torch.sigmoid(values[..., 1].clamp(min=_SHUT)))
    # The logs of the gates passed on the way are summed, for every pair of tokens, by one product.
    passed = (1 - before) @ (gates[:, :, None] * before.T)  # [rows, from, to]
    weights = passed.transpose(1, 2).exp() * before * (segment_ids[:, :, None] == segment_ids[:, None, :])
    return nn.functional.normalize(weights @ values[..., 2:], dim=-1, eps=1e-4)


class PackedRetriever(PackedModel):
    output = "probes"  # [rows, width, 1 + dimension]: a salience, and a unit vector

    def forward(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        values = self.run(input_ids, segment_ids, position_ids)
        return torch.cat([values[..., :1].sigmoid(), pool_leftwards(values, segment_ids)], -1)


class PackedPassageEncoder(PackedModel):
    """The passage side of an ordinary bi-encoder, as in EntQA: a passage's one probe is at its first word."""

    output = "probes"

    def __init__(self, model: Any, pooling: str, first_word: int) -> None:
        super().__init__(model)
        self.pooling, self.first_word = pooling, first_word

    def forward(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        hidden = self.run(input_ids, segment_ids, position_ids)
        members = segment_ids[:, :, None] == segment_ids[:, None, :]
        if self.pooling == "cls":
            members = members & (position_ids == 0)[:, None, :]
        vectors = nn.functional.normalize(members.to(hidden.dtype) @ hidden, dim=-1, eps=1e-4)
        return torch.cat([(position_ids == self.first_word)[..., None].to(hidden.dtype), vectors], -1)


class PackedReader(PackedModel):
    output = "readings"  # [rows, width, OUTPUTS]: see sublink.backends.reading

    def forward(self, input_ids: Tensor, segment_ids: Tensor, position_ids: Tensor) -> Tensor:
        return self.run(input_ids, segment_ids, position_ids)


def unpacked(packed: PackedModel) -> Any:
    """The model inside, with its weights under their own names again, for saving."""
    embeddings = packed.model.base_model.embeddings
    if table := getattr(getattr(embeddings, "position_embeddings", None), "table", None):
        embeddings.position_embeddings = table
    return packed.model
