"""`sublink train text-to-text`."""

from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import IdMap, with_flags
from sublink.cli.train import BatchTokens, CorporaKB, Epochs, Layers, LearningRate, Out, RunFlags, weighted
from sublink.cli.train_tagger import _renames
from sublink.extras import needs_extra


@with_flags
def text_to_text(
    *,
    corpora: Annotated[list[str], Argument(metavar="CORPUS[=WEIGHT]...", help="Labelled mentions.")],
    out: Out,
    base: Annotated[str, Option(metavar="NAME|DIR", help="The T5 or GPT-2 to start from.")],
    topics: Annotated[
        list[str] | None, Option(metavar="FILE[=WEIGHT]", help="Records with indexed chemicals. Repeatable.")
    ] = None,
    types: Annotated[
        list[str] | None,
        Option("--type", metavar="TYPE[=A,B]", help="Learn this type, which corpora also call A or B."),
    ] = None,
    layers: Layers = None,
    vocabulary_size: Annotated[
        int | None, Option(min=1, help="Keep about this many pieces, those that the texts use most.")
    ] = None,
    dropout: Annotated[float, Option(min=0, max=0.9, help="0 is faster, and will do for one epoch.")] = 0.1,
    kb: CorporaKB = None,
    id_map: IdMap = None,
    epochs: Epochs = 5,
    batch_size: BatchTokens = 2048,
    learning_rate: LearningRate = 2e-4,
    run: RunFlags,
) -> None:
    """Train a T5 or GPT that answers a prompt with a text's entities or topics."""
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink.bundle import STARTER_KB
        from sublink_export.training.text_to_text import TextToTextRecipe, train_text_to_text

    recipe = TextToTextRecipe(
        corpora=weighted(corpora),
        topics=weighted(topics),
        base=base,
        kb=kb or STARTER_KB,
        renames=_renames(types or []),
        id_map=id_map,
        layers=layers,
        vocabulary_size=vocabulary_size,
        dropout=dropout,
    )
    train_text_to_text(recipe, out, settings)
