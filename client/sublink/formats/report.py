"""One self-contained HTML page, without scripts, and the same view of one result for a notebook."""

import html
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from typing import IO

from sublink.formats.characters import xml_safe
from sublink.formats.concept_urls import url_of
from sublink.formats.highlight import Piece, blocks
from sublink.result import Mention, Result

_STYLE = f"<style>{files(__package__).joinpath('report.css').read_text('utf-8')}</style>"
_HEAD = f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>sublink report</title>{_STYLE}</head><body class="sublink"><h1>sublink report</h1>
"""
_HUES = {"Chemical": 205, "Disease": 22}  # blue and orange, which colour-blind readers tell apart too
_OTHER_HUES = (145, 275, 330, 55, 175)
_TOP_CONCEPTS = 12


@dataclass(slots=True)
class _Counts:
    documents: int = 0
    linkers: set[str] = field(default_factory=set)
    types: Counter[str] = field(default_factory=Counter)  # of spans: a composite is one mention
    mentions_of: Counter[str] = field(default_factory=Counter)
    documents_of: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Mention] = field(default_factory=dict)

    def add(self, result: Result) -> None:
        linked = [(mention.concept, mention) for mention in result.mentions if mention.concept]
        self.documents += 1
        self.linkers.add(result.linker)
        self.types.update({(m.start, m.end): m.type for m in result.mentions}.values())
        self.mentions_of.update(concept for concept, _ in linked)
        self.documents_of.update({concept for concept, _ in linked})
        self.examples.update(linked)


def _escape(text: str) -> str:
    return html.escape(xml_safe(text))


def _hue(kind: str) -> str:
    return f"--hue:{_HUES.get(kind) or _OTHER_HUES[zlib.crc32(kind.encode()) % len(_OTHER_HUES)]}"


def _link(concept: str | None, content: str) -> str:
    url = url_of(concept)
    return f'<a href="{url}" target="_blank" rel="noreferrer">{content}</a>' if url else content


def _tooltip(mention: Mention) -> str:
    if mention.concept is None:
        return f"{mention.type}, not linked"
    broader = f", broader than {mention.broader_than}" if mention.broader_than else ""
    return f"{mention.name} ({mention.concept}){broader}: {mention.type}, score {mention.score:.2f}"


def _piece(piece: Piece) -> str:
    if not piece.mentions:
        return _escape(piece.text)
    shown = next((mention for mention in piece.mentions if mention.concept), piece.mentions[0])
    tooltip = _escape("\n".join(map(_tooltip, piece.mentions)))
    kind = "" if shown.concept else ' class="unlinked"'
    mark = f'<mark{kind} style="{_hue(shown.type)}" title="{tooltip}">{_escape(piece.text)}</mark>'
    return _link(shown.concept, mark)


def _chip(kind: str, label: str, count: int) -> str:
    return f'<li style="{_hue(kind)}"><i></i>{label} <small>{count:,}</small></li>'


def _article(result: Result) -> Iterator[str]:
    yield f"<article><small>{_escape(result.id)}</small>"
    last = ""
    for section, pieces in blocks(result):
        if section != last and section not in ("", "title", "abstract", "text"):
            yield f"<h3>{_escape(section)}</h3>"
        last = section
        kind = f' class="{section}"' if section in ("title", "table") else ""
        yield f"<p{kind}>{''.join(map(_piece, pieces))}</p>"
    counts = _Counts()
    counts.add(result)
    yield "<ul>" if result.mentions else "<small>No mentions.</small><ul>"
    for concept, count in counts.mentions_of.most_common():
        example = counts.examples[concept]
        name = _link(concept, _escape(example.name or concept))
        yield _chip(example.type, name, count)
    yield "</ul></article>\n"


def _concept_table(counts: _Counts, concepts: list[str]) -> Iterator[str]:
    most = max(counts.mentions_of.values())
    yield "<table><tr><th>Concept</th><th>Id</th><th>Documents</th><th>Mentions</th></tr>"
    for concept in concepts:
        example, mentions = counts.examples[concept], counts.mentions_of[concept]
        yield (
            f'<tr style="{_hue(example.type)};--share:{mentions / most:.0%}">'
            f"<td><i></i>{_link(concept, _escape(example.name or concept))}</td>"
            f"<td><small>{_link(concept, _escape(concept))}</small></td>"
            f"<td>{counts.documents_of[concept]:,}</td><td>{mentions:,}</td></tr>\n"
        )
    yield "</table>"


def _summary(counts: _Counts) -> Iterator[str]:
    if counts.linkers:
        yield f"<small>Linker {_escape(', '.join(sorted(counts.linkers)))}</small>"
    totals = {
        "Documents": counts.documents,
        "Mentions": counts.types.total(),
        "Concepts": len(counts.examples),
    }
    cards = "".join(f"<div><dt>{name}</dt><dd>{total:,}</dd></div>" for name, total in totals.items())
    yield f"<dl>{cards}</dl><ul>"
    for kind, count in counts.types.most_common():
        yield _chip(kind, _escape(kind), count)
    yield "</ul>"
    if ranked := [concept for concept, _ in counts.mentions_of.most_common()]:
        yield from ("<h2>Concepts</h2><section>", *_concept_table(counts, ranked[:_TOP_CONCEPTS]))
        if rest := ranked[_TOP_CONCEPTS:]:
            yield from (
                f"<details><summary>{len(rest):,} more</summary>",
                *_concept_table(counts, rest),
                "</details>",
            )
        yield "</section>"
    yield "<h2>Documents</h2>\n"


def write(results: Iterable[Result], out: IO[bytes]) -> None:
    """The counts stand at the top and are known last, so the documents wait in a temporary file."""
    counts = _Counts()
    with tempfile.TemporaryFile() as articles:
        for result in results:
            counts.add(result)
            articles.write("".join(_article(result)).encode())
        out.write((_HEAD + "".join(_summary(counts))).encode())
        articles.seek(0)
        shutil.copyfileobj(articles, out)
    out.write(b"</body></html>\n")


def notebook_view(result: Result) -> str:
    """The two other classes keep MathJax from taking the text between dollar signs for a formula."""
    return f'<div class="sublink tex2jax_ignore mathjax_ignore">{_STYLE}{"".join(_article(result))}</div>'
