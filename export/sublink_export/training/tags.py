"""Spans as token labels, and back. Label 0 is O; type number t has B at 2t + 1 and I at 2t + 2."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from sublink.document import Document
from sublink_export.training.loop import mixed_precision, to_device
from sublink_export.training.rows import Ints, Packer, ranges
from sublink_export.training.tokens import Tokens, bracket, document_starts

_WINDOWS_AT_ONCE = {"cpu": 64, "cuda": 2048}


def label_names(types: Sequence[str]) -> list[str]:
    return ["O", *(f"{edge}-{name}" for name in types for edge in "BI")]


def types_of(documents: Sequence[Document]) -> set[str]:
    return {annotation.type for document in documents for annotation in document.annotations}


def retype(documents: list[Document], renames: Mapping[str, str], *, keep_others: bool) -> list[Document]:
    def retyped(document: Document) -> Document:
        kept = (a for a in document.annotations if keep_others or a.type in renames)
        renamed = tuple(msgspec.structs.replace(a, type=renames.get(a.type, a.type)) for a in kept)
        return msgspec.structs.replace(document, annotations=renamed)

    return list(map(retyped, documents)) if renames else documents


def gold_spans(documents: Sequence[Document], types: Sequence[str]) -> Ints:
    """Start, end and type number, in the offsets of `Tokens`."""
    spans = [
        (shift + a.start, shift + a.end, types.index(a.type))
        for shift, document in zip(document_starts(documents), documents, strict=True)
        for a in document.annotations
        if a.type in types
    ]
    return np.array(spans, np.int64).reshape(-1, 3)


def to_labels(spans: Ints, tokens: Tokens) -> Ints:
    """B on the first token that a span touches and I on the rest. Of two that overlap, the longer wins."""
    spans = spans[np.argsort(spans[:, 0] - spans[:, 1], kind="stable")]
    firsts = np.searchsorted(tokens.offsets[:, 1], spans[:, 0], side="right").tolist()
    ends = np.searchsorted(tokens.offsets[:, 0], spans[:, 1]).tolist()
    labels = [0] * len(tokens.ids)
    for first, end, kind in zip(firsts, ends, spans[:, 2].tolist(), strict=True):
        if end > first and not any(labels[first:end]):
            labels[first:end] = [2 * kind + 1] + [2 * kind + 2] * (end - first - 1)
    return np.array(labels, np.int64)


def to_spans(labels: Ints, tokens: Tokens) -> Ints:
    """First token, end token and type number. A word has its first token's label; a stray I opens a span."""
    opens_window = np.zeros(len(labels), bool)
    opens_window[tokens.windows[:, 0]] = True
    words = np.flatnonzero(tokens.starts_word | opens_window)
    kinds = (labels[words] - 1) // 2
    cuts = (labels[words] % 2 == 1) | (np.diff(kinds, prepend=-2) != 0) | opens_window[words]
    spans = np.column_stack([words[cuts], np.append(words[cuts][1:], len(labels)), kinds[cuts]])
    return spans.compress(kinds[cuts] >= 0, axis=0)


@torch.inference_mode()
def predict(model: Any, tokenizer: Any, tokens: Tokens) -> NDArray[np.float16]:
    """Each token's logits."""
    packer, size, logits = Packer(model.config), _WINDOWS_AT_ONCE[model.device.type], []
    for at in range(0, len(tokens.windows), size):
        starts, lengths = tokens.windows[at : at + size].T
        ids, lengths, inner = bracket(tokens.ids[ranges(starts, lengths)], lengths, tokenizer)
        arrays = packer.pack(ids, lengths)
        batch = to_device(arrays | {"slots": arrays["slots"][inner]}, model.device)
        with mixed_precision(model.device):
            logits.append(model(**packer.inputs(batch)).logits.flatten(0, 1)[batch["slots"]].half())
    return torch.cat(logits).cpu().numpy()


def span_scores(
    labels: Ints, tokens: Tokens, documents: Sequence[Document], types: Sequence[str]
) -> dict[str, dict[str, float]]:
    """Exact-span scores in percent, for each type that the documents label and for all of those."""
    text, spans = "".join(document.text for document in documents), to_spans(labels, tokens)
    starts, ends = tokens.offsets[spans[:, 0], 0].tolist(), tokens.offsets[spans[:, 1] - 1, 1].tolist()
    starts = [start + text[start].isspace() for start in starts]  # some tokenizers count the space before
    found = set(zip(starts, ends, spans[:, 2].tolist(), strict=True))
    gold = {(start, end, kind) for start, end, kind in gold_spans(documents, types).tolist()}
    labelled = {kind for *_, kind in gold}
    scores = {}
    for name, kinds in [("all", labelled), *((types[kind], {kind}) for kind in sorted(labelled))]:
        said, wanted = ({span for span in side if span[2] in kinds} for side in (found, gold))
        right = 100 * len(said & wanted)
        scores[name] = {
            "precision": round(right / max(1, len(said)), 2),
            "recall": round(right / len(wanted), 2),
            "f1": round(2 * right / (len(said) + len(wanted)), 2),
        }
    return scores
