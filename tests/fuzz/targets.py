"""Each parser with the code behind it. A target works in the current folder, and raises only SublinkError."""

import csv
import gzip
import io
import lzma
import os
import shutil
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

import openpyxl

from sublink import Linker, Result, read
from sublink.batch.folder import Folder
from sublink.batch.locations import locate
from sublink.cli.kb_reports import info_lines
from sublink.evaluation.gold import read_id_map
from sublink.formats import READERS, WRITERS
from sublink.serving.request import read_job
from sublink_kb.compile import write_kb
from sublink_kb.expression import parse
from sublink_kb.readers import read_concepts
from sublink_kb.store import KB
from tests.formats.inputs import SAMPLES, results, written
from tests.fuzz.mutations import mutate

_TESTS = Path(__file__).parents[1]
_VOCABULARIES = _TESTS / "kb_readers" / "vocabularies"
_TEXT = "aspirin caused renal failure (RF) and gout in rats. RF came after lithium."
_EXPRESSIONS = [
    b"type:Disease and not (under:X:8 or ids:X:5, 6,OLD:11)",
    b"tree:C12,D0 or action:X:4 or source:'SCT' or type:\"Chemical\"",
]
_REQUESTS = [
    b'{"subset": "type:Disease", "mode": "threshold", "threshold": 0.3, "unlinked": true, "id": "1"}',
    b'{"subset": ["gout", "X:8"], "lenient": true, "broader": true, "spot": false, "paradigm": "ner-ned"}',
    b'{"overrides": {"rats": "gout", "gout": null}, "passages": [{"start": 0, "end": 7, "section": "a"}]}',
]


def _workbook(table: str) -> bytes:
    book, out = openpyxl.Workbook(), io.BytesIO()
    for number, row in enumerate(csv.reader(io.StringIO(table))):
        book.active.append([*row, number])
    book.save(out)
    return _zipped({name: zipfile.ZipFile(out).read(name) for name in zipfile.ZipFile(out).namelist()})


def _zipped(members: dict[str, bytes]) -> bytes:
    """Without the time of day, so that a seed gives the same bytes on every run."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name in sorted(members.keys() - {"docProps/core.xml"}):
            archive.writestr(zipfile.ZipInfo(name), members[name], zipfile.ZIP_DEFLATED)
    return out.getvalue()


@cache
def _document_seeds() -> list[bytes]:
    samples = {path.name: path.read_bytes() for path in SAMPLES}
    ours = (
        written(results(), format) for format in ("jsonl", "bioc-xml", "bioc-json", "pubtator", "parquet")
    )
    packed = gzip.compress(samples["pubmed.xml"], mtime=0), lzma.compress(samples["records.jsonl"])
    return [*samples.values(), *ours, *packed, _workbook(samples["table.csv"].decode())]


@cache
def _vocabulary_seeds() -> list[dict[str, bytes]]:
    seeds = [
        {file.name: file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])}
        for path in sorted(_VOCABULARIES.iterdir())
    ]
    drugs = (_VOCABULARIES / "drugs.csv").read_bytes()
    array = b"[%s]" % b",\n".join((_VOCABULARIES / "drugs.jsonl").read_bytes().splitlines())
    others = {"a.xlsx": _workbook(drugs.decode()), "a.zip": _zipped({"a.csv": drugs}), "a.json": array}
    return seeds + [{name: content} for name, content in others.items()]


@cache
def _stored(name: str) -> Path:
    return shutil.copytree(_TESTS / "fixtures" / f"{name}-1", Path("..", name).resolve())


@cache
def _linker() -> Linker:
    return Linker(kb=_stored("kb"), models=_stored("bundle"), device="cpu", threads=1)


def _saved(name: str, content: bytes) -> Path:
    (path := Path(name)).write_bytes(content)
    return path


def _check(result: Result) -> None:
    assert all(result.text[m.start : m.end] == m.text != "" for m in result.mentions)
    written([result], "jsonl")


def documents(rng: Random) -> None:
    path, errors = _saved("input", mutate(rng.choice(_document_seeds()), rng)), []
    format = rng.choice([None] * 4 + [rng.choice(list(READERS))])
    found = list(read(path, format=format, on_error=errors.append))
    assert all(str(error).startswith("input") for error in errors)
    for document in found:
        spans = (*document.passages, *document.annotations)
        assert all(0 <= span.start <= span.end <= len(document.text) for span in spans)
    unlinked = [Result(d.id, d.text, d.passages, d.meta, "", []) for d in found[:3]]
    written(unlinked, rng.choice([name for name in WRITERS if name != "terminal"]))


def vocabularies(rng: Random) -> None:
    files = dict(rng.choice(_vocabulary_seeds()))
    chosen = rng.choice(list(files))
    files[chosen] = mutate(files[chosen], rng)
    paths = [_saved(name, content) for name, content in files.items()]
    concepts = list(read_concepts(paths if len(paths) == 1 else [Path()]))
    assert all(concept.id and concept.name for concept in concepts)
    write_kb(concepts, Path("kb"), "fuzzed")
    kb = KB(Path("kb"))
    assert {concept.id for concept in kb} == {concept.id for concept in concepts}
    assert all(kb.find_id(concept.id) is not None for concept in concepts)


def expressions(rng: Random) -> None:
    text = _saved("input", mutate(rng.choice(_EXPRESSIONS), rng)).read_bytes()
    _check(_linker().link(_TEXT, subset=parse(os.fsdecode(text), files=False)))


def lists(rng: Random) -> None:
    seed = rng.choice([b'# mine\nX:5\n"kidney failure"\n6\n', b"concept,name\nX:5,Tremor\n"])
    path = _saved("input", mutate(seed, rng))
    _check(_linker().link(_TEXT, subset=path, lenient=rng.random() < 0.5))
    read_id_map(path)


def overrides(rng: Random) -> None:
    table = 'text,concept\nrats,gout\n"renal failure",X:5|X:6\n# why\nlithium,\n'
    seed = rng.choice([table.encode(), b"rats\tgout\ngout\t\n", _workbook(table)])
    _check(_linker().link(_TEXT, overrides=_saved("input", mutate(seed, rng))))


def requests(rng: Random) -> None:
    options = _saved("input", mutate(rng.choice(_REQUESTS), rng)).read_bytes()
    job = read_job(_TEXT.encode(), options, {}, 1000)
    _check(_linker().link(job.document, **job.options))


def _with_damaged_manifest(name: str, rng: Random) -> Path:
    folder = shutil.copytree(_stored(name), Path(name))
    manifest = folder / f"{name}.json"
    manifest.write_bytes(mutate(manifest.read_bytes(), rng).replace(b"/", b"_"))  # ids become folders' names
    return folder


def bundles(rng: Random) -> None:
    kb = shutil.copytree(_stored("kb"), Path("kb"))
    linker = Linker(kb=kb, models=_with_damaged_manifest("bundle", rng), device="cpu", threads=1)
    _check(linker.link(_TEXT, paradigm=rng.choice(["ner-ned", "ned-ner", "generative"])))


def kbs(rng: Random) -> None:
    folder = _with_damaged_manifest("kb", rng)
    list(info_lines(KB(folder)))
    _check(Linker(kb=folder, models=_stored("bundle"), device="cpu", threads=1).link(_TEXT))


def batches(rng: Random) -> None:
    Folder(locate(str(_with_damaged_manifest("batch", rng)))).receipts()


TARGETS: dict[str, Callable[[Random], None]] = {
    target.__name__: target
    for target in (documents, vocabularies, expressions, lists, overrides, requests, bundles, kbs, batches)
}
