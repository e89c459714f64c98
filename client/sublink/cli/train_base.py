"""`sublink train vocabulary` and `sublink train adapt`, which fit a base model to a field's text."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.cli.flags import with_flags
from sublink.cli.train import (
    Base,
    BatchTokens,
    Epochs,
    Layers,
    LearningRate,
    Out,
    RunFlags,
    weighted,
)
from sublink.extras import needs_extra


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


@with_flags
def adapt(
    *,
    texts: Annotated[list[str], Argument(metavar="FILE[=WEIGHT]...", help="Text, which needs no labels.")],
    out: Out,
    base: Base,
    layers: Layers = None,
    epochs: Epochs = 3,
    batch_size: BatchTokens = 4096,
    learning_rate: LearningRate = 1e-4,
    run: RunFlags,
) -> None:
    """Teach an encoder the language of your text, by masked words."""
    settings = run.settings(epochs, batch_size, learning_rate)
    with needs_extra("export"):
        from sublink_export.training.adapt import adapt

    adapt(weighted(texts), out, settings, base=base, layers=layers)
