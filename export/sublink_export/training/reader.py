"""Train the reader: given a passage and its candidates, to reject each one or find its spans."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from sublink.backends import reading
from sublink.backends.reading import OUTPUTS, PRIOR, SAME_TOKEN, SCALE, SPELLED, WIDTH, Page, Question
from sublink.backends.rows import INPUTS, Packer
from sublink.paradigms.ned_ner.lexicon import Candidate
from sublink.paradigms.ned_ner.retrieval import Hit, nearest_by_concept, shortlist
from sublink_export.conversion.packed_ned_ner import PackedReader, unpacked
from sublink_export.training.loop import Arrays, Batch, Run
from sublink_export.training.mining import Example, Mined, Site
from sublink_export.training.ned_ner import LinkingRecipe, PassageSampler, new_model
from sublink_export.training.pretrained import load_tokenizer, packer_of
from sublink_export.training.settings import Settings

_TOKENS = 64  # in a passage with its candidates, about
_HIDDEN = 0.05  # of the right concepts are withheld, as a subset withholds them: their neighbours are wrong
_HELPED = 0.5  # of the right concepts that are not near their mention join the candidates all the same
_NOISE = 0.03  # a retriever's cosines are a little off the name encoder's
_DECOY_SALIENCE = 0.3


@dataclass(frozen=True, slots=True)
class _Batches:
    mined: Mined
    sampler: PassageSampler
    packer: Packer

    def _hit(self, site: Site, hidden: set[int | None], coin: random.Random) -> Hit:
        near = self.mined.near[site.query]
        if site.concept is not None and near and coin.random() < _HELPED:
            right = self.mined.right[site.query, site.concept]
            if right not in near:
                near = [*near, right._replace(cosine=near[0].cosine - coin.uniform(0, 0.1))]
        top, spread = max((n.cosine for n in near), default=0), coin.uniform(0.4, 1.2)
        jittered = (n._replace(cosine=top - spread * (top - n.cosine) + coin.gauss(0, _NOISE)) for n in near)
        salience = _DECOY_SALIENCE if site.concept is None else 1
        return Hit(site.end, salience, nearest_by_concept(n for n in jittered if n.concept not in hidden))

    def _candidates(self, example: Example, coin: random.Random) -> list[Candidate]:
        hidden = {site.concept for site in example.sites if coin.random() < _HIDDEN}
        lexical = [candidate for candidate in example.lexical if candidate.concepts[0] not in hidden]
        hits = [self._hit(site, hidden, coin) for site in example.sites]
        return shortlist(lexical, hits, self.mined.wanted[example.corpus])

    def __call__(self, rng: np.random.Generator) -> Arrays:
        examples, coin = self.sampler.draw(rng), random.Random(int(rng.integers(1 << 62)))
        asked = [self._candidates(example, coin) for example in examples]
        questions = [
            Question(e.text, [c.name for c in some]) for e, some in zip(examples, asked, strict=True)
        ]
        rows, pages = reading.encode(self.packer, questions)
        targets = _Targets()
        for page in pages:
            targets.add(page, examples[page.question].sites, asked[page.question])
        return rows._asdict() | targets.arrays()


class _Targets:
    """Every decision in a batch, as the two slots that it rests on and the right answer."""

    def __init__(self) -> None:
        self._decisions: dict[str, list[tuple[int, int, bool]]] = {"concept": [], "start": [], "end": []}
        self._spelled: list[bool] = []

    def add(self, page: Page, sites: list[Site], candidates: list[Candidate]) -> None:
        """An end is judged given its start. A wrong concept's start is judged where its name is written."""
        concepts, starts, ends = self._decisions.values()
        opening = {start: page.slot + n for n, (start, _) in reversed(list(enumerate(page.offsets)))}
        closing = {end: page.slot + n for n, (_, end) in enumerate(page.offsets)}
        spans: dict[int | None, dict[int, int]] = {}
        for site in sites:
            if site.start in opening and site.end in closing:
                spans.setdefault(site.concept, {})[opening[site.start]] = closing[site.end]
        tokens = list(enumerate(page.ids[: len(page.offsets)], page.slot))
        for number, first, last, spelled in page.names:
            own, opener = spans.get(candidates[number].concepts[0], {}), page.ids[first]
            first, last = page.slot + first, page.slot + last
            concepts.append((first, last, bool(own)))
            self._spelled.append(spelled)
            starts += [(first, at, at in own) for at, token in tokens if own or token == opener]
            ends += [(last, at, at == end) for start, end in own.items() for at in range(start, end + 1)]

    def arrays(self) -> Arrays:
        arrays = {kind: np.array(rows, np.int64).reshape(-1, 3).T for kind, rows in self._decisions.items()}
        return {**arrays, "spelled": np.array(self._spelled, np.float32)}


def _loss(model: PackedReader, batch: Batch) -> torch.Tensor:
    of_start, of_end = model(*(batch[name] for name in INPUTS)).flatten(0, 1).float().chunk(2, 1)
    (firsts, lasts, answers), ids = batch["concept"], batch["input_ids"].flatten()
    logits = of_start[firsts, 0] + of_end[lasts, 0] + SPELLED * (batch["spelled"] - 0.5)
    total = cross_entropy(logits, answers.float(), reduction="sum")
    for values, (names, tokens, answers) in ((of_start, batch["start"]), (of_end, batch["end"])):
        of_name, of_token = values.index_select(0, names), values.index_select(0, tokens)
        products = SCALE * (of_name[:, 1:] * of_token[:, 1:]).sum(1)
        logits = products + of_token[:, 0] + PRIOR + SAME_TOKEN * (ids[names] == ids[tokens])
        total = total + cross_entropy(logits, answers.float(), reduction="sum")
    return total / len(batch["input_ids"])


def fit_reader(run: Run, mined: Mined, base: str, layers: int | None) -> None:
    tokenizer = load_tokenizer(base)
    model = PackedReader(new_model(base, layers, OUTPUTS, {"role": "reader", "types": mined.all_types()}))
    examples = [example for example in mined.examples if example.sites or example.lexical]
    sampler = PassageSampler(examples, mined.weights, run.settings.batch_size, _TOKENS)
    batches = _Batches(mined, sampler, packer_of(tokenizer, WIDTH))
    run.fit(model, batches, lambda batch: _loss(model, batch), steps=sampler.steps(run.settings.epochs))
    run.finish(unpacked(model), tokenizer)


def train_reader(recipe: LinkingRecipe, out: Path, settings: Settings) -> None:
    run, mined, *_ = recipe.prepare(out, settings)
    fit_reader(run, mined, recipe.base, recipe.layers)
