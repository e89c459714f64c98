"""Topics that a text-to-text model lists, from the title, the keywords and two sentences at a time."""

from collections import defaultdict
from collections.abc import Sequence
from math import exp, log

from sublink.backends.prompts import Marked, Prompt
from sublink.decoding.answers import occurrences, recover
from sublink.dictionary.matching import Text
from sublink.dictionary.overrides import Overrides
from sublink.document import Document
from sublink.linker import Linker
from sublink.paradigms.generative.sentences import Sentences
from sublink.paradigms.generative.text_to_text import TextToText
from sublink.paradigms.generative.windows import topic_windows
from sublink.result import Mention, Result
from sublink.topics.method import Candidate
from sublink_kb.errors import InputError


def writes_topics(linker: Linker) -> bool:
    """Whether the linker's own paradigm is a text-to-text model that has learned topics."""
    return (
        linker._planner._defaults.get("paradigm") == "generative" and linker._bundle.model("generator").topics
    )


class Generated:
    threshold = 0.1

    def __init__(self, linker: Linker) -> None:
        if not linker._bundle.model("generator").topics:
            raise InputError(
                f"the generator of {linker._bundle.path} knows no topics. "
                "Make one that does: sublink train text-to-text --topics FILE"
            )
        self._linker, self._paradigm = linker, TextToText(linker._bundle, linker._backend)

    def _strings(self, document: Document) -> dict[str, float]:
        """Each listed string, and the logarithm of its mean likelihood in the windows that hold it."""
        windows = topic_windows(document)
        (marks,) = self._linker._backend.generate([[Prompt(window, task="topics") for window in windows]])
        likely = defaultdict[str, dict[int, float]](dict)
        for window, start, end, _, score in marks:
            likely[windows[window][start:end]][window] = exp(score)
        return {
            string: log(sum(found.values()) / sum(any(occurrences(string, window)) for window in windows))
            for string, found in likely.items()
        }

    def _candidates(self, document: Document, overrides: Overrides | None) -> list[Candidate]:
        if not (strings := self._strings(document)):
            return []
        sentences = Sentences(document)
        marks = [
            Marked(number, start, end, 0, score)
            for number, prompt in enumerate(sentences.drafts)
            for start, end, score in recover(strings, prompt.text)
        ]
        links = self._paradigm.link_marks(sentences, marks, self._linker._view)
        behind = defaultdict[int, list[Mention]](list)
        scores = defaultdict[int, float](float)
        for link in overrides.apply(Text(document), links, None) if overrides else links:
            listed = strings.get(document.text[link.start : link.end])
            if link.concept is not None and listed is not None:
                behind[link.concept].append(self._linker._mention(document, link))
                score = exp(listed if link.via == "override" else link.score)
                scores[link.concept] = max(scores[link.concept], score)
        return [Candidate(concept, scores[concept], mentions) for concept, mentions in behind.items()]

    def rank(
        self, results: Sequence[Result], *, spot: bool, overrides: Overrides | None
    ) -> list[list[Candidate]]:
        """It reads the texts, not their links: a topic need not be what the model calls an entity."""
        return [self._candidates(Document(r.id, r.text, r.passages), overrides) for r in results]
