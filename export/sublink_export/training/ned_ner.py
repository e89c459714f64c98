"""What the retriever's and the reader's training share: the recipe, the examples and the checkpoints."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModelForTokenClassification

from sublink.backends.onnx import OnnxBackend
from sublink.bundle import STARTER_KB, Bundle
from sublink.evaluation.gold import read_id_map
from sublink.progress import track
from sublink.view import open_view
from sublink_export.training.loop import Run
from sublink_export.training.mining import Example, Mined, mine
from sublink_export.training.pretrained import load_model
from sublink_export.training.recipe import fields_of
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.tokens import read_corpus
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.subset import select


@dataclass(frozen=True, slots=True, kw_only=True)
class LinkingRecipe:
    """`models` gives the name encoder and the aliases. With a `subset`, only its annotations are learned."""

    corpora: Sequence[Weighted]
    base: str
    layers: int | None = None
    kb: Path | None = None
    models: Path | None = None
    subset: str | None = None
    id_map: Path | None = None

    def prepare(self, out: Path, settings: Settings) -> tuple[Run, Mined, Bundle, OnnxBackend]:
        bundle, kb = Bundle(self.models), open_kb(self.kb or STARTER_KB, track)
        subset = None if self.subset is None else select(kb, parse(self.subset))
        known = {"kb": kb.manifest.id, "models": bundle.id, "subset": subset.id if subset else None}
        run = Run(out, settings, fields_of(self) | known)
        corpora = {str(corpus.path): (read_corpus(corpus.path), corpus.weight) for corpus in self.corpora}
        backend = OnnxBackend(bundle)
        mined = mine(corpora, open_view(kb, bundle, backend, track), backend, read_id_map(self.id_map))
        return run, mined if subset is None else mined.within(subset.mask), bundle, backend


def new_model(base: str, layers: int | None, outputs: int, record: dict[str, object]) -> Any:
    """An encoder with a linear head. Layers that the base lacks are added."""
    kind = AutoModelForTokenClassification
    loaded = load_model(kind, base, labels=[str(number) for number in range(outputs)])
    loaded.config.update({"num_hidden_layers": layers or loaded.config.num_hidden_layers, "sublink": record})
    model = kind.from_config(loaded.config)
    model.load_state_dict(loaded.state_dict(), strict=False)
    return model


class PassageSampler:
    """Draws examples by their corpus's weight. A passage is taken to fill `tokens` of a batch."""

    def __init__(
        self, examples: list[Example], weights: Sequence[float], batch_size: int, tokens: int
    ) -> None:
        self._examples, self._count = examples, max(1, batch_size // tokens)
        self._edges = np.cumsum([weights[example.corpus] for example in examples])

    def steps(self, epochs: float) -> int:
        return max(1, round(epochs * float(self._edges[-1]) / self._count))

    def draw(self, rng: np.random.Generator) -> list[Example]:
        chosen = np.searchsorted(self._edges, rng.random(self._count) * self._edges[-1])
        return [self._examples[number] for number in chosen.tolist()]
