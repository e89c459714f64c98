"""What every kind of training can be told. The command line imports this, so it needs no torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sublink_kb.errors import UsageError


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """`device`, `workers` and `checkpoint_minutes` may change when a run resumes; the others may not."""

    epochs: float
    batch_size: int
    learning_rate: float
    seed: int = 0
    max_minutes: float | None = None
    device: str = "auto"
    workers: int = 0
    checkpoint_minutes: float = 5

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "learning_rate", "max_minutes"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise UsageError(f"--{name.replace('_', '-')} is {value}. Give a number above 0.")


@dataclass(frozen=True, slots=True)
class Weighted:
    """A corpus, and how many times an epoch goes through it."""

    path: Path
    weight: float = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `FILE` or `FILE=WEIGHT`."""
        if "=" not in text or Path(text).exists():
            return cls(Path(text))
        name, weight = parse_weight(text)
        return cls(Path(name), weight)


def parse_weight(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        if name and 0 < float(number) < float("inf"):
            return name, float(number)
    except ValueError:
        pass
    raise UsageError(f'"{text}": expected a name, "=" and a weight above 0, such as "{name or text}=2".')
