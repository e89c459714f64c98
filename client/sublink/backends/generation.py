"""The generator's whole loop, for every backend: a document's prompts in, marked mentions out."""

from collections.abc import Callable, Iterator, Sequence

from sublink.backends.answering import answer
from sublink.backends.prompts import Marked, Prompt
from sublink.backends.rows import Packer
from sublink.bundle import Bundle
from sublink.decoding.cache import Graph
from sublink.decoding.markup import Markers, Markup, Names
from sublink.decoding.pieces import Piece, cut, name_tokens, with_context
from sublink.decoding.seq2seq import Seq2Seq
from sublink.graphs import load_graph
from sublink_kb.errors import UsageError

ROLE, PARTS = "generator", ("encoder", "decoder")
BEAMS = 4
_SENTENCES = 32  # in one call, which is one request to a server
MARGIN = 1.5  # in log-likelihood: the readings that are pursued, and that a draft reports


def open_generator(bundle: Bundle, precision: str, start: Callable[[bytes], Graph]) -> Seq2Seq:
    """`start` makes a graph ready to run."""
    model = bundle.model(ROLE)
    packer = Packer(bundle.read(f"{ROLE}.tokenizer.json"), model.width)
    encoder, decoder = (start(load_graph(bundle, ROLE, precision, part)) for part in PARTS)
    return Seq2Seq(packer, model.start_token, encoder, decoder, model.style)


def _names(packer: Packer, piece: Piece, prompt: Prompt) -> Names | None:
    if prompt.allowed is None:
        return None
    firsts, lasts = ({offset: gap for gap, offset in edges.items()} for edges in (piece.starts, piece.ends))
    return {
        (firsts[start], lasts[end]): name_tokens(packer, names)
        for start, end, names in prompt.allowed
        if names and start < end and start in firsts and end in lasts
    }


def constrain(packer: Packer, prompts: Sequence[Prompt]) -> Iterator[tuple[int, Piece, Markup]]:
    """Each piece in which something may be marked, with its prompt's number and its constraint."""
    if (markers := Markers.of(packer.tokenizer)) is None:
        raise UsageError("this generator has no tokens to mark mentions. Teach it: sublink train generator")
    for number, prompt in enumerate(prompts):
        for piece in cut(packer, prompt.text, prompt.context):
            if (names := _names(packer, piece, prompt)) != {}:
                yield number, piece, Markup(piece, names, markers, packer.prefix, packer.suffix)


def generate(model: Seq2Seq, prompts: Sequence[Prompt]) -> list[Marked]:
    if model.style:
        return answer(model, prompts)
    if any(prompt.task == "topics" for prompt in prompts):
        raise UsageError("this generator knows no topics. Make one that does: sublink train text-to-text")
    tasks = list(constrain(model.packer, prompts))
    sources = [with_context(model.packer, piece.tokens, piece.context) for _, piece, _ in tasks]
    outputs = model.decode(sources, [markup for *_, markup in tasks], beams=BEAMS, margin=MARGIN)
    found: dict[tuple[int, int, int], Marked] = {}
    for (number, piece, markup), hypotheses in zip(tasks, outputs, strict=True):
        for hypothesis in hypotheses if prompts[number].allowed is None else hypotheses[:1]:
            for (first, last, name), score in markup.scored(hypothesis):
                span = number, piece.starts[first], piece.ends[last]
                found.setdefault(span, Marked(*span, name, score))
    return sorted(found.values())


def in_batches(run: Callable[[Sequence[Prompt]], list[Marked]], document: Sequence[Prompt]) -> list[Marked]:
    """Batches hold one document's sentences, parted alike by every backend: a result depends on its batch."""
    return [
        marked._replace(sentence=start + marked.sentence)
        for start in range(0, len(document), _SENTENCES)
        for marked in run(document[start : start + _SENTENCES])
    ]
