"""Cutting a T5's or GPT's vocabulary down to what a field's text uses. Any text can still be spelled."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast


def _keep_pieces(table: dict[str, Any], wanted: set[str]) -> list[str]:
    """Narrow a Unigram or BPE table in place, and return its pieces in their order."""
    if table["type"] == "Unigram":
        unknown = table["vocab"][table["unk_id"]][0]
        table["vocab"] = [pair for pair in table["vocab"] if pair[0] in wanted or pair[0] == unknown]
        pieces = [piece for piece, _ in table["vocab"]]
        table["unk_id"] = pieces.index(unknown)
        return pieces
    for left, right in reversed(table["merges"]):  # a piece needs those that it is merged from
        if left + right in wanted:
            wanted |= {left, right}
    table["merges"] = [pair for pair in table["merges"] if "".join(pair) in wanted]
    pieces = sorted(wanted.intersection(table["vocab"]), key=table["vocab"].get)
    table["vocab"] = {piece: number for number, piece in enumerate(pieces)}
    return pieces


def prune_vocabulary(model: Any, tokenizer: Any, texts: Sequence[str], *, size: int, always: str) -> Any:
    """Keep the `size` pieces that the texts use most, those of `always`, and all letters.

    The model changes in place. Returns its new tokenizer.
    """
    old, backend = tokenizer.get_vocab(), tokenizer.backend_tokenizer
    uses = Counter(piece for text in texts for piece in backend.encode(text).tokens)
    special = {
        name: str(token) for name, token in tokenizer.special_tokens_map.items() if name.endswith("_token")
    }
    wanted = {piece for piece, _ in uses.most_common(size)} | {piece for piece in old if len(piece) == 1}
    described = json.loads(backend.to_str())
    pieces = _keep_pieces(described["model"], wanted | {*special.values(), *backend.encode(always).tokens})
    new = {piece: number for number, piece in enumerate(pieces)}
    added = (token for token in described["added_tokens"] if token["content"] in new)
    described["added_tokens"] = [token | {"id": new[token["content"]]} for token in added]
    for framing in (described["post_processor"] or {}).get("special_tokens", {}).values():
        framing["ids"] = [new[piece] for piece in framing["tokens"]]

    rows = torch.tensor([old[piece] for piece in pieces])
    kept = [
        table.weight.data[rows] for table in (model.get_input_embeddings(), model.get_output_embeddings())
    ]
    model.resize_token_embeddings(len(pieces))
    for table, vectors in zip(
        (model.get_input_embeddings(), model.get_output_embeddings()), kept, strict=True
    ):
        table.weight.data.copy_(vectors)
    moved = {row: number for number, row in enumerate(rows.tolist())}
    for config in (model.config, model.generation_config):
        for name in ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"):
            setattr(config, name, moved.get(getattr(config, name, None)))
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_str(json.dumps(described)), **special)
