"""Loading a Hugging Face checkpoint, by name or folder, for one of a bundle's roles."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from sublink.bundle import digest
from sublink_kb.errors import InputError, UsageError


@dataclass(frozen=True, slots=True)
class Checkpoint:
    name: str
    model: Any
    tokenizer_json: bytes

    def id(self, *settings: str) -> str:
        """A digest of the weights, the tokenizer and whatever else decides the outputs."""
        weights = (tensor.numpy().tobytes() for _, tensor in sorted(self.model.state_dict().items()))
        return digest(
            *(digest(part).encode() for part in weights), self.tokenizer_json, *map(str.encode, settings)
        )


def load(name: str, auto_class: Any) -> Checkpoint:
    transformers.logging.set_verbosity_error()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model, report = auto_class.from_pretrained(name, output_loading_info=True)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"cannot load {name}: {cause} Give a checkpoint's folder, or its name on the Hub."
        ) from None
    if untrained := [key for key in report["missing_keys"] if "pooler" not in key]:
        raise InputError(
            f"{name} has no weights for {untrained[0]}. Train it for this role: see sublink train."
        )
    if not tokenizer.is_fast:
        raise InputError(f"{name} has no fast tokenizer, and so no offsets. Save it with a tokenizer.json.")
    return Checkpoint(name, model.float().eval(), tokenizer.backend_tokenizer.to_str().encode())


def pooling_of(name: str, asked: str | None) -> str:
    """What was asked for, or else what the checkpoint records in the manner of Sentence Transformers."""
    if asked is not None:
        return asked
    try:
        recorded = json.loads(
            Path(transformers.utils.cached_file(name, "1_Pooling/config.json")).read_bytes()
        )
    except OSError:
        recorded = {}
    for pooling, key in (("cls", "pooling_mode_cls_token"), ("mean", "pooling_mode_mean_tokens")):
        if recorded.get(key):
            return pooling
    raise UsageError(
        f"{name} does not say how it pools. Pass --pooling cls (as SapBERT does) or --pooling mean."
    )
