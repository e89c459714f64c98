"""Features whose packages come with an extra."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sublink_kb.errors import SublinkError


def _advice(extra: str) -> str:
    """It names the extra's packages: sublink is on no index, so `sublink[batch]` may be a stranger's."""
    from importlib.metadata import PackageNotFoundError, requires

    with suppress(PackageNotFoundError):
        marked = (re.fullmatch(rf"(.+?)\s*; extra == .{extra}.", line) for line in requires("sublink") or ())
        if packages := [f'"{found[1]}"' for found in marked if found]:
            return f"Run: pip install {' '.join(packages)}"
    return f'In the sublink checkout, run: pip install ".[{extra}]"'


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap late imports, so that a missing package names the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SublinkError(
            f'this needs {error.name}, which comes with the "{extra}" extra. {_advice(extra)}'
        ) from None
