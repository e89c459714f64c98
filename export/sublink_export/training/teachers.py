"""Trained taggers, whose soft labels a smaller one learns from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from transformers import AutoModelForTokenClassification

from sublink.progress import progress_bar
from sublink_export.training.pretrained import load_model, load_tokenizer
from sublink_export.training.recipe import fingerprint
from sublink_export.training.tags import predict
from sublink_export.training.tokens import Tokens
from sublink_kb.errors import UsageError

TEMPERATURE = 2.0


def _logits(model: Any, tokenizer: Any, tokens: Tokens, cache: Path | None) -> NDArray[np.float16]:
    if cache is None:
        return predict(model, tokenizer, tokens)
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"{hashlib.sha256(tokens.ids.tobytes() + tokens.windows.tobytes()).hexdigest()[:16]}.npy"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            np.save(partial := path.with_suffix(".partial.npy"), predict(model, tokenizer, tokens))
            partial.replace(path)
    logits: NDArray[np.float16] = np.load(path)
    return logits


def soft_labels(
    teachers: Sequence[Path],
    corpora: Sequence[Tokens],
    *,
    tokenizer: Any,
    labels: list[str],
    device: torch.device,
    cache: Path | None,
) -> list[NDArray[np.float32]]:
    """For each corpus, the teachers' mean logits as probabilities, softened by `TEMPERATURE`."""
    totals = [torch.zeros(len(corpus.ids), len(labels), device=device) for corpus in corpora]
    with progress_bar(show=bool(teachers)) as progress:
        task = progress.add_task("Asking the teachers", total=len(teachers) * sum(map(len, totals)))
        for teacher in teachers:
            if load_tokenizer(str(teacher)).get_vocab() != tokenizer.get_vocab():
                raise UsageError(
                    f"the teacher {teacher} has other word pieces than --base. Give the base the same ones: "
                    f"sublink train vocabulary --base BASE --tokenizer {teacher} -o DIR"
                )
            model = load_model(AutoModelForTokenClassification, str(teacher)).to(device)
            if (theirs := [name for _, name in sorted(model.config.id2label.items())]) != labels:
                raise UsageError(
                    f"the teacher {teacher} has the labels {', '.join(theirs)}, and the corpora have "
                    f"{', '.join(labels)}. Train both with the same --type options."
                )
            folder = cache / str(fingerprint(teacher)) if cache else None
            for total, corpus in zip(totals, corpora, strict=True):
                total += torch.from_numpy(_logits(model, tokenizer, corpus, folder)).to(device)
                progress.advance(task, len(total))
    return [(total / (len(teachers) * TEMPERATURE)).softmax(-1).cpu().numpy() for total in totals]
