"""The two articles that every file in samples/ holds, and short ways to read and write bytes."""

import io
from pathlib import Path

from sublink.document import titled
from sublink.formats import read, write
from sublink.result import Mention, Result

SAMPLES = sorted((Path(__file__).parent / "samples").iterdir())
ARTICLES = [
    ("11", *titled("Lithium and tremor.", "AIM: Rats got β-carotene, then lithium.")),
    ("12", *titled("Sjögren’s syndrome", "Dry eyes were seen in 5 & more.")),
]


def sample(name):
    return next(path for path in SAMPLES if path.name == name).read_text("utf-8")


def parse(content, **options):
    """The documents and the error messages of a stream that is called "input"."""
    errors = []
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read(stream, on_error=errors.append, **options)), [str(error) for error in errors]


def clean(content, **options):
    documents, errors = parse(content, **options)
    assert errors == []
    return documents


def articles(documents):
    return [(document.id, document.text, document.passages) for document in documents]


def ids(documents):
    return [document.id for document in documents]


def written(results, format):
    out = io.BytesIO()
    write(results, out, format)
    return out.getvalue()


def mention(text, words, concept, name="Name", type="Disease"):
    start = text.index(words)
    return Mention(
        start, start + len(words), words, type, 0, concept, concept and name, 0.9, concept and "name"
    )


def results():
    """A plain mention, a composite and an unlinked one; then a document without any."""
    text, passages = titled("Lithium in 😀 rats", "It caused renal and hepatic failure, unlike zorvatinib.")
    mentions = [
        mention(text, "Lithium", "MESH:D008094", "Lithium", "Chemical"),
        mention(text, "renal and hepatic failure", "MESH:D051437", "Renal Insufficiency"),
        mention(text, "renal and hepatic failure", "MESH:D017093", "Liver Failure"),
        mention(text, "zorvatinib", None, type="Chemical"),
    ]
    return [
        Result("1", text, passages, {"year": 2020}, "abc", mentions),
        Result("2", *titled("", "Nothing here."), {"year": 2021, "tags": ["x"]}, "abc", []),
    ]


def one_mention(text, meta=None):
    """A result in which the same text is also the id, a mention, its type and its concept's name."""
    return Result(text, *titled("", text), meta or {}, "abc", [mention(text, text, "my:1", text, text)])
