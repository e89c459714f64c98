"""`generative` beside transformers' constrained `generate`, on the same weights. Needs the `export` extra.

python -m benchmarks.generation DATA
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import onnx
import torch
import transformers
import typer

from sublink import Linker, read
from sublink.backends.generation import BEAMS, constrain
from sublink.backends.onnx import OnnxBackend, default_threads
from sublink.backends.prompts import Prompt
from sublink.backends.rows import Packer
from sublink.bundle import Bundle
from sublink.decoding.beam import Moves
from sublink.decoding.markup import Markup, State
from sublink.decoding.pieces import with_context
from sublink.graphs import derive
from sublink.graphs.editing import Editor
from sublink.paradigms.generative.marking import Marking, prompts_of
from sublink.paradigms.generative.sentences import Sentences
from sublink_kb.parallel import ordered_map
from sublink_kb.trie import ROOT

T = TypeVar("T")
Choice = tuple[int, int, int, int]  # sentence, start, end, name
_HEADS = {"encoder_attention_heads": 12, "decoder_attention_heads": 6}  # the starter's


def starter_bart(bundle: Bundle) -> Any:
    """The starter's generator, with its weights read back out of the graph."""
    editor, weights = Editor(onnx.load_from_string(derive(bundle.read("generator.onnx"), "fp32"))), {}
    for node in editor.nodes:
        for name in node.input:
            if node.op_type == "Add" and name.endswith(".bias"):
                product = next(editor.producer[other] for other in node.input if other != name)
                matrix = torch.tensor(editor.constant(product.input[1]))
                weights[name.removesuffix("bias") + "weight"] = matrix.T
            if name.startswith("model.") and (values := editor.constant(name)) is not None:
                weights[name] = torch.tensor(values)
    tables = (editor.constant(node.input[0]) for node in editor.nodes if node.op_type == "Gather")
    tokens, encoder, _, decoder = (torch.tensor(t) for t in tables if t is not None and t.ndim == 2)
    weights = {name.removeprefix("model."): values for name, values in weights.items()}
    sizes = {}
    for side, positions in (("encoder", encoder), ("decoder", decoder)):
        weights[f"model.{side}.embed_positions.weight"] = positions
        weights[f"model.{side}.embed_tokens.weight"] = tokens
        sizes[f"{side}_layers"] = sum(side in name and name.endswith("fc1.bias") for name in weights)
        sizes[f"{side}_ffn_dim"] = len(weights[f"model.{side}.layers.0.fc1.bias"])
    weights |= {"model.shared.weight": tokens, "lm_head.weight": tokens}
    sizes |= {
        "vocab_size": len(tokens),
        "d_model": tokens.shape[1],
        "max_position_embeddings": len(encoder) - 2,
    }
    model = transformers.BartForConditionalGeneration(transformers.BartConfig(**sizes, **_HEADS))
    model.load_state_dict(weights | {"final_logits_bias": model.final_logits_bias})
    return model.eval()


def _walker(markup: Markup) -> Callable[[tuple[int, ...]], tuple[Moves[State], int] | State | None]:
    """Where some tokens lead: to a node among the constraint's moves, to a final state, or nowhere."""

    @cache
    def walk(tokens: tuple[int, ...]) -> tuple[Moves[State], int] | State | None:
        if not tokens:
            return markup.moves(markup.start), ROOT
        before = walk(tokens[:-1])
        if before is None or isinstance(before, State):
            return before
        moves, node = before[0], before[0].children[before[1]].get(tokens[-1])
        if node is None or node not in moves.values:
            return None if node is None else (moves, node)
        return moves.values[node] if moves.values[node].final else (markup.moves(moves.values[node]), ROOT)

    return walk


