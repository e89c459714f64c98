"""A vocabulary of UMLS's size: MeSH, and generated concepts whose names are nearly those of MeSH's own."""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import msgspec

from sublink.bundle import STARTER_KB
from sublink_kb.concept import Concept
from sublink_kb.readers import read_concepts

CONCEPTS, NAMES = 2_400_000, 7_000_000
_BEFORE = "acute chronic recurrent left right primary secondary congenital oral human serum suspected anti"
_AFTER = "NOS measurement product allergy level gene antibody receptor tablet injection unspecified (finding)"


def _varied(name: str, dice: random.Random) -> str:
    """As UMLS has them: qualified, numbered, dosed, or a letter apart."""
    kind, at = dice.random(), dice.randrange(len(name))
    if kind < 0.25:
        return f"{dice.choice(_BEFORE.split())} {name}"
    if kind < 0.5:
        return f"{name} {dice.choice(_AFTER.split())}"
    if kind < 0.65:
        return f"{name} type {dice.randrange(1, 40)}"
    if kind < 0.8:
        return f"{name} {dice.randrange(1, 200) * 5} mg"
    return name[:at] + dice.choice("abcdeilmnoprstuxy") + name[at:]


def _generated(mesh: list[Concept], concepts: int, names: int) -> Iterator[Concept]:
    dice = random.Random(0)
    for number, model in enumerate(islice(cycle(mesh), concepts)):
        wanted, made = round(names / (concepts - number)), dict[str, None]()
        while len(made) < wanted:
            made[_varied(dice.choice(model.names), dice)] = None
        names -= wanted
        name, *synonyms = made
        yield Concept(f"GEN:{number:07}", name, tuple(synonyms), model.types, (model.id,))


def write_vocabulary(path: Path, fraction: int) -> None:
    """JSON Lines with 1/`fraction` of the full size, and of MeSH."""
    mesh = list(islice(read_concepts([STARTER_KB]), 0, None, fraction))
    names = sum(len(set(concept.names)) for concept in mesh)
    generated = _generated(mesh, CONCEPTS // fraction - len(mesh), NAMES // fraction - names)
    encoder = msgspec.json.Encoder()
    with path.open("wb") as file:
        file.write(encoder.encode_lines(mesh))
        while chunk := list(islice(generated, 10_000)):
            file.write(encoder.encode_lines(chunk))
