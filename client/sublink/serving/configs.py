"""The configs in model_repository/, and the values that fill their ${PLACEHOLDERS}."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from string import Template
from typing import NamedTuple

from sublink.backends import reading
from sublink.backends.rows import max_segments
from sublink.backends.triton.protocol import MAX_TEXTS, request_rows, version_of
from sublink.bundle import Model
from sublink.decoding.cache import LIKELIEST

_PACKAGED = Path(__file__).with_name("model_repository")
SOURCE = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "model_repository"
Values = Mapping[str, object]

# A role is a folder of SOURCE, and the placeholders that only its configs have. Of the folder's models,
# ROLE_model gets the role's graph, ROLE_PART_model a part of it, and one with a model.py the tokenizer.
ROLES: dict[str, Callable[[Model], Values]] = {
    "tagger": lambda model: {"LABELS": len(model.labels)},
    "encoder": lambda model: {"SEGMENTS": max_segments(model.width), "DIMENSION": model.dimension},
    "retriever": lambda model: {"OUTPUTS": 1 + model.dimension},
    "reader": lambda _: {"OUTPUTS": reading.OUTPUTS},
    "generator": lambda model: {"FEATURES": model.dimension, "LIKELIEST": LIKELIEST},
}
DEFAULT_ROLES = ("tagger", "encoder")  # which every server has
# The roles that do a paradigm's work. The encoder sees only the few mentions that match no name.
PARADIGM_ROLES = {"ner-ned": ("tagger",), "ned-ner": ("retriever", "reader"), "generative": ("generator",)}


class Target(NamedTuple):
    precision: str
    requests_per_run: int  # how many requests of the greatest size one execution takes
    threads_per_step: int  # tokenising is some twenty times faster than a graph on a CPU, but not on a GPU


TARGETS = {"cpu": Target("int8", 1, 16), "cuda": Target("fp16", 4, 4), "tensorrt": Target("fp16", 4, 4)}


def common_values(target: str, threads: int, queue: int) -> Values:
    steps = -(-threads // TARGETS[target].threads_per_step)
    values = {"THREADS": threads, "STEP_INSTANCES": steps, "QUEUE": queue, "MAX_TEXTS": MAX_TEXTS}
    # Under a queue limit, Triton wakes a freed instance only at the next request, or after half a second.
    # A spare instance keeps the cores busy meanwhile.
    values["INSTANCES"] = threads + 1
    return {**values, "TARGET": render(SOURCE / "targets" / f"{target}.pbtxt", values).rstrip()}


def max_rows(model: Model, target: str) -> int:
    return request_rows(model) * TARGETS[target].requests_per_run


def _own_values(role: str, model: Model, target: str, number: str) -> Values:
    before = int(number or 1) - 1
    return {
        "N": number,
        "AFTER": f'input_map {{ key: "after" value: "probabilities{before}" }}' if before else "",
        "VERSION": version_of(model, TARGETS[target].precision),
        "WIDTH": model.width,
        "MAX_ROWS": max_rows(model, target),
        **ROLES[role](model),
    }


def role_values(role: str, model: Model, target: str, number: str = "") -> Values:
    """A role's member_X.pbtxt is filled for each of the model's parts, and stands for ${MEMBER_X}."""
    parts = [_own_values(role, part, target, n) for n, part in model.parts().items()]
    repeated = {
        piece.stem.upper(): "".join(render(piece, values) for values in parts).rstrip()
        for piece in (SOURCE / role).glob("member_*.pbtxt")
    }
    return {**_own_values(role, model, target, number), **repeated}


def models_of(role: str) -> Iterator[Path]:
    return (config.parent for config in sorted((SOURCE / role).glob("*/config.pbtxt")))


def copies_of(source: Path, model: Model) -> dict[str, Model]:
    """Each member of an ensemble has its own tokenizer and graph. The other steps are the ensemble's."""
    return model.parts() if source.name.endswith(("_tokenise", "_model")) else {"": model}


def render(template: Path, values: Values) -> str:
    return Template(template.read_text(encoding="utf-8")).substitute(values)
