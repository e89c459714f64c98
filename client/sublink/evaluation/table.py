"""An evaluation, for a person and for a program."""

from collections.abc import Iterator, Mapping

import msgspec

from sublink.evaluation.biocreative import Scores
from sublink.evaluation.corpus import Evaluation
from sublink.evaluation.linking import Report, Score

_HEADER = f"{'precision':>10}{'recall':>10}{'F1':>10}"


def _figures(score: Score) -> str:
    return f"{score.precision:10.2f}{score.recall:10.2f}{score.f1:10.2f}"


def _links(report: Report) -> Iterator[str]:
    yield f"{report.documents:,} documents, {report.gold:,} gold links, {report.predicted:,} predicted"
    yield f"{'':8}{_HEADER}"
    yield f"{'linking':8}{_figures(report.linking)}"
    yield f"{'mention':8}{_figures(report.mention)}"
    yield f"disambiguation accuracy {report.accuracy:.2f}"


def _track(documents: int, track: Mapping[str, Scores]) -> Iterator[str]:
    yield f"{documents:,} documents, chemicals by the rules of BioCreative VII track 2"
    yield f"{'':24}{_HEADER}{'gold':>10}{'predicted':>11}"
    for name, scores in track.items():
        yield f"{name:12}{'strict':12}{_figures(scores.strict)}{scores.gold:10,}{scores.predicted:11,}"
        yield f"{name:12}{'approximate':12}{_figures(scores.approximate)}"


def as_table(evaluation: Evaluation) -> str:
    documents, links, track = evaluation
    blocks = [_links(links) if links else None, _track(documents, track) if track else None]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def as_json(evaluation: Evaluation) -> str:
    documents, links, track = evaluation
    fields = msgspec.structs.asdict(links) if links else {"documents": documents}
    return msgspec.json.encode(fields | track).decode()
