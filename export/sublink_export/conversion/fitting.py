"""Fitting the scores of `ner-ned`, and its thresholds, on a labelled dev corpus."""

from collections.abc import Sequence

import numpy as np

from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.evaluation.linking import Judge, Links
from sublink.evaluation.sweep import Scored, best_threshold
from sublink.paradigms.ner_ned import NerNed, query_of
from sublink.paradigms.ner_ned.proposal import Proposal
from sublink.paradigms.ner_ned.scoring import Features
from sublink.progress import note, track
from sublink.view import View, open_view
from sublink_kb.errors import InputError
from sublink_kb.expression import Term
from sublink_kb.subset import select

MIN_LINKS = 200
_RIDGE = 0.03
Example = list[tuple[Features, bool]]  # options that exclude each other; at most one of them is right
Weights = dict[str, dict[str, float]]


def fit_logistic(examples: Sequence[Example]) -> dict[str, float]:
    """The weights for `scoring.chances`, by Newton's method with a little ridge."""
    options = [option for example in examples for option in example]
    names = ["bias", *sorted({name for features, _ in options for name in features})]
    x = np.array([[features.get(name, name == "bias") for name in names] for features, _ in options], float)
    y = np.array([right for _, right in options], float)
    sizes = np.array([len(example) for example in examples if example])
    starts, weights = np.cumsum(sizes) - sizes, np.zeros(len(names))
    for _ in range(40):
        odds = np.exp(x @ weights)
        p = odds / np.repeat(1 + np.add.reduceat(odds, starts), sizes)
        means = np.add.reduceat(x * p[:, None], starts)
        hessian = (x.T * p) @ x - means.T @ means + _RIDGE * np.eye(len(names))
        step = np.linalg.solve(hessian, x.T @ (y - p) - _RIDGE * weights)
        weights += step / max(1, np.abs(x @ step).max() / 4)  # a long step can overshoot
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def _concept_examples(
    paradigm: NerNed, proposals: list[list[Proposal]], gold: list[Links], view: View
) -> list[Example]:
    """One for each string of each document: repeats in a document are no new evidence."""
    resolver = paradigm.resolver(view)
    asked = [
        pair
        for found, links in zip(proposals, gold, strict=True)
        for pair in {
            (query_of(p, resolver), links[p.start, p.end]): None for p in found if (p.start, p.end) in links
        }
    ]
    candidates = resolver.candidates([query for query, _ in asked])
    examples = []
    for (_, right), found in zip(asked, candidates, strict=True):
        ids = [view.kb.ids[candidate.concepts[0]] for candidate in found]
        chosen = ids.index(right) if right in ids else None
        examples.append([(candidate.features, place == chosen) for place, candidate in enumerate(found)])
    return examples


def _scored(paradigm: NerNed, proposals: list[list[Proposal]], gold: list[Links], view: View) -> list[Scored]:
    scored = []
    for readings, right in zip(paradigm.read(proposals, view), gold, strict=True):
        first = {(link.start, link.end): link for link in reversed(list(paradigm.choose(readings)))}
        linked = (
            (span, link.concept, link.score) for span, link in first.items() if link.concept is not None
        )
        scored += [Scored(score, right.get(span) == view.kb.ids[row]) for span, row, score in linked]
    return scored


def fit(bundle: Bundle, documents: list[Document], judge: Judge) -> tuple[Weights, Weights]:
    """The weights and the thresholds of a bundle's manifest."""
    gold = [judge.gold(document.annotations) for document in documents]
    if (count := sum(map(len, gold))) < MIN_LINKS:
        raise InputError(
            f"--dev has {count} links to this KB, and fitting needs {MIN_LINKS}. Add more, or leave it out."
        )
    backend = OnnxBackend(bundle)
    view, paradigm = open_view(judge.kb, bundle, backend, track), NerNed(bundle, backend)
    proposals = [
        paradigm.propose([document])[0] for document in track(documents, len(documents), "Tagging dev")
    ]
    weights = {"concept": fit_logistic(_concept_examples(paradigm, proposals, gold, view))}
    paradigm = NerNed(bundle, backend, weights)
    readings = zip(paradigm.read(proposals, view), gold, strict=True)
    spans = [
        [(r.features, (r.proposal.start, r.proposal.end) in right)]
        for found, right in readings
        for r in found
    ]
    weights["span"] = fit_logistic(spans)
    prune, f1 = best_threshold(_scored(paradigm, proposals, gold, view), count)
    note(f"dev: linking F1 is {f1:.2f} at a threshold of {prune}")
    # `threshold` mode is for parts of the KB. Each of the tagger's types stands in for one.
    scored, count = [], 0
    for kind in sorted(set(paradigm.types) & set(judge.kb.types.vocabulary())):
        part = Judge(judge.kb, select(judge.kb, Term("type", (kind,))), judge.id_map)
        gold = [part.gold(document.annotations) for document in documents]
        scored += _scored(paradigm, proposals, gold, view.narrowed(part.subset))
        count += sum(map(len, gold))
    return weights, {
        "ner-ned": {"prune": prune, "threshold": best_threshold(scored, count)[0] if count else prune}
    }
