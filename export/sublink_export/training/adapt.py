"""Go on with masked-word training, on a field's own text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from sublink_export.training.loop import Arrays, Batch, Run
from sublink_export.training.pretrained import load_model, load_tokenizer
from sublink_export.training.recipe import model_source
from sublink_export.training.rows import Packer, ranges
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.tokens import Tokens, WindowSampler, bracket, read_corpus, tokenize

_MASKED_WORDS = 0.12
_MASKED_PIECES = 0.1  # single pieces as well: a long word's other pieces teach how names are built


class _MaskedText:
    def __init__(self, corpora: list[Tokens], sampler: WindowSampler, tokenizer: Any, packer: Packer) -> None:
        self._ids = np.concatenate([corpus.ids for corpus in corpora])
        self._starts_word = np.concatenate([corpus.starts_word for corpus in corpora])
        self._sampler, self._tokenizer, self._packer = sampler, tokenizer, packer
        self._size = len(tokenizer)

    def __call__(self, rng: np.random.Generator) -> Arrays:
        starts, lengths, _ = self._sampler.draw(rng)
        tokens = ranges(starts, lengths)
        ids, words = self._ids[tokens], np.cumsum(self._starts_word[tokens])
        hide = (rng.random(words[-1] + 1) < _MASKED_WORDS)[words] | (rng.random(len(ids)) < _MASKED_PIECES)
        hide[rng.integers(len(ids))] = True
        answers, fate = ids[hide], rng.random(hide.sum())
        others = np.where(fate < 0.9, rng.integers(self._size, size=len(fate)), answers)
        ids[hide] = np.where(fate < 0.8, self._tokenizer.mask_token_id, others)
        ids, lengths, inner = bracket(ids, lengths, self._tokenizer)
        batch = self._packer.pack(ids, lengths)
        return batch | {"slots": batch["slots"][inner[hide]], "answers": answers}


def adapt(
    texts: Sequence[Weighted], out: Path, settings: Settings, *, base: str, layers: int | None = None
) -> None:
    run = Run(out, settings, {"texts": texts, "base": model_source(base), "layers": layers})
    tokenizer, model = load_tokenizer(base), load_model(AutoModelForMaskedLM, base, layers=layers)
    corpora = [tokenize(read_corpus(text.path), tokenizer) for text in texts]
    sampler = WindowSampler(corpora, [text.weight for text in texts], settings.batch_size)
    packer = Packer(model.config)

    def loss(batch: Batch) -> torch.Tensor:
        # The head is as wide as the vocabulary, so it is shown the hidden tokens alone.
        def keep_masked(_module: object, _inputs: object, output: Any) -> None:
            output.last_hidden_state = output.last_hidden_state.flatten(0, 1).index_select(0, batch["slots"])

        with model.base_model.register_forward_hook(keep_masked):
            logits = model(**packer.inputs(batch)).logits
        return torch.nn.functional.cross_entropy(logits, batch["answers"])

    draw = _MaskedText(corpora, sampler, tokenizer, packer)
    run.fit(model, draw, loss, steps=sampler.steps(settings.epochs))
    run.finish(model, tokenizer)
