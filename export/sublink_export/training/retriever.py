"""Train the retriever: a passage encoder that points into the frozen name encoder's space."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sublink.backends import Backend, retrieving
from sublink.backends.rows import INPUTS, Packer
from sublink.paradigms.ned_ner.retrieval import NOTHING, TEMPERATURE, Neighbour
from sublink_export.conversion.packed_ned_ner import (
    RETRIEVER_WIDTH,
    PackedRetriever,
    pool_leftwards,
    unpacked,
)
from sublink_export.training.loop import Arrays, Batch, Run
from sublink_export.training.mining import Example, Mined
from sublink_export.training.ned_ner import LinkingRecipe, PassageSampler, new_model
from sublink_export.training.pretrained import load_tokenizer, packer_of
from sublink_export.training.settings import Settings
from sublink_kb.keys import fold
from sublink_kb.parallel import ordered_map
from sublink_kb.vectors import Floats

_TOKENS = 40  # in a passage, about
_SWAPPED = 0.2  # of the mentions give way to a name near them, or the KB's rare names would be forgotten
_PULL = 2.0  # towards the right name, which keeps the cosines on the name encoder's scale
_SALIENCE = 20.0  # most tokens are easy, so their mean loss is small
_CHUNK = 2048


@dataclass(frozen=True, slots=True)
class Names:
    numbers: dict[str, int]
    vectors: Floats


def embed_names(mined: Mined, backend: Backend) -> Names:
    near = (neighbour for query, _ in mined.right for neighbour in mined.near[query])
    names = sorted({neighbour.name for neighbour in (*near, *mined.right.values())})

    def embed(start: int) -> Floats:
        return backend.embed([fold(name) for name in names[start : start + _CHUNK]], packed=True)

    vectors = np.concatenate(list(ordered_map(embed, range(0, len(names), _CHUNK), backend.workers)))
    return Names({name: number for number, name in enumerate(names)}, vectors)


_Mention = tuple[int, int, Neighbour, list[Neighbour]]  # its span, its concept's name, and names near it


@dataclass(frozen=True, slots=True)
class _Batches:
    mined: Mined
    numbers: dict[str, int]
    sampler: PassageSampler
    packer: Packer
    complete: list[
        bool
    ]  # by corpus: it labels every type, so that its other words are known not to be salient

    def _written(self, example: Example, coin: random.Random) -> tuple[str, list[_Mention]]:
        text, done, mentions = "", 0, []
        for start, end, query, concept in example.sites:
            if concept is not None and start >= done:
                near, right = self.mined.near[query], self.mined.right[query, concept]
                written = example.text[start:end]
                if near and coin.random() < _SWAPPED:
                    other = coin.choice(near)
                    if self.mined.wanted[example.corpus][other.concept] and ", " not in other.name:
                        right, written = other, other.name.strip()
                text += example.text[done:start] + written
                mentions.append((len(text) - len(written), len(text), right, near))
                done = end
        return text + example.text[done:], mentions

    def _numbered(self, names: Iterable[Neighbour]) -> Arrays:
        pairs = np.array([(self.numbers[n.name], n.concept) for n in names], np.int64).reshape(-1, 2)
        return {"names": pairs[:, 0], "concepts": pairs[:, 1]}

    def __call__(self, rng: np.random.Generator) -> Arrays:
        examples, coin = self.sampler.draw(rng), random.Random(int(rng.integers(1 << 62)))
        texts, found = zip(*(self._written(example, coin) for example in examples), strict=True)
        rows, tokens = retrieving.encode(self.packer, texts)
        shifts = np.cumsum([0, *map(len, texts)])
        mentions = [mention for some in found for mention in some]
        spans = [
            (shift + m[0], shift + m[1])
            for shift, some in zip(shifts.tolist(), found, strict=False)
            for m in some
        ]
        firsts, lasts = np.array([*spans, (shifts[-1] + 1,) * 2]).T
        slots, passages = tokens[:, 0].astype(np.int64), tokens[:, 1]
        starts, ends = tokens[:, 2] + shifts[passages], tokens[:, 3] + shifts[passages]
        owner = np.searchsorted(lasts, ends)
        inside = starts >= firsts[owner]
        salient = inside & (ends == lasts[owner])
        known = inside | np.array([self.complete[example.corpus] for example in examples])[passages]
        right = [mentions[number][2] for number in owner[salient].tolist()]
        return {
            **rows._asdict(),
            **self._numbered([*right, *{n.name: n for *_, near in mentions for n in near}.values()]),
            "probes": slots[salient],
            "judged": slots[known],
            "salient": salient[known].astype(np.float32),
            "gates": slots[inside],
            "open": (starts > firsts[owner])[inside].astype(np.float32),
        }


def _loss(model: PackedRetriever, vectors: torch.Tensor, batch: Batch) -> torch.Tensor:
    values = model.run(*(batch[name] for name in INPUTS)).float()
    with torch.autocast(values.device.type, enabled=False):  # bf16 cannot tell close cosines apart
        count, flat = len(batch["probes"]), values.flatten(0, 1)
        probes = pool_leftwards(values, batch["segment_ids"]).flatten(0, 1)[batch["probes"]]
        cosines = probes @ vectors[batch["names"]].T  # the right names come first
        logits = torch.nn.functional.pad(cosines, (0, 1), value=NOTHING) / TEMPERATURE
        wrong = batch["concepts"][:count, None] != batch["concepts"]
        missed = logits.logsumexp(1) - logits[:, :-1].masked_fill(wrong, -1e4).logsumexp(1)
        ranking = (missed + _PULL * (1 - cosines.diagonal())).sum()
        gates = cross_entropy(flat[batch["gates"], 1], batch["open"], reduction="sum")
        salience = cross_entropy(flat[batch["judged"], 0], batch["salient"], reduction="sum")
        return (ranking + gates) / max(count, 1) + _SALIENCE * salience / max(len(batch["judged"]), 1)


def fit_retriever(run: Run, mined: Mined, names: Names, encoder: str, base: str, layers: int | None) -> None:
    """`encoder` is the id of the name encoder that made the vectors."""
    dimension, tokenizer = names.vectors.shape[1], load_tokenizer(base)
    inner = new_model(base, layers, 2 + dimension, {"role": "retriever", "encoder": encoder})
    if inner.classifier.in_features == dimension:  # the base may be the name encoder itself
        torch.nn.init.eye_(inner.classifier.weight[2:])
    model, vectors = PackedRetriever(inner), torch.from_numpy(names.vectors).to(run.device)
    sampler = PassageSampler(mined.examples, mined.weights, run.settings.batch_size, _TOKENS)
    everything = np.logical_or.reduce(mined.wanted)
    complete = [np.array_equal(mask, everything) for mask in mined.wanted]
    complete = complete if any(complete) else [True] * len(complete)  # or no word would be a negative
    batches = _Batches(mined, names.numbers, sampler, packer_of(tokenizer, RETRIEVER_WIDTH), complete)
    run.fit(
        model, batches, lambda batch: _loss(model, vectors, batch), steps=sampler.steps(run.settings.epochs)
    )
    run.finish(unpacked(model), tokenizer)


def train_retriever(recipe: LinkingRecipe, out: Path, settings: Settings) -> None:
    run, mined, bundle, backend = recipe.prepare(out, settings)
    fit_retriever(
        run, mined, embed_names(mined, backend), bundle.model("encoder").id, recipe.base, recipe.layers
    )
