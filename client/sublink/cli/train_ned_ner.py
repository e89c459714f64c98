"""`sublink train retriever` and `sublink train reader`, which take the same options."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sublink.cli import train
from sublink.cli.flags import IdMap, with_flags
from sublink.extras import needs_extra

_LEARNING_RATES = {"retriever": 1e-3, "reader": 1e-4}


@with_flags
def command(
    *,
    context: typer.Context,
    corpora: Annotated[list[str], Argument(metavar="CORPUS[=WEIGHT]...", help="Linked mentions.")],
    out: train.Out,
    base: train.Base,
    layers: Annotated[int | None, Option(min=1, help="Keep the lowest layers, or add new ones.")] = None,
    kb: train.CorporaKB = None,
    subset: Annotated[
        str | None, Option(metavar="EXPR", help="Learn this subset's annotations alone (in-KB training).")
    ] = None,
    models: Annotated[
        Path | None, Option(metavar="DIR", help="Has the name encoder and aliases. [default: the starter]")
    ] = None,
    id_map: IdMap = None,
    epochs: train.Epochs = 5,
    batch_size: train.BatchTokens = 2048,
    learning_rate: Annotated[
        float | None, Option(help="The peak learning rate. [default: 1e-3, or 1e-4 for a reader]")
    ] = None,
    run: train.RunFlags,
) -> None:
    role = str(context.info_name)
    if learning_rate is None:
        learning_rate = _LEARNING_RATES[role]
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink_export.training.ned_ner import LinkingRecipe
        from sublink_export.training.reader import train_reader
        from sublink_export.training.retriever import train_retriever

    recipe = LinkingRecipe(
        corpora=train.weighted(corpora),
        base=base,
        layers=layers,
        kb=kb,
        models=models,
        subset=subset,
        id_map=id_map,
    )
    (train_reader if role == "reader" else train_retriever)(recipe, out, settings)


def register(app: typer.Typer) -> None:
    app.command("retriever", help="Train the model that finds a passage's concepts, for ned-ner.")(command)
    app.command("reader", help="Train the model that finds those concepts' spans, for ned-ner.")(command)
