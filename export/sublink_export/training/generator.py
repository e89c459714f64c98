"""Train the generator: it copies a sentence, and marks and names each mention."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sublink.backends.rows import Packer
from sublink.decoding.markup import Markers
from sublink.decoding.pieces import WIDTH
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.progress import track
from sublink_export.training.loop import Run
from sublink_export.training.marked_text import Example, MarkedText, Swaps, examples, swaps
from sublink_export.training.pretrained import packer_of
from sublink_export.training.recipe import fields_of
from sublink_export.training.seq2seq import Objective, load_generator
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.tokens import read_corpus
from sublink_kb.errors import InputError
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.subset import select

_COMMON = 0.02  # mentions of rarer types are not worth a list of names to swap in


@dataclass(frozen=True, slots=True, kw_only=True)
class GeneratorRecipe:
    corpora: Sequence[Weighted]
    base: str
    kb: Path
    subset: str | None = None
    id_map: Path | None = None
    layers: int | None = None
    decoder_layers: int | None = None
    swap: float = 0.15


def prepare(recipe: GeneratorRecipe, packer: Packer, seed: int) -> tuple[list[list[Example]], Swaps]:
    kb = open_kb(recipe.kb, track)
    subset = select(kb, parse(recipe.subset)) if recipe.subset else None
    judge, corpora = Judge(kb, subset, read_id_map(recipe.id_map)), []
    for corpus in recipe.corpora:
        documents = read_corpus(corpus.path)
        corpora.append(list(examples(track(documents, len(documents), corpus.path.name), judge, packer)))
        if not any(example.mentions for example in corpora[-1]):
            raise InputError(
                f"{corpus.path} links no mention to a concept of this {'subset' if subset else 'KB'}. "
                "Give a corpus with ids, as in PubTator, and its KB with --kb."
            )
    types = [mention.types for corpus in corpora for example in corpus for mention in example.mentions]
    common = {kind for kind in set(types) if types.count(kind) >= _COMMON * len(types)}
    return corpora, swaps(judge, common, packer, seed) if recipe.swap else {}


def train_generator(recipe: GeneratorRecipe, out: Path, settings: Settings) -> None:
    run = Run(out, settings, fields_of(recipe))
    model, tokenizer, new = load_generator(
        recipe.base, layers=recipe.layers, decoder_layers=recipe.decoder_layers
    )
    packer = packer_of(tokenizer, WIDTH)
    markers = Markers.of(packer.tokenizer)
    assert markers, "load_generator adds them"
    corpora, names = prepare(recipe, packer, settings.seed)
    weighted = [(corpus, file.weight) for corpus, file in zip(corpora, recipe.corpora, strict=True)]
    draw = MarkedText(
        weighted, names, swap=recipe.swap, batch_tokens=settings.batch_size, packer=packer, markers=markers
    )
    objective = Objective(model, guide=new)
    run.fit(objective, draw, objective, steps=draw.steps(settings.epochs))
    run.finish(model, tokenizer)
