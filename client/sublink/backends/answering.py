"""A text-to-text generator's whole loop. It takes and returns what a generator of markup does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import get_args

from sublink.backends.prompts import Marked, Prompt, Task
from sublink.decoding.answers import Listing, Naming, listed, recover
from sublink.decoding.pieces import name_tokens
from sublink.decoding.seq2seq import Seq2Seq
from sublink.decoding.wording import Wording
from sublink_kb.errors import UsageError


def _find(model: Seq2Seq, wording: Wording, prompts: dict[int, str], task: Task) -> Iterator[Marked]:
    """Write each text's list freely, and then look its strings up in the text."""
    asked = [(number, *pair) for number, text in prompts.items() for pair in wording.finding(task, text)]
    model = replace(model, start_token=wording.cues.get(task, model.start_token))
    sources, lists = [source for *_, source in asked], [Listing(wording.end)] * len(asked)
    scores: dict[int, dict[str, float]] = {number: {} for number in prompts}
    for (number, piece, _), (best,) in zip(
        asked, model.decode(sources, lists, beams=1, margin=0), strict=True
    ):
        for string, score in listed(wording, prompts[number], piece, best):
            scores[number].setdefault(string, score)
    for number, text in prompts.items():
        yield from (
            Marked(number, start, end, 0, score) for start, end, score in recover(scores[number], text)
        )


def _normalize(model: Seq2Seq, wording: Wording, prompts: Sequence[Prompt]) -> Iterator[Marked]:
    """Write the likeliest of each span's allowed names."""
    asked = [
        (number, span)
        for number, prompt in enumerate(prompts)
        for span in prompt.allowed or ()
        if span.names and 0 <= span.start < span.end <= len(prompt.text)
    ]
    if asked and wording.cues:
        raise UsageError("a GPT has no prompt to normalize an entity. Send no names, or export a T5.")
    sources = [wording.normalizing(prompts[number].text, start, end) for number, (start, end, _) in asked]
    tries = [Naming(name_tokens(model.packer, span.names), wording.end) for _, span in asked]
    for (number, span), (best,) in zip(asked, model.decode(sources, tries, beams=1, margin=0), strict=True):
        yield Marked(number, span.start, span.end, best.state, best.score / max(len(best.tokens) - 1, 1))


def answer(model: Seq2Seq, prompts: Sequence[Prompt]) -> list[Marked]:
    wording = Wording(model.style, model.packer)
    marks = list(_normalize(model, wording, prompts))
    for task in get_args(Task):
        texts = {n: p.text for n, p in enumerate(prompts) if p.allowed is None and p.task == task}
        marks += _find(model, wording, texts, task)
    return sorted(marks)
