"""The names that the generator may write for a mention: a few of the view's, retrieved for its text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sublink.backends import Backend
from sublink.paradigms.generative.spelling import nearest_name
from sublink.result import Via
from sublink.view import View
from sublink_kb.keys import fold, name_key

_NAMES, _ALIASES, _OFFERED = 8, 3, 6  # neighbours fetched of each kind, and names kept of them
Forms = tuple[str, str]  # a mention as it is written, and with its abbreviations written out


class Offer(NamedTuple):
    name: str
    concepts: tuple[int, ...]  # several for a composite alias
    via: Via


def exact_offers(text: str, view: View) -> list[Offer]:
    """The concepts that have the text as an alias or a name. Where their names are alike, the first wins."""
    kb, key, folded = view.kb, name_key(text), fold(text)
    uses = Counter[tuple[int, ...]]()
    for _, concepts, documents in view.aliases.find(key):
        if inside := tuple(concept for concept in concepts if concept in view):
            uses[inside] += documents
    offers = [Offer(text, concepts, "name") for concepts, _ in uses.most_common(1)]
    offers += [
        Offer(nearest_name(kb, concepts[0], text), concepts, "name") for concepts, _ in uses.most_common()
    ]
    named = ((kb.names[row], kb.concept_of_name.item(row), row) for row in kb.find_names(text))
    ranked = sorted(named, key=lambda n: (fold(n[0]) != folded, n[2] != kb.first_name.item(n[1]), n[2]))
    return (offers + [Offer(name, (c,), "name") for name, c, _ in ranked if c in view])[:_OFFERED]


def similar_offers(texts: Iterable[str], view: View, backend: Backend) -> Iterator[tuple[str, list[Offer]]]:
    """For each text, the concepts of the nearest names and aliases, in one batched search."""
    near: dict[str, list[tuple[float, int]]] = {text: [] for text in texts if fold(text)}
    if not near:
        return
    vectors = backend.embed([fold(text) for text in near])
    for index, k in ((view.names, _NAMES), (view.alias_names, _ALIASES)):
        if index is not None:
            rows, cosines = index.search(vectors, k, view.subset)
            for found, its_rows, its_cosines in zip(near.values(), rows, cosines, strict=True):
                real = its_rows >= 0
                found += zip(
                    (-its_cosines[real]).tolist(), index.concepts[its_rows[real]].tolist(), strict=True
                )
    for text, found in near.items():
        concepts = list(dict.fromkeys(concept for _, concept in sorted(found)))[:_OFFERED]
        yield (
            text,
            [Offer(nearest_name(view.kb, concept, text), (concept,), "similar") for concept in concepts],
        )


def offers_for(pairs: Sequence[Forms], view: View, backend: Backend) -> dict[Forms, list[Offer]]:
    """The names for each mention: its exact matches, or else the nearest."""
    exact = {text: exact_offers(text, view) for text in {text for pair in pairs for text in pair}}
    unknown = (long for written, long in pairs if not exact[long])
    similar = dict(similar_offers(unknown, view, backend))

    def offered(written: str, long: str) -> list[Offer]:
        found = exact[long] or similar.get(long, [])
        if long == written:
            return found
        # MPTP is better known than its long form. Shorter forms mean too many things to overrule it.
        known = exact[written] if len(written) > 3 and not exact[long] else []
        return known + [offer._replace(via="abbreviation") for offer in found]

    return {pair: offered(*pair) for pair in dict.fromkeys(pairs)}
