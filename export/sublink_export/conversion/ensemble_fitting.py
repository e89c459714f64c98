"""Tuning an ensemble's weights on a labelled dev corpus."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sublink.backends.ensemble import votes
from sublink.backends.onnx import Runner, run_tagger
from sublink.backends.rows import Ints
from sublink.backends.tagging import label_types
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.progress import track
from sublink.sentences import split_sentences
from sublink_kb.errors import warn
from sublink_kb.vectors import Floats

Weights = dict[str, float]  # one member's, by type
_STEPS = 2000


def _targets(document: Document, offsets: Ints, types: Sequence[str]) -> Floats:
    """Whether each unit is a B or an I, as [unit, type, 2]. Of two mentions that overlap, the longer wins."""
    targets = np.zeros((len(offsets), len(types), 2), np.float32)
    for mention in sorted(document.annotations, key=lambda a: a.start - a.end):
        inside = np.flatnonzero((offsets[:, 0] < mention.end) & (offsets[:, 1] > mention.start))
        if mention.type in types and not targets[inside].any():
            targets[inside[:1], types.index(mention.type), 0] = 1
            targets[inside[1:], types.index(mention.type), 1] = 1
    return targets


def least_squares(products: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shares w with the least w·products·w: weight moves from the worst member to the best, in turn."""
    shares = np.full(len(products), 1 / len(products))
    for _ in range(_STEPS):
        slope = products @ shares
        giver, taker = np.where(shares > 0, slope, -np.inf).argmax(), slope.argmin()
        curve = products[giver, giver] + products[taker, taker] - 2 * products[giver, taker]
        if curve <= 0 or (step := min((slope[giver] - slope[taker]) / curve, shares[giver])) <= 0:
            break
        shares[giver] -= step
        shares[taker] += step
    return shares


def fit_weights(taggers: Sequence[tuple[Bundle, str]], documents: Sequence[Document]) -> list[Weights]:
    """For each type that the documents label, the weights whose mean has the least squared error."""
    runners = [Runner(bundle, role, "int8") for bundle, role in taggers]
    models = [runner.model for runner in runners]
    known = [label_types(model.labels) for model in models]
    types = list(dict.fromkeys(kind for own in known for kind in own))
    products = np.zeros((len(types), len(models), len(models)))  # of each two members' errors
    labelled = np.zeros(len(types), bool)
    for document in track(documents, len(documents), "Tuning the weights"):
        cuts = np.array(split_sentences(document), np.int32).reshape(-1, 2)
        sentences = [document.text[start:end] for start, end in cuts.tolist()]
        units, chances = votes(models, [run_tagger(runner, [sentences])[0] for runner in runners], types)
        targets = _targets(document, units[:, 2:] + cuts[units[:, 1], :1], types)
        errors = (chances - targets).astype(np.float64)
        products += np.einsum("aute,bute->tab", errors, errors)
        labelled |= targets.any(axis=(0, 2))
    weights: list[Weights] = [{} for _ in models]
    for place, kind in enumerate(types):
        voters = [member for member, own in enumerate(known) if kind in own]
        if labelled[place]:
            shares = least_squares(products[place][np.ix_(voters, voters)])
            for member, share in zip(voters, shares.tolist(), strict=True):
                weights[member][kind] = share
        elif len(voters) > 1:
            warn(f'--dev has no mention of the type "{kind}", so its weights are not tuned. Add some.')
    return weights
