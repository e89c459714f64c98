"""The texts in which a text-to-text model looks for an article's topics."""

from bisect import bisect_right

from sublink.document import Document
from sublink.sentences import split_sentences

_HEAD = ("title", "keywords")
_HEAD_CHARACTERS = 500  # so that two sentences still fit the row
_MAX_SENTENCES = 40  # more than an abstract has


def topic_windows(document: Document) -> list[str]:
    """The title and keywords, with two sentences of the abstract at a time, or else of the text's start."""
    starts = [passage.start for passage in document.passages]
    head, abstract, rest = list[str](), list[str](), list[str]()
    for start, end in split_sentences(document):
        section = document.passages[bisect_right(starts, start) - 1].section if starts else ""
        part = head if section in _HEAD else abstract if section == "abstract" else rest
        part.append(document.text[start:end])
    heading, sentences = " ".join(head), (abstract or rest)[:_MAX_SENTENCES]
    if len(heading) > _HEAD_CHARACTERS:
        heading = heading[:_HEAD_CHARACTERS].rpartition(" ")[0]
    pairs = [sentences[first : first + 2] for first in range(0, len(sentences), 2)]
    return [window for pair in pairs or [[]] if (window := " ".join([heading, *pair]).strip())]
