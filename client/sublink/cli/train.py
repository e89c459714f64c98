"""The group `sublink train`, and the flags that its commands share."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from sublink_export.training.settings import Settings, Weighted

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
CorporaKB = Annotated[Path | None, Option(metavar="DIR|FILE", help="The corpora's KB. [default: MeSH]")]
Epochs = Annotated[float, Option(help="Passes over the data.")]
BatchTokens = Annotated[int, Option(help="Tokens in a step.")]
LearningRate = Annotated[float, Option(help="The peak learning rate.")]
Seed = Annotated[int, Option(min=0, max=2**32, help="Seeds new weights, batches and dropout.")]
MaxMinutes = Annotated[float | None, Option(help="Shorten the schedule if it would take longer than this.")]
OnDevice = Annotated[Device, Option("--device", help="auto takes a GPU where there is one.")]
Workers = Annotated[int, Option(min=0, help="Processes that prepare batches. A GPU wants 2 to 6.")]
CheckpointMinutes = Annotated[float, Option(min=0, help="Time between checkpoints.")]


@dataclass(frozen=True)
class RunFlags:
    """The settings whose defaults suit every kind of model."""

    seed: Seed = 0
    max_minutes: MaxMinutes = None
    device: OnDevice = Device.auto
    workers: Workers = 0
    checkpoint_minutes: CheckpointMinutes = 5

    def settings(self, epochs: float, batch_size: int, learning_rate: float) -> Settings:
        return Settings(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, **vars(self))


def weighted(texts: list[str] | None) -> list[Weighted]:
    return [Weighted.parse(text) for text in texts or ()]
