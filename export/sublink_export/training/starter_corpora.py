"""Turn the public corpora into the starter's training files.

python -m sublink_export.training.starter_corpora DATA client/sublink/starter/mesh.jsonl.xz OUT
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import msgspec
import typer

from sublink.document import Annotation, Document
from sublink.formats import read
from sublink_kb.concept import Concept
from sublink_kb.files import open_source
from sublink_kb.keys import fold
from sublink_kb.readers import read_concepts

_TRAIN = {
    "bc5cdr": "bc5cdr/CDR_TrainingSet.PubTator.txt",
    "ncbi": "ncbi_disease/NCBItrainset_corpus.txt",
    "biored": "biored/train.pubtator",
    "drugprot": "drugprot/train.PubTator.gz",
}
_DEV = {
    "bc5cdr-dev": "bc5cdr/CDR_DevelopmentSet.PubTator.txt",
    "ncbi-dev": "ncbi_disease/NCBIdevelopset_corpus.txt",
    "biored-dev": "biored/dev.pubtator",
    "drugprot-dev": "drugprot/dev.PubTator.gz",
}
_TEST = ("bc5cdr/CDR_TestSet.PubTator.txt", "nlmchem/NLMchem_Test.PubTator.gz", "pubmed/test.jsonl.gz")
# MeSH files proteins under chemicals, and the corpora do not. The first line that fits a concept wins.
_KINDS = (
    ("Protein", ("D12.776", "D08.811", "D13.444", "D23.050", "D12.644.276", "D12.644.360")),
    ("Chemical", ("D01", "D02", "D03", "D04", "D09", "D10", "D12.125", "D13")),
    ("Protein", ("D12",)),
    ("Disease", ("C", "F03")),
    ("Organism", ("B",)),
    ("Anatomy", ("A",)),
)
# ChEBI's roles and catch-alls: molecule, food, solution, reagent, pigment, electron, mixture and the like.
_GENERIC_CHEBI = {
    *(36357, 33290, 75958, 33893, 26130, 10545, 15358, 60004, 59132, 35222, 37958, 23888, 24870, 37527),
    *(52217, 35224, 52290, 33695, 62488, 33284, 46662, 50913, 23357, 60425),
}
_PROTEIN_TYPES = ("T028", "T116", "T126", "T192")
_WORD = re.compile(r"[^\W_]+")


def _rows(path: Path) -> Iterator[list[str]]:
    with open_source(path) as source:
        yield from (line.rstrip("\r\n").split("\t") for line in source.text())


def _running_names(concepts: list[Concept]) -> Iterator[Concept]:
    """Concepts typed as the corpora would, with only the names that an author might write."""
    trees = {concept.id: concept.tree_numbers for concept in concepts}
    for concept in concepts:
        numbers = concept.tree_numbers or [n for parent in concept.parents for n in trees.get(parent, ())]
        kind = next((k for k, roots in _KINDS if any(n.startswith(roots) for n in numbers)), None)
        names = [n for n in concept.names if 3 < len(n) <= 60 and not re.search(", | cpd$|^[A-Z]+$", n)]
        if kind and names:
            yield Concept(concept.id, names[0], tuple(names[1:]), (kind,), (), concept.tree_numbers)


def _looked_up(documents: Iterable[Document], concepts: list[Concept]) -> Iterator[Document]:
    """Label the longest dictionary match at each word."""
    kinds = {fold(name): concept.types[0] for concept in reversed(concepts) for name in concept.names}
    openings = {key[: gap.start()] for key in kinds for gap in re.finditer(" ", key)}
    for document in documents:
        words, found, taken = list(_WORD.finditer(document.text)), [], 0
        keys = [fold(word[0]) for word in words]
        for first, key in enumerate(keys):
            last, match = first, None
            while first >= taken:
                if kind := kinds.get(key) or kinds.get(key.removesuffix("s")):
                    match = (last, kind)
                if key not in openings or (last := last + 1) == len(keys):
                    break
                key = f"{key} {keys[last]}"
            if match:
                start, end, taken = words[first].start(), words[match[0]].end(), match[0] + 1
                found.append(Annotation(start, end, document.text[start:end], match[1]))
        yield msgspec.structs.replace(document, annotations=tuple(found))


def _craft(folder: Path) -> Iterator[Document]:
    native = (row for row in _rows(folder / "native_ids.tsv.gz") if row[3].startswith("CHEBI:"))
    generic = {(row[0], row[1]) for row in native if int(row[3][6:]) in _GENERIC_CHEBI}
    for document in read(folder / "all.PubTator.gz"):
        kept = tuple(a for a in document.annotations if (document.id, a.text) not in generic)
        yield msgspec.structs.replace(document, annotations=kept)


def _tagged_sentence(identifier: str, rows: list[list[str]]) -> Document:
    text, found = "", list[Annotation]()
    for token, tag, semantic, _, concept in rows:
        if tag == "O" and any(code in semantic for code in _PROTEIN_TYPES):
            tag = f"{semantic[0]}-Protein"
        start, text = len(text), f"{text}{token} "
        if tag != "O":
            start = found.pop().start if tag[0] == "I" and found and found[-1].end == start - 1 else start
            ids = (None if concept == "-" else concept,)
            found.append(Annotation(start, len(text) - 1, text[start:-1], tag[2:], ids))
    return Document(identifier, text[:-1], annotations=tuple(found))


def _medmentions(folder: Path) -> Iterator[Document]:
    """A document for each sentence, but for those with a mention of unknown type."""
    identifier = ""
    for path in sorted(folder.glob("full_*.bio.tsv.gz")):
        for width, group in groupby(_rows(path), len):
            rows = list(group)
            if rows[0][0] == "-DOCSTART-":
                identifier = rows[0][1]
            elif width == 5 and not any("UNK" in row[1] for row in rows):
                yield _tagged_sentence(identifier, rows)


def _write(documents: Iterable[Document], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as out:
        for document in documents:
            text = re.sub(r"\s", " ", document.text)
            cut = document.passages[0].end if document.passages else len(text)
            print(f"{document.id}|t|{text[:cut]}\n{document.id}|a|{text[cut + 1 :]}", file=out)
            for a in document.annotations:
                ids = "|".join(concept or "-" for concept in a.concepts)
                fields = (document.id, a.start, a.end, text[a.start : a.end], a.type, ids, "|".join(a.parts))
                print(*fields, sep="\t", file=out)
            print(file=out)


def build_starter_corpora(data: Path, kb: Path, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    held_out = {document.id for name in (*_DEV.values(), *_TEST) for document in read(data / name)}
    concepts = list(_running_names(list(read_concepts([kb]))))
    tagged = [concept for concept in concepts if concept.types[0] in ("Chemical", "Disease")]
    (out / "names.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(tagged))
    corpora = {name: read(data / path) for name, path in _TRAIN.items()} | {
        "craft": _craft(data / "craft"),
        "medmentions": _medmentions(data / "medmentions"),
        "pubmed": _looked_up(read(data / "pubmed/train.jsonl.gz"), concepts),
    }
    for name, documents in corpora.items():
        _write((document for document in documents if document.id not in held_out), out / f"{name}.txt")
    for name, path in _DEV.items():
        _write(read(data / path), out / f"{name}.txt")


if __name__ == "__main__":
    typer.run(build_starter_corpora)
