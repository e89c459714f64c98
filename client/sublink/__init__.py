"""Find diseases and chemicals in text, and link them to a knowledge base or any subset of it."""

from sublink.backends.triton.client import Client
from sublink.backends.triton.protocol import ServerError
from sublink.document import Document, Passage
from sublink.formats import read
from sublink.linker import Linker
from sublink.result import Mention, Result, to_rows
from sublink.topics.indexer import Indexer
from sublink.topics.result import Topic, Topics
from sublink_kb.errors import SublinkError, SublinkWarning

__all__ = [
    "Client",
    "Document",
    "Indexer",
    "Linker",
    "Mention",
    "Passage",
    "Result",
    "ServerError",
    "SublinkError",
    "SublinkWarning",
    "Topic",
    "Topics",
    "read",
    "to_rows",
]
