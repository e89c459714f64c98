"""Choosing the thresholds of `generative` on a labelled dev corpus."""

from collections import Counter

from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle, Model
from sublink.decoding.wording import GPT, T5
from sublink.document import Document
from sublink.evaluation.linking import Judge
from sublink.evaluation.sweep import Scored, best_threshold
from sublink.paradigms.generative import generative
from sublink.paradigms.link import Paradigm
from sublink.progress import note, track
from sublink.view import View, open_view
from sublink_kb.expression import Term
from sublink_kb.parallel import ordered_map
from sublink_kb.subset import select

_COMMON = 0.1  # a type with this share of the links stands in for a user's subset
_BY_STYLE = {T5: -2.0, GPT: -0.5}  # their scores are not on the scale of another generator's


def usual_thresholds(generator: Model) -> dict[str, dict[str, float]]:
    """Those that a new generator brings along where there is no dev corpus."""
    if not generator.style:
        return {}
    return {"generative": dict.fromkeys(("prune", "threshold"), _BY_STYLE[generator.style])}


def _scored(
    paradigm: Paradigm, documents: list[Document], judge: Judge, view: View, workers: int
) -> list[Scored]:
    scored = []
    found = ordered_map(lambda document: paradigm.link([document], view)[0], documents, workers)
    for links, document in zip(track(found, len(documents), "Generating dev"), documents, strict=True):
        gold, first = judge.gold(document.annotations), {(x.start, x.end): x for x in reversed(links)}
        scored += [
            Scored(link.score, gold.get(span) == view.kb.ids[link.concept])
            for span, link in first.items()
            if link.concept is not None
        ]
    return scored


def fit_generative(bundle: Bundle, documents: list[Document], judge: Judge) -> dict[str, dict[str, float]]:
    backend, kb = OnnxBackend(bundle), judge.kb
    view, paradigm = open_view(kb, bundle, backend, track), generative(bundle, backend)
    gold = [kb.by_id[curie][0] for d in documents for curie in judge.gold(d.annotations).values()]
    if learned := set(bundle.model("generator").labels).intersection(kb.types.vocabulary()):
        gold = [concept for concept in gold if learned.intersection(kb.types[concept])]
    prune, f1 = best_threshold(_scored(paradigm, documents, judge, view, backend.workers), len(gold))
    note(f"dev: linking F1 of generative is {f1:.2f} at a threshold of {prune}")
    scored, count = [], 0
    for kind, links in Counter(kind for concept in gold for kind in kb.types[concept]).items():
        if links >= _COMMON * len(gold):
            part = Judge(kb, select(kb, Term("type", (kind,))), judge.id_map)
            scored += _scored(paradigm, documents, part, view.narrowed(part.subset), backend.workers)
            count += links
    return {"generative": {"prune": prune, "threshold": best_threshold(scored, count)[0] if count else prune}}
