"""What programs and scripts may rely on, one fact a line. After an addition, record it for good:

python -m tests.compatibility.surface
"""

import inspect
from collections.abc import Iterator
from pathlib import Path

import msgspec
import typer.main

import sublink
from sublink.cli import app
from sublink.formats import READERS, WRITERS, write
from sublink.options import MODES, Options
from sublink.paradigms import PARADIGMS
from sublink.result import MENTION_COLUMNS
from sublink_kb.expression import KINDS
from sublink_kb.readers import FORMATS

RECORDED = Path(__file__).with_name("surface.txt")


def _call(name: str, function: object) -> Iterator[str]:
    """A new argument must be optional, and come after those that can be given by position."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name} requires ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, parameter in enumerate(named):
        position = "" if parameter.kind == parameter.KEYWORD_ONLY else f" at {place}"
        yield f"{name} takes {parameter.name}{position}"


def _python(name: str, value: object) -> Iterator[str]:
    if isinstance(value, type) and issubclass(value, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-2])
        return
    yield from _call(name, value)
    if isinstance(value, type):
        if issubclass(value, msgspec.Struct):
            yield from (f"{name}.{field}" for field in value.__struct_fields__)
        for member, function in inspect.getmembers(value, inspect.isfunction):
            if not member.startswith("_") or member in ("__enter__", "__aenter__"):
                yield from _call(f"{name}.{member}", function)


def _command(name: str, command) -> Iterator[str]:
    yield f"{name} requires ({', '.join(p.opts[0] for p in command.params if p.required)})"
    for parameter in command.params:
        yield from (
            f"{name} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts) if flag[0] == "-"
        )
        if parameter.envvar:
            yield f"{name} reads {parameter.envvar}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def surface() -> set[str]:
    public = {f"sublink.{name}": getattr(sublink, name) for name in sublink.__all__}
    public["sublink.formats.write"] = write
    choices = {
        "input format": READERS,
        "output format": WRITERS,
        "vocabulary format": FORMATS,
        "option": Options.__optional_keys__,
        "mode": MODES,
        "paradigm": PARADIGMS,
        "subset term": KINDS,
        "column": MENTION_COLUMNS,
    }
    return {
        *(line for name, value in public.items() for line in _python(name, value)),
        *_command("sublink", typer.main.get_command(app)),
        *(f"{kind} {name}" for kind, names in choices.items() for name in names),
    }


def recorded() -> set[str]:
    return set(RECORDED.read_text().splitlines()) if RECORDED.exists() else set()


if __name__ == "__main__":
    RECORDED.write_text("".join(f"{line}\n" for line in sorted(recorded() | surface())))
