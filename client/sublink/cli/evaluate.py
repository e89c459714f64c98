"""`sublink evaluate`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sublink.bundle import STARTER_KB
from sublink.cli.flags import AsJson, IdMap, LinkerFlags, with_flags
from sublink.cli.topics import TopicFlags
from sublink.evaluation import table
from sublink.evaluation.bridges import parents_in, read_parents
from sublink.evaluation.corpus import Corpus, annotations_of
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.evaluation.predictions import Answer, read_answers
from sublink.linker import Linker
from sublink.progress import note, track
from sublink.topics import ranker
from sublink.topics.indexer import Indexer
from sublink_kb.errors import UsageError
from sublink_kb.expression import parse
from sublink_kb.opening import open_kb
from sublink_kb.subset import select


def _answer(linker: Linker, corpus: Corpus, choice: TopicFlags) -> list[Answer]:
    """The track counts mentions that have no concept, and the paper's scores pass over them."""
    labelled = corpus.labelled()
    # A bundle without a ranker can still be scored on the mentions.
    can_index = choice.method or ranker.FILE in linker._bundle.manifest.files
    if corpus.has_topics and (can_index or not corpus.has_mentions):
        indexed = Indexer(linker, **vars(choice))._with_links(labelled, unlinked=True)
        found = (Answer(annotations_of(r), [t.concept for t in topics.topics]) for r, topics in indexed)
    else:
        found = (Answer(annotations_of(result)) for result in linker.link_many(labelled, unlinked=True))
    shown = track(found, len(labelled), "Linking") if sys.stderr.isatty() else found
    answers = dict(zip(map(id, labelled), shown, strict=True))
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
    id_map: IdMap = None,
    parents: Annotated[
        Path | None,
        Option(metavar="FILE", help="JSON of each id's parents, for approximate scores. [default: the KB's]"),
    ] = None,
    as_json: AsJson = False,
    choice: TopicFlags,
    flags: LinkerFlags,
) -> None:
    """Score links and topics against a labelled corpus, with every score that its labels allow."""
    corpus, retired = Corpus(gold), read_id_map(id_map)
    hierarchy = read_parents(parents) if parents else None
    if predictions:
        linking = flags.mode or flags.threshold or flags.paradigm or flags.broader or flags.overrides
        if linking or flags.spot is not None or choice != TopicFlags():
            raise UsageError(
                "--predictions are scored as they are. Of the linker's flags, give --kb and --subset."
            )
        answers = read_answers(predictions, corpus.documents)
        kb = open_kb(flags.kb or STARTER_KB, track)
        subset = None if flags.subset is None else select(kb, parse(flags.subset), lenient=flags.lenient)
        judge = Judge(kb, subset, retired)
    else:
        if choice != TopicFlags() and not corpus.has_topics:
            raise UsageError(f"{gold} has no indexing to score. Leave out --method, --top and --min-score.")
        linker = flags.open()
        judge = Judge(linker._kb, linker._plan({}).mode.subset, retired)
        answers = _answer(linker, corpus, choice)
    evaluation = corpus.evaluate(answers, judge, hierarchy or parents_in(judge.kb))
    print(table.as_json(evaluation) if as_json else table.as_table(evaluation))
    if evaluation.links and (types := _unlabelled_types(corpus, answers)):
        note(
            f"warning: {gold} labels no {' or '.join(sorted(types))}, so the linking and mention scores "
            "count every such link as wrong. Leave them out with: --subset type:Chemical"
        )
