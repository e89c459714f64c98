"""A document as a generator gets it."""

from sublink.backends.prompts import Marked, Prompt
from sublink.document import Document
from sublink.paradigms.generative.glossary import Glossary
from sublink.sentences import split_sentences

UNTYPED = "Concept"  # a mention has its concept's type, and some KBs have none


class Sentences:
    def __init__(self, document: Document) -> None:
        self.spans = split_sentences(document)
        self.glossary = Glossary(document.text, self.spans)
        texts = (document.text[start:end] for start, end in self.spans)
        self.drafts = [Prompt(text, self.glossary.context(text)) for text in texts]

    def written(self, marked: Marked) -> str:
        return self.drafts[marked.sentence].text[marked.start : marked.end]
