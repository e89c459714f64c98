"""Flags, and groups of them, that several commands share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sublink.cli.inputs import Inputs
from sublink.formats import READERS
from sublink.linker import Linker
from sublink.progress import note
from sublink_kb.expression import files_of, parse

KBPath = Annotated[
    Path | None,
    Option(metavar="DIR|FILE", envvar="SUBLINK_KB", help="A compiled KB or a vocabulary. [default: MeSH]"),
]
Lenient = Annotated[
    bool, Option("--lenient", help="Only warn of a name in the subset that has no concept, or several.")
]
Models = Annotated[
    Path | None, Option(metavar="DIR", envvar="SUBLINK_MODELS", help="A bundle. [default: the starter]")
]
Device = Annotated[
    str | None,
    Option(metavar="auto|cpu|cuda", envvar="SUBLINK_DEVICE", help="Where models run. [default: auto]"),
]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", envvar="SUBLINK_THREADS", help="[default: one for each core]")
]
IdMap = Annotated[Path | None, Option(metavar="FILE", help="A table of retired ids and their new ones.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class LinkerFlags:
    """Each field is the argument of `Linker` of the same name."""

    kb: KBPath = None
    subset: Annotated[
        str | None, Option(metavar="EXPR", help='Link to these alone, as in "type:Disease and not @ids.txt".')
    ] = None
    mode: Annotated[
        str | None, Option(metavar="direct|threshold|prune", help="How to keep to the subset.")
    ] = None
    threshold: Annotated[str | None, Option(metavar="X|none", help="Drop links that score less.")] = None
    unlinked: Annotated[bool, Option("--unlinked", help="Also give mentions that have no concept.")] = False
    broader: Annotated[
        bool, Option("--broader", help="Link what lies outside the subset to its nearest ancestors in it.")
    ] = False
    overrides: Annotated[
        Path | None, Option(metavar="FILE", help="Rows of a text and its concept, which beat the model.")
    ] = None
    spot: Annotated[
        bool | None,
        Option("--spot/--no-spot", help="Look for every name in the text, or for none.", show_default=False),
    ] = None
    lenient: Lenient = False
    paradigm: Annotated[str | None, Option(metavar="NAME", help="How to link. [default: ner-ned]")] = None
    models: Models = None
    device: Device = None
    threads: Threads = None
    server: Annotated[
        list[str] | None,
        Option(metavar="HOST:PORT", envvar="SUBLINK_SERVER", help="Run the models on Triton. Repeatable."),
    ] = None
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", envvar="SUBLINK_TIMEOUT", help="For a request's retries. [default: 60]"),
    ] = None
    headers: Annotated[
        list[str] | None,
        Option("--header", metavar='"NAME: VALUE"', help="Repeatable. [env var: SUBLINK_HEADERS]"),
    ] = None
    tls_ca: Annotated[
        Path | None, Option(metavar="FILE", envvar="SUBLINK_TLS_CA", help="Use TLS, trusting this authority.")
    ] = None
    tls_cert: Annotated[
        Path | None, Option(metavar="FILE", envvar="SUBLINK_TLS_CERT", help="This client's certificate.")
    ] = None
    tls_key: Annotated[Path | None, Option(metavar="FILE", envvar="SUBLINK_TLS_KEY", help="Its key.")] = None

    def files(self) -> list[Path]:
        """Those that the flags name."""
        lists = [] if self.subset is None else files_of(parse(self.subset))
        return [Path(file) for file in (self.kb, self.overrides, *lists) if file]

    def open(self) -> Linker:
        linker = Linker(**vars(self))
        if description := linker._describe():
            note(f"subset: {description}")
        elif self.broader:
            note("warning: --broader does nothing without --subset.")
        return linker


@dataclass(frozen=True)
class ReaderFlags:
    """Each field is the argument of `read` of the same name."""

    format: Annotated[
        str | None, Option("--from", metavar="FORMAT", help=f"{', '.join(READERS)}. [default: detected]")
    ] = None
    id_column: Annotated[str | None, Option(metavar="C", help="The field or column with the id.")] = None
    title_column: Annotated[str | None, Option(metavar="C", help="The one with the title.")] = None
    text_column: Annotated[str | None, Option(metavar="C", help="The one with the text.")] = None

    def open(self, files: Sequence[Path]) -> Inputs:
        return Inputs(files, vars(self))


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each parameter that is a dataclass, in place of that parameter."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)
    }

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        made = {
            name: group(**{f.name: values.pop(f.name) for f in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **made)

    flat = [
        member.replace(kind=member.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    gathered.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathered
