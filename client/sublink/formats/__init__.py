"""Documents in, results out. A format is one module, and one line in the table of readers or writers."""

from sublink.formats.readers import READERS, read
from sublink.formats.writers import WRITERS, Writer, format_of, write

__all__ = ["READERS", "WRITERS", "Writer", "format_of", "read", "write"]
