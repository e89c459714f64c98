"""Fitting the thresholds of `ned-ner` on a labelled dev corpus."""

from sublink.backends.onnx import OnnxBackend
from sublink.batching import batches
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.evaluation.linking import Judge
from sublink.evaluation.sweep import Scored, best_threshold
from sublink.paradigms.ned_ner import NedNer
from sublink.progress import note, track
from sublink.view import open_view
from sublink_kb.expression import Term
from sublink_kb.parallel import ordered_map
from sublink_kb.subset import Subset, select


def fit_thresholds(bundle: Bundle, documents: list[Document], judge: Judge) -> dict[str, dict[str, float]]:
    backend, kb = OnnxBackend(bundle), judge.kb
    view, paradigm = open_view(kb, bundle, backend, track), NedNer(bundle, backend)

    def best(subsets: list[Subset | None]) -> tuple[float, float]:
        scored, count = [], 0
        for subset in subsets:
            work = [(batch, view.narrowed(subset)) for batch in batches(documents, backend.batch_characters)]
            linked = track(
                ordered_map(lambda w: paradigm.link(*w), work, backend.workers), len(work), "Reading dev"
            )
            for document, links in zip(documents, [links for some in linked for links in some], strict=True):
                right = Judge(kb, subset, judge.id_map).gold(document.annotations)
                first = {
                    (x.start, x.end): (x.score, kb.ids[x.concept])
                    for x in links[::-1]
                    if x.concept is not None
                }
                scored += [
                    Scored(score, right.get(span) == concept) for span, (score, concept) in first.items()
                ]
                count += len(right)
        return best_threshold(scored, count)

    prune, f1 = best([None])
    note(f"dev: the linking F1 of ned-ner is {f1:.2f} at a threshold of {prune}")
    # `threshold` mode is for parts of the KB. Each of the reader's types stands in for one.
    kinds = sorted(set(paradigm.types) & set(kb.types.vocabulary()))
    within = best([select(kb, Term("type", (kind,))) for kind in kinds])[0] if kinds else prune
    return {"ned-ner": {"prune": prune, "threshold": within}}
