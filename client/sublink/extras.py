"""Features whose packages come with an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from sublink_kb.errors import SublinkError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap late imports, so that a missing package names the line that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SublinkError(
            f'this needs {error.name}, which comes with the "{extra}" extra. '
            f'In the sublink checkout, run: pip install ".[{extra}]"'
        ) from None
