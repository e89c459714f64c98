"""`sublink train slim`."""

from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import with_flags
from sublink.cli.train import BatchTokens, Epochs, LearningRate, Out, RunFlags, weighted
from sublink.extras import needs_extra


@with_flags
def slim(
    *,
    texts: Annotated[list[str], Argument(metavar="FILE[=WEIGHT]...", help="Text, which needs no labels.")],
    out: Out,
    base: Annotated[str, Option(metavar="NAME|DIR", help="The BERT tagger to slim.")],
    keep: Annotated[float, Option(min=0.05, max=1, help="The share of its layers' work that stays.")] = 0.4,
    epochs: Epochs = 1,
    batch_size: BatchTokens = 2048,
    learning_rate: LearningRate = 2e-4,
    run: RunFlags,
) -> None:
    """Make a tagger faster, by cutting out the attention heads and units that it needs least."""
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink_export.training.slim import slim

    slim(weighted(texts), out, settings, base=base, keep=keep)
