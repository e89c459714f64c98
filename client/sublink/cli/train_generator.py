"""`sublink train generator`."""

from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import IdMap, with_flags
from sublink.cli.train import BatchTokens, CorporaKB, Epochs, Layers, LearningRate, Out, RunFlags, weighted
from sublink.extras import needs_extra


@with_flags
def generator(
    *,
    corpora: Annotated[list[str], Argument(metavar="CORPUS[=WEIGHT]...", help="Linked mentions.")],
    out: Out,
    base: Annotated[str, Option(metavar="NAME|DIR", help="A T5 or BART, or a BERT to give a new decoder.")],
    layers: Layers = None,
    decoder_layers: Annotated[int | None, Option(min=1, help="Of a new decoder. [default: 3]")] = None,
    kb: CorporaKB = None,
    subset: Annotated[str | None, Option(metavar="EXPR", help="Learn only this subset's mentions.")] = None,
    id_map: IdMap = None,
    swap: Annotated[float, Option(min=0, max=1, help="The share of mentions to swap for KB names.")] = 0.15,
    epochs: Epochs = 10,
    batch_size: BatchTokens = 2048,
    learning_rate: LearningRate = 1e-4,
    run: RunFlags,
) -> None:
    """Train the model that copies a text, and marks and names its mentions."""
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink.bundle import STARTER_KB
        from sublink_export.training.generator import GeneratorRecipe, train_generator

    recipe = GeneratorRecipe(
        corpora=weighted(corpora),
        base=base,
        kb=kb or STARTER_KB,
        subset=subset,
        id_map=id_map,
        layers=layers,
        decoder_layers=decoder_layers,
        swap=swap,
    )
    train_generator(recipe, out, settings)
