"""`generative`: a model writes the mentions. The bundle says in which style its generator does."""

from sublink.backends import Backend
from sublink.bundle import Bundle
from sublink.paradigms.generative.marking import Marking
from sublink.paradigms.generative.text_to_text import TextToText
from sublink.paradigms.link import Paradigm


def generative(bundle: Bundle, backend: Backend) -> Paradigm:
    return TextToText(bundle, backend) if bundle.model("generator").style else Marking(backend)
