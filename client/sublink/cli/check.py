"""`sublink check`."""

import random
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.aliases import parse_aliases
from sublink.backends.devices import BUILDS, INSTALL, choose_device, conflicts, index_on, installed
from sublink.bundle import ALIASES, Bundle
from sublink.cli.flags import LinkerFlags, ReaderFlags, with_flags
from sublink.document import Document
from sublink.evaluation.agreement import REQUIRED, agreement
from sublink.result import Result
from sublink_kb.dense import DenseIndex
from sublink_kb.errors import InputError, SublinkError

_SENTENCES = (
    "We studied {} in 48 patients who were admitted to our hospital over a period of three years.",
    "The association between {} and {} remained significant after adjustment for age and sex.",
    "There were no differences between the groups with respect to {}.",
    "These results suggest that {} should be considered in the clinical assessment of {}.",
)


def made_up_texts(count: int) -> list[str]:
    """Texts of an abstract's length, around mentions that the starter was trained on."""
    names, chance = [alias.text for alias in parse_aliases(Bundle().read(ALIASES))], random.Random(0)
    return [" ".join(s.format(*chance.sample(names, 2)) for s in _SENTENCES * 3) for _ in range(count)]


def _timed(flags: LinkerFlags, device: str, texts: list[str | Document]) -> list[Result]:
    start = time.perf_counter()
    linker = replace(flags, device=device).open()
    linker.link("Lithium caused a coarse tremulousness.")  # no exact name, so that the index loads too
    ready = time.perf_counter()
    results = list(linker.link_many(texts))
    rate = len(texts) / (time.perf_counter() - ready)
    print(f"{device}: ready in {ready - start:.1f} s, then {rate:,.0f} documents/s", flush=True)
    return results


def judge(on_cpu: list[Result], on_gpu: list[Result]) -> None:
    found = agreement(on_cpu, on_gpu)
    if not found.first + found.second:
        raise InputError("nothing was linked, so nothing can be compared. Name a file that fits the KB.")
    print(
        f"agreement: {found.share:.2%} ({found.first:,} links on the CPU, {found.second:,} on the GPU, "
        f"{found.both:,} the same)"
    )
    if found.share < REQUIRED:
        raise SublinkError(
            f"the devices agree on under {REQUIRED:.0%} of links. A few documents can do so by chance: "
            "try some hundreds. If it stays so, compare their accuracy with: sublink evaluate --device"
        )


@with_flags
def check(
    *,
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", show_default=False)] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="Link no more documents than this.")] = 1000,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Check the installation, and that the GPU links as the CPU does, and time both.

    Name a file of your own texts; without one, made-up texts are linked.
    """
    inputs = reader.open(files or [])
    for family in BUILDS:
        print(f"{family}: {' and '.join(installed(family)) or 'not installed by pip'}", flush=True)
    if clashes := conflicts():
        raise SublinkError(f"{'; '.join(clashes)}. {INSTALL}.")
    device = choose_device(flags.device)
    if device == "cuda":
        print(f"models on the GPU, search on the {'CPU' if index_on(device) is DenseIndex else 'GPU'}")
    texts: list[str | Document] = list(islice(inputs, limit)) if files else list(made_up_texts(limit))
    print(f"{len(texts):,} {'documents' if files else 'made-up documents'}", flush=True)
    on_gpu = _timed(flags, "cuda", texts) if device == "cuda" else None  # first: it embeds a new KB faster
    on_cpu = _timed(flags, "cpu", texts)
    if on_gpu is None:
        print("No GPU was checked. To require one, add --device cuda.")
    else:
        judge(on_cpu, on_gpu)
    inputs.finish()
