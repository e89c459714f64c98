"""`sublink evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.bundle import STARTER_KB
from sublink.cli.flags import LinkerFlags, with_flags
from sublink.evaluation import table
from sublink.evaluation.bridges import parents_in, read_parents
from sublink.evaluation.corpus import Corpus, annotations_of
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.evaluation.predictions import Answer, read_answers
from sublink.linker import Linker
from sublink.progress import note, track
from sublink_kb.errors import UsageError
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.subset import select


def _answer(linker: Linker, corpus: Corpus) -> list[Answer]:
    """The track counts mentions that have no concept, and the paper's scores pass over them."""
    labelled = corpus.labelled()
    results = linker.link_many(labelled, unlinked=True)
    answers = {id(d): Answer(annotations_of(result)) for d, result in zip(labelled, results, strict=True)}
    return [answers.get(id(document), Answer()) for document in corpus.documents]


def _unlabelled_types(corpus: Corpus, answers: Sequence[Answer]) -> set[str]:
    """Corpora of chemicals alone are common, and a disease found in one is no mistake."""
    labelled = {a.type for document in corpus.documents for a in document.annotations}
    if "Chemical" not in labelled or any("disease" in kind.lower() for kind in labelled):
        return set()
    return {a.type for answer in answers for a in answer.annotations if any(a.concepts)} - labelled


@with_flags
def evaluate(
    *,
    gold: Annotated[Path, Argument(help="A labelled corpus: PubTator, BioC, or records with `chemicals`.")],
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Score these instead of linking.")
    ] = None,
    id_map: Annotated[
        Path | None, Option(metavar="FILE", help="A table of retired ids and their new ones.")
    ] = None,
    parents: Annotated[
        Path | None,
        Option(metavar="FILE", help="JSON of each id's parents, for approximate scores. [default: the KB's]"),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    flags: LinkerFlags,
) -> None:
    """Score links and topics against a labelled corpus, with every score that its labels allow."""
    corpus, retired = Corpus(gold), read_id_map(id_map)
    hierarchy = read_parents(parents) if parents else None
    if predictions:
        if flags.mode or flags.threshold or flags.paradigm or flags.broader or flags.overrides:
            raise UsageError(
                "--predictions are scored as they are. Of the linker's flags, give --kb and --subset."
            )
        answers = read_answers(predictions, corpus.documents)
        kb = open_kb(flags.kb or STARTER_KB, track)
        subset = None if flags.subset is None else select(kb, parse(flags.subset), lenient=flags.lenient)
        judge = Judge(kb, subset, retired)
    else:
        linker = flags.open()
        judge = Judge(linker._kb, linker._plan({}).mode.subset, retired)
        answers = _answer(linker, corpus)
    evaluation = corpus.evaluate(answers, judge, hierarchy or parents_in(judge.kb))
    print(table.as_json(evaluation) if as_json else table.as_table(evaluation))
    if evaluation.links and (types := _unlabelled_types(corpus, answers)):
        note(
            f"warning: {gold} labels no {' or '.join(sorted(types))}, so the linking and mention scores "
            "count every such link as wrong. Leave them out with: --subset type:Chemical"
        )
