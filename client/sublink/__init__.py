"""Find diseases and chemicals in text, and link them to a knowledge base or any subset of it."""

from sublink.document import Document, Passage
from sublink.formats import read
from sublink.linker import Linker
from sublink.result import Mention, Result, to_rows
from sublink_kb.errors import SublinkError, SublinkWarning

__all__ = [
    "Document",
    "Linker",
    "Mention",
    "Passage",
    "Result",
    "SublinkError",
    "SublinkWarning",
    "read",
    "to_rows",
]
