"""`sublink train tagger`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import with_flags
from sublink.cli.train import (
    Base,
    BatchTokens,
    Dev,
    Epochs,
    Layers,
    LearningRate,
    Out,
    RunFlags,
    weighted,
)
from sublink.extras import needs_extra
from sublink_kb.errors import UsageError


def _renames(types: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for text in types:
        name, _, sources = (part.strip() for part in text.partition("="))
        if not name:
            raise UsageError(f'--type "{text}" has no name. Write it as Disease or Disease=Modifier,Illness.')
        renames |= {source.strip(): name for source in (name, *sources.split(",")) if source.strip()}
    return renames


@with_flags
def tagger(
    *,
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
    run: RunFlags,
) -> None:
    """Train the model that finds mentions."""
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink_export.training.tagger import TaggerRecipe, train_tagger

    recipe = TaggerRecipe(
        corpora=weighted(corpora),
        base=base,
        layers=layers,
        renames=_renames(types or []),
        auxiliary=weighted(auxiliary),
        teachers=teacher or [],
        unlabelled=weighted(unlabelled),
        kb=kb or [],
        swap=swap,
        dev=dev or [],
    )
    for corpus, by_type in train_tagger(recipe, out, settings, cache=teacher_cache).items():
        for name, score in by_type.items():
            print(
                f"{corpus}\t{name}\tP {score['precision']:.2f}\tR {score['recall']:.2f}\tF1 {score['f1']:.2f}"
            )
