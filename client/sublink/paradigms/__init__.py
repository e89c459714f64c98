"""The ways to link. A paradigm knows nothing of files, servers or modes."""

from collections.abc import Callable

from sublink.backends import Backend
from sublink.bundle import Bundle
from sublink.paradigms.generative import generative
from sublink.paradigms.link import Paradigm
from sublink.paradigms.ned_ner import NedNer
from sublink.paradigms.ner_ned import NerNed

PARADIGMS: dict[str, Callable[[Bundle, Backend], Paradigm]] = {
    "ner-ned": NerNed,
    "ned-ner": NedNer,
    "generative": generative,
}
