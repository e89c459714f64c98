"""`sublink train`: each command writes a plain Hugging Face folder."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sublink.extras import needs_extra
from sublink_export.training.settings import Settings, Weighted, parse_weight
from sublink_kb.errors import UsageError

app = typer.Typer(
    help="Train models on your own corpus or KB. Repeat an interrupted command to resume it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


Out = Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder for the model.")]
Base = Annotated[str, Option(metavar="NAME|DIR", help="The Hugging Face encoder to start from.")]
Layers = Annotated[int | None, Option(min=1, help="Keep only this many of the lowest layers.")]
Dev = Annotated[list[Path] | None, Option(metavar="CORPUS", help="Score on this at the end. Repeatable.")]
Epochs = Annotated[float, Option(help="Passes over the data.")]
BatchTokens = Annotated[int, Option(help="Tokens in a step.")]
LearningRate = Annotated[float, Option(help="The peak learning rate.")]
Seed = Annotated[int, Option(min=0, max=2**32, help="Seeds new weights, batches and dropout.")]
MaxMinutes = Annotated[float | None, Option(help="Shorten the schedule if it would take longer than this.")]
OnDevice = Annotated[Device, Option("--device", help="auto takes a GPU where there is one.")]
Workers = Annotated[int, Option(min=0, help="Processes that prepare batches. A GPU wants 2 to 6.")]
CheckpointMinutes = Annotated[float, Option(min=0, help="Time between checkpoints.")]


def _settings(context: typer.Context) -> Settings:
    return Settings(**{name: context.params[name] for name in Settings.__dataclass_fields__})


def _weighted(texts: list[str] | None) -> list[Weighted]:
    return [Weighted.parse(text) for text in texts or ()]


def _renames(types: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for text in types:
        name, _, sources = (part.strip() for part in text.partition("="))
        if not name:
            raise UsageError(f'--type "{text}" has no name. Write it as Disease or Disease=Modifier,Illness.')
        renames |= {source.strip(): name for source in (name, *sources.split(",")) if source.strip()}
    return renames


@app.command()
def tagger(
    context: typer.Context,
    corpora: Annotated[list[str], Argument(metavar="CORPUS[=WEIGHT]...", help="Labelled mentions.")],
    out: Out,
    base: Base,
    layers: Layers = None,
    types: Annotated[
        list[str] | None,
        Option("--type", metavar="TYPE[=A,B]", help="Learn this type, which corpora also call A or B."),
    ] = None,
    auxiliary: Annotated[
        list[str] | None,
        Option(metavar="CORPUS[=WEIGHT]", help="A corpus with other guidelines: it gets a head of its own."),
    ] = None,
    teacher: Annotated[
        list[Path] | None, Option(metavar="DIR", help="A tagger to learn from. Several are averaged.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None, Option(metavar="FILE[=WEIGHT]", help="Text for the teachers to label.")
    ] = None,
    teacher_cache: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Keep the teachers' labels for other runs.")
    ] = None,
    kb: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Swap some mentions for its names of their type.")
    ] = None,
    swap: Annotated[float, Option(min=0, max=1, help="The share of mentions to swap.")] = 0.15,
    dev: Dev = None,
    epochs: Epochs = 5,
    batch_size: BatchTokens = 1024,
    learning_rate: LearningRate = 1e-4,
    seed: Seed = 0,
    max_minutes: MaxMinutes = None,
    device: OnDevice = Device.auto,
    workers: Workers = 0,
    checkpoint_minutes: CheckpointMinutes = 5,
) -> None:
    """Train the model that finds mentions."""
    settings = _settings(context)
    with needs_extra("export"):
        from sublink_export.training.tagger import TaggerRecipe, train_tagger

    recipe = TaggerRecipe(
        corpora=_weighted(corpora),
        base=base,
        layers=layers,
        renames=_renames(types or []),
        auxiliary=_weighted(auxiliary),
        teachers=teacher or [],
        unlabelled=_weighted(unlabelled),
        kb=kb or [],
        swap=swap,
        dev=dev or [],
    )
    for corpus, by_type in train_tagger(recipe, out, settings, cache=teacher_cache).items():
        for name, score in by_type.items():
            print(
                f"{corpus}\t{name}\tP {score['precision']:.2f}\tR {score['recall']:.2f}\tF1 {score['f1']:.2f}"
            )


@app.command()
def encoder(
    context: typer.Context,
    out: Out,
    corpora: Annotated[
        list[Path] | None, Argument(metavar="[CORPUS]...", help="Linked mentions, as further synonyms.")
    ] = None,
    kb: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The names to learn. [default: the starter's MeSH]")
    ] = None,
    base: Annotated[
        str | None, Option(metavar="NAME|DIR", help="The encoder to start from. [default: a new one]")
    ] = None,
    layers: Annotated[
        int | None, Option(min=1, help="Layers to keep, or to make. [default: all, or 1]")
    ] = None,
    width: Annotated[int, Option(min=32, help="The vector size of a new encoder.")] = 128,
    vocabulary_size: Annotated[int, Option(min=1, help="The word pieces of a new encoder.")] = 14_000,
    favour: Annotated[
        list[str] | None, Option(metavar="TYPE=WEIGHT", help="Draw this type's names more often.")
    ] = None,
    id_map: Annotated[
        Path | None, Option(metavar="FILE", help="Two columns: the corpora's retired ids, and today's.")
    ] = None,
    dev: Dev = None,
    epochs: Epochs = 10,
    batch_size: Annotated[int, Option(help="Names in a step.")] = 512,
    learning_rate: Annotated[
        float | None, Option(help="The peak learning rate. [default: 2e-3, or 2e-5 with --base]")
    ] = None,
    seed: Seed = 0,
    max_minutes: MaxMinutes = None,
    device: OnDevice = Device.auto,
    workers: Workers = 0,
    checkpoint_minutes: CheckpointMinutes = 5,
) -> None:
    """Train the model that puts a concept's names close together."""
    if learning_rate is None:
        context.params["learning_rate"] = 2e-5 if base else 2e-3
    settings = _settings(context)
    with needs_extra("export"):
        from sublink.bundle import STARTER_KB
        from sublink_export.training.encoder import EncoderRecipe, train_encoder

    recipe = EncoderRecipe(
        kb=kb or [STARTER_KB],
        corpora=corpora or [],
        base=base,
        layers=layers,
        width=width,
        vocabulary_size=vocabulary_size,
        favour=dict(map(parse_weight, favour or ())),
        id_map=id_map,
        dev=dev or [],
    )
    for corpus, score in train_encoder(recipe, out, settings).items():
        accuracy = "none" if score["accuracy"] is None else f"{score['accuracy']:.2f}"
        print(f"{corpus}\t{score['mentions']} mentions without an exact match\taccuracy {accuracy}")


