"""Learning aliases from labelled corpora."""

from collections import Counter
from collections.abc import Iterable, Mapping

from sublink.abbreviations import find_definitions
from sublink.aliases import Alias
from sublink.document import Document
from sublink.evaluation.gold import split_composites
from sublink.sentences import split_sentences
from sublink_kb.keys import fold, name_key
from sublink_kb.store import KB

_AMBIGUOUS = 3  # an abbreviation up to this long means something else in the next document


def _uses(document: Document, id_map: Mapping[str, str], kb: KB) -> set[tuple[str, tuple[str, ...]]]:
    defined = {d.short for d in find_definitions(document.text, split_sentences(document))}
    uses = set()
    for mention in split_composites(document.annotations, id_map):
        if mention.text in defined and len(mention.text) <= _AMBIGUOUS:
            continue
        rows = [kb.find_id(concept) if concept else None for concept in mention.concepts]
        concepts = [None if row is None else kb.ids[row] for row in rows]
        if known := tuple(filter(None, concepts)):
            uses.add((" ".join(mention.text.split()), known))
        if len(mention.parts) == len(concepts):
            uses.update(
                (" ".join(part.split()), (c,)) for part, c in zip(mention.parts, concepts, strict=True) if c
            )
    return uses


def _misleads(alias: Alias, kb: KB) -> bool:
    """Whether the text is another concept's own name. In a corpus on side effects every "hepatitis" is a
    drug-induced liver injury, and an old corpus lacks the newer headings."""
    types = {kind for curie in alias.concepts for kind in kb.types[kb.find_id(curie) or 0]}
    rivals = set()
    for row in kb.find_names(alias.text):
        concept = kb.concept_of_name.item(row)
        # A chemical's plural is a class: "alcohol" does mean ethanol, and not "Alcohols".
        same = "Chemical" not in types or fold(kb.names[row]) == fold(alias.text)
        heading = row == kb.first_name[concept] and kb.tree_numbers[concept]
        if same and heading and types.intersection(kb.types[concept]):
            rivals.add(kb.ids[concept])
    return bool(rivals) and rivals.isdisjoint(alias.concepts)


def learn_aliases(documents: Iterable[Document], id_map: Mapping[str, str], kb: KB) -> list[Alias]:
    """Every labelled string whose concept the KB has, with the number of documents that use it so."""
    counts = Counter(use for document in documents for use in _uses(document, id_map, kb))
    aliases = [Alias(text, concepts, count) for (text, concepts), count in counts.items() if fold(text)]
    aliases = [alias for alias in aliases if not _misleads(alias, kb)]
    # Where a corpus reads "A and B" both as two things and as one syndrome, the second is its own subject
    # showing through. Elsewhere the literal reading holds.
    composite = {name_key(alias.text) for alias in aliases if len(alias.concepts) > 1 and alias.documents > 1}
    return [alias for alias in aliases if len(alias.concepts) > 1 or name_key(alias.text) not in composite]
