"""Train a text-to-text generator: it lists a text's entities or topics and, as a T5, names an entity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from sublink.backends.rows import Packer
from sublink.decoding.wording import GPT, NORMALIZE, PREFIXES, QUOTE, WIDTH, Wording
from sublink.document import Document
from sublink.evaluation.gold import read_id_map, topics_of
from sublink.evaluation.linking import Judge
from sublink.progress import track
from sublink_export.training.answering import Answering, add_cues, load_answerer
from sublink_export.training.lessons import Lesson, Lessons, entity_lessons, name_lessons, topic_lessons
from sublink_export.training.loop import Run
from sublink_export.training.pruning import prune_vocabulary
from sublink_export.training.recipe import model_source
from sublink_export.training.settings import Settings, Weighted
from sublink_export.training.tokens import read_corpus
from sublink_kb.errors import InputError, first_few
from sublink_kb.opening import open_kb


@dataclass(frozen=True, slots=True, kw_only=True)
class TextToTextRecipe:
    corpora: Sequence[Weighted]
    topics: Sequence[Weighted]
    base: str
    kb: Path
    renames: Mapping[str, str]  # the corpora's types to learn, and what to call them. Empty means all.
    id_map: Path | None = None
    layers: int | None = None
    vocabulary_size: int | None = None
    dropout: float = 0.1


def _labelled(path: Path, renames: Mapping[str, str]) -> list[Document]:
    documents = read_corpus(path)
    types = {mention.type for document in documents for mention in document.annotations}
    if not types or (renames and types.isdisjoint(renames)):
        has = f"only the types {first_few(sorted(types))}" if types else "no labelled mentions"
        raise InputError(f"{path} has {has}. Give a labelled corpus, and its names for a type with --type.")
    return documents


def _indexed(path: Path) -> list[Document]:
    documents = [d for d in read_corpus(path) if topics_of(d) is not None]
    if not documents:
        raise InputError(f'{path} has no record with a list of "chemicals". Give indexed PubMed records.')
    return documents


def _mention_lessons(
    wording: Wording, document: Document, renames: Mapping[str, str], judge: Judge
) -> Iterator[Lesson]:
    mentions = [m for m in document.annotations if not renames or m.type in renames]
    yield from entity_lessons(wording, document, mentions)
    if not wording.cues:
        yield from name_lessons(wording, document, mentions, judge)


def _topic_lessons(wording: Wording, document: Document, judge: Judge) -> Iterator[Lesson]:
    rows = (judge.kb.find_id(judge.id_map.get(topic, topic)) for topic in topics_of(document) or ())
    return topic_lessons(wording, document, [row for row in rows if row is not None], judge.kb)


def train_text_to_text(recipe: TextToTextRecipe, out: Path, settings: Settings) -> None:
    given = {item.name: getattr(recipe, item.name) for item in fields(recipe)}
    run = Run(out, settings, given | {"base": model_source(recipe.base)})
    labelled = [(_labelled(file.path, recipe.renames), file) for file in recipe.corpora]
    indexed = [(_indexed(file.path), file) for file in recipe.topics]
    model, tokenizer = load_answerer(recipe.base, layers=recipe.layers, dropout=recipe.dropout)
    if recipe.vocabulary_size:
        texts = [document.text for documents, _ in labelled + indexed for document in documents]
        always = " ".join([*PREFIXES.values(), *NORMALIZE, QUOTE])
        tokenizer = prune_vocabulary(model, tokenizer, texts, size=recipe.vocabulary_size, always=always)
    if model.config.sublink_style == GPT:
        add_cues(model, tokenizer)
    types = {m.type for documents, _ in labelled for document in documents for m in document.annotations}
    model.config.sublink_types = sorted(set(recipe.renames.values()) or types)
    model.config.sublink_topics = bool(indexed)

    packer = Packer(tokenizer.backend_tokenizer.to_str().encode(), WIDTH)
    wording = Wording(model.config.sublink_style, packer)
    judge, corpora = Judge(open_kb(recipe.kb, track), None, read_id_map(recipe.id_map)), []
    for documents, file in labelled:
        shown = track(documents, len(documents), file.path.name)
        corpora.append(
            ([x for d in shown for x in _mention_lessons(wording, d, recipe.renames, judge)], file.weight)
        )
    for documents, file in indexed:
        shown = track(documents, len(documents), file.path.name)
        corpora.append(([x for d in shown for x in _topic_lessons(wording, d, judge)], file.weight))
    draw, objective = Lessons(corpora, settings.batch_size), Answering(model, packer.suffix)
    run.fit(objective, draw, objective, steps=draw.steps(settings.epochs))
    run.finish(model, tokenizer)