@app.command()
def vocabulary(
    out: Out,
    base: Base,
    texts: Annotated[list[Path] | None, Argument(metavar="[FILE]...", help="Text to learn from.")] = None,
    kb: Annotated[list[Path] | None, Option(metavar="FILE", help="Learn from its names as well.")] = None,
    size: Annotated[int, Option(min=1, help="How many pieces to learn.")] = 18_000,
    tokenizer: Annotated[
        str | None, Option(metavar="DIR", help="Learn nothing, and take this model's pieces.")
    ] = None,
) -> None:
    """Give a BERT model word pieces that suit your text. Run adapt next."""
    with needs_extra("export"):
        from sublink_export.training.vocabulary import change_vocabulary

    change_vocabulary(texts or [], out, base=base, kb=kb or [], size=size, tokenizer_of=tokenizer)


@app.command()
def adapt(
    context: typer.Context,
    texts: Annotated[list[str], Argument(metavar="FILE[=WEIGHT]...", help="Text, which needs no labels.")],
    out: Out,
    base: Base,
    layers: Layers = None,
    epochs: Epochs = 3,
    batch_size: BatchTokens = 4096,
    learning_rate: LearningRate = 1e-4,
    seed: Seed = 0,
    max_minutes: MaxMinutes = None,
    device: OnDevice = Device.auto,
    workers: Workers = 0,
    checkpoint_minutes: CheckpointMinutes = 5,
) -> None:
    """Teach an encoder the language of your text, by masked words."""
    settings = _settings(context)
    with needs_extra("export"):
        from sublink_export.training.adapt import adapt

    adapt(_weighted(texts), out, settings, base=base, layers=layers)


@app.command()
def generator(
    context: typer.Context,
    corpora: Annotated[list[str], Argument(metavar="CORPUS[=WEIGHT]...", help="Linked mentions.")],
    out: Out,
    base: Annotated[str, Option(metavar="NAME|DIR", help="A T5 or BART, or a BERT to give a new decoder.")],
    layers: Layers = None,
    decoder_layers: Annotated[int | None, Option(min=1, help="Of a new decoder. [default: 3]")] = None,
    kb: Annotated[Path | None, Option(metavar="DIR|FILE", help="The corpora's KB. [default: MeSH]")] = None,
    subset: Annotated[str | None, Option(metavar="EXPR", help="Learn only this subset's mentions.")] = None,
    id_map: Annotated[
        Path | None, Option(metavar="FILE", help="Two columns: the corpora's retired ids, and today's.")
    ] = None,
    swap: Annotated[float, Option(min=0, max=1, help="The share of mentions to swap for KB names.")] = 0.15,
    epochs: Epochs = 10,
    batch_size: BatchTokens = 2048,
    learning_rate: LearningRate = 1e-4,
    seed: Seed = 0,
    max_minutes: MaxMinutes = None,
    device: OnDevice = Device.auto,
    workers: Workers = 0,
    checkpoint_minutes: CheckpointMinutes = 5,
) -> None:
    """Train the model that copies a text, and marks and names its mentions."""
    settings = _settings(context)
    with needs_extra("export"):
        from sublink.bundle import STARTER_KB
        from sublink_export.training.generator import GeneratorRecipe, train_generator

    recipe = GeneratorRecipe(
        corpora=_weighted(corpora),
        base=base,
        kb=kb or STARTER_KB,
        subset=subset,
        id_map=id_map,
        layers=layers,
        decoder_layers=decoder_layers,
        swap=swap,
    )
    train_generator(recipe, out, settings)
