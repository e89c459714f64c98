"""`sublink train encoder`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import IdMap, with_flags
from sublink.cli.train import (
    Dev,
    Epochs,
    Out,
    RunFlags,
)
from sublink.extras import needs_extra
from sublink_export.training.settings import parse_weight


@with_flags
def encoder(
    *,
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
    id_map: IdMap = None,
    dev: Dev = None,
    epochs: Epochs = 10,
    batch_size: Annotated[int, Option(help="Names in a step.")] = 512,
    learning_rate: Annotated[
        float | None, Option(help="The peak learning rate. [default: 2e-3, or 2e-5 with --base]")
    ] = None,
    run: RunFlags,
) -> None:
    """Train the model that puts a concept's names close together."""
    if learning_rate is None:
        learning_rate = 2e-5 if base else 2e-3
    settings = run.settings(epochs, batch_size, learning_rate)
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
