"""What abbreviations usually stand for, for a document that uses one without defining it."""

from collections.abc import Mapping
from typing import NamedTuple

from sublink.bundle import Bundle

GLOSSARY = "glossary.tsv"


class Usual(NamedTuple):
    long_form: str
    share: float  # the estimated chance that an author means this one


Glossary = Mapping[str, Usual]


def format_glossary(glossary: Glossary) -> bytes:
    return "".join(
        f"{short}\t{long}\t{share:.2f}\n" for short, (long, share) in sorted(glossary.items())
    ).encode()


def read_glossary(bundle: Bundle) -> Glossary:
    """A bundle need not have one."""
    lines = bundle.read(GLOSSARY).decode().split("\n") if GLOSSARY in bundle.manifest.files else ()
    rows = (line.split("\t") for line in lines if line)
    return {short: Usual(long, float(share)) for short, long, share in rows}
