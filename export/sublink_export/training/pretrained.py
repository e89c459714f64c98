"""Hugging Face models and tokenizers, by name or folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from sublink.backends.rows import Packer
from sublink_kb.errors import InputError, UsageError


@contextmanager
def _loading(name: str) -> Iterator[None]:
    level = logging.get_verbosity()
    logging.set_verbosity_error()  # it warns of every new head, and new heads are what we train
    try:
        yield
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"cannot load {name} ({reason}). Give a Hugging Face encoder's name or folder."
        ) from None
    finally:
        logging.set_verbosity(level)


def load_tokenizer(name: str) -> Any:
    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not tokenizer.is_fast or None in (tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise UsageError(f"{name} has no fast tokenizer with start and end tokens. Choose a BERT-like model.")
    tokenizer.backend_tokenizer.no_truncation()
    tokenizer.backend_tokenizer.no_padding()
    return tokenizer


def packer_of(tokenizer: Any, width: int) -> Packer:
    """The rows of inference, for a Hugging Face tokenizer."""
    return Packer(tokenizer.backend_tokenizer.to_str().encode(), width)


def load_model(kind: Any, name: str, *, layers: int | None = None, labels: list[str] | None = None) -> Any:
    """Load with one of the `AutoModel` classes, keeping the lowest `layers` layers."""
    with _loading(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if layers and layers > config.num_hidden_layers:
        raise UsageError(f"--layers {layers}: {name} has only {config.num_hidden_layers}. Ask for fewer.")
    config.num_hidden_layers = layers or config.num_hidden_layers
    if labels:
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: number for number, label in enumerate(labels)}
    with _loading(name):
        return kind.from_pretrained(
            name, config=config, dtype=torch.float32, ignore_mismatched_sizes=bool(labels)
        )


def check_vacant(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} is in use. Choose a new or empty folder with -o.")