class Transformers:
    """The same constraint, as GENRE applies it: by `prefix_allowed_tokens_fn`."""

    def __init__(self, model: Any, bundle: Bundle) -> None:
        self._model, self._start = model, bundle.model("generator").start_token
        self._packer = Packer(bundle.read("generator.tokenizer.json"), bundle.model("generator").width)

    def _batch(self, sources: Sequence[list[int]], markups: Sequence[Markup]) -> Iterator[State]:
        walkers, end = list(map(_walker, markups)), self._packer.suffix[-1]

        def allowed(row: int, written: torch.Tensor) -> list[int]:
            at = walkers[row](tuple(written.tolist()[1:]))
            return [end] if at is None or isinstance(at, State) else list(at[0].children[at[1]])

        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, sources)), True, -1)
        config = transformers.GenerationConfig(num_beams=BEAMS, length_penalty=0.0, max_length=500)
        config.update(
            decoder_start_token_id=self._start, eos_token_id=end, pad_token_id=end, bos_token_id=end
        )
        outputs = self._model.generate(
            ids.clamp(min=0), config, None, None, allowed, use_model_defaults=False, attention_mask=ids >= 0
        )
        for walk, output in zip(walkers, outputs.tolist(), strict=True):
            yield state if isinstance(state := walk(tuple(output[1:])), State) else Markup.start

    def generate(self, documents: list[list[Prompt]], size: int) -> list[set[Choice]]:
        packer, found = self._packer, [set[Choice]() for _ in documents]
        tasks = [(n, *task) for n, prompts in enumerate(documents) for task in constrain(packer, prompts)]
        tasks.sort(key=lambda task: len(task[2].tokens))  # for the least padding
        for batch in (tasks[start : start + size] for start in range(0, len(tasks), size)):
            sources = [
                packer.prefix + with_context(packer, t[2].tokens, t[2].context) + packer.suffix for t in batch
            ]
            for (n, sentence, piece, _), state in zip(
                batch, self._batch(sources, [t[3] for t in batch]), strict=True
            ):
                found[n] |= {(sentence, piece.starts[a], piece.ends[b], name) for a, b, name in state.marks}
        return found


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _ours(backend: OnnxBackend, prompts: list[list[Prompt]]) -> list[set[Choice]]:
    marked = ordered_map(lambda document: backend.generate([document])[0], prompts, backend.workers)
    return [{mark[:4] for mark in marks} for marks in marked]


def main(
    data: Path,
    abstracts: int = 100,
    threads: int = default_threads(),
    models: Path | None = None,
    checkpoint: str | None = None,
) -> None:
    """With --models, give the --checkpoint that its generator was exported from."""
    documents = list(islice(read(data / "bc5cdr/CDR_DevelopmentSet.PubTator.txt"), abstracts))
    bundle, linker = (
        Bundle(models),
        Linker(models=models, paradigm="generative", device="cpu", threads=threads),
    )
    split = list(map(Sentences, documents))
    drafts = linker._backend.generate([document.drafts for document in split])
    offers = Marking(linker._backend).offer(split, drafts, linker._view)
    prompts = [prompts_of(document, offered) for document, offered in zip(split, offers, strict=True)]

    torch.set_num_threads(threads)
    load = transformers.AutoModelForSeq2SeqLM.from_pretrained
    theirs = Transformers(load(checkpoint) if checkpoint else starter_bart(bundle), bundle)
    theirs.generate(prompts[:1], 8)
    size = min((4, 16, 64), key=lambda size: timed(partial(theirs.generate, prompts[:16], size))[1])
    expected, base = timed(partial(theirs.generate, prompts, size))

    def row(system: str, seconds: float, found: list[set[Choice]] | None) -> None:
        pairs = list(zip(found or expected, expected, strict=True))
        same = f"{200 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs):.1f}"
        print(
            f"| {system} | {len(documents) / seconds:.1f} | {base / seconds:.1f} | {same if found else ''} |"
        )

    print("| System | Abstracts/s | Times as fast | Same links (F1) |\n|---|--:|--:|--:|")
    row(f"transformers, names given, {size} sentences a batch", base, None)
    for precision in ("fp32", "int8"):
        backend = OnnxBackend(bundle, precision=precision, threads=threads)
        _ours(backend, prompts[:1])
        found, seconds = timed(partial(_ours, backend, prompts))
        row(f"sublink in {precision}, names given", seconds, found)
    row(
        "sublink in int8, with its draft and retrieval",
        timed(lambda: list(linker.link_many(documents)))[1],
        None,
    )


if __name__ == "__main__":
    typer.run(main)
