"""The running text of PubMed and JATS elements."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.etree import _Element

# TeX source and its kin repeat a formula that is there as MathML or as a picture.
_UNREAD = {"tex-math", "annotation", "annotation-xml", "alt-text", "object-id"}
_BREAKS = {"break", "br", "hr", "td", "th"}
_SPACED = {*_BREAKS, "p", "list-item", "title", "label", "disp-formula", "DispFormula", "term", "def"}
_FOOTNOTES = re.compile(r"[a-h](?:, ?[a-h])*")
_INDENT = " \t\r\n"
_LAYOUT = re.compile(r"[\t\r\n][ \t\r\n]*")


def local_name(element: "_Element") -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _formula(element: "_Element") -> str:
    """White space between MathML's tokens is only indentation. A real space is an element, or no-break."""
    name = local_name(element)
    if not name or name in _UNREAD:
        return ""
    if name == "mspace":
        return " "
    parts = (_formula(child) + (child.tail or "").strip(_INDENT) for child in element)
    return (element.text or "").strip(_INDENT) + ("/" if name == "mfrac" else "").join(parts)


def _strings(element: "_Element", without: Collection[str]) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        name = local_name(child)
        if name in without:
            yield "\n"
        elif name == "math":
            yield _formula(child)
        elif name in _SPACED:
            yield from ("\n", *_strings(child, without), "\n")
        elif name in ("sup", "xref") and _is_mark(child):  # else "aspirin" and reference 12 read "aspirin12"
            yield from ("\n[", *map(str, child.itertext()), "]")
        elif name and name not in _UNREAD:
            yield from _strings(child, without)
        yield child.tail or ""


def _is_mark(element: "_Element") -> bool:
    """Whether it is a raised reference, or the letter of a table's footnote."""
    parent, before = element.getparent(), element.getprevious()
    assert parent is not None
    inner = [local_name(child) for child in element]
    if local_name(element) == "sup":
        ends_cell = local_name(parent) in ("td", "th") and element.getnext() is None and not element.tail
        return "xref" in inner or (ends_cell and bool(_FOOTNOTES.fullmatch(element.text or "")))
    return "sup" in inner or ((parent.text if before is None else before.tail) or "")[-1:].isalnum()


def flat_text(element: "_Element | None", without: Collection[str] = ()) -> str:
    """Inline markup gives its text (`H<sub>2</sub>O` is H2O), and a line break with its indent one space."""
    if element is None:
        return ""
    text = "".join(_strings(element, without)) if len(element) else element.text or ""
    if "\n" in text or "\t" in text or "\r" in text:
        text = " ".join(filter(None, (part.strip(" ") for part in _LAYOUT.split(text))))
    return text.strip()


def year_in(date: str | None) -> int | None:
    year = re.search(r"(?<![0-9])[12][0-9]{3}(?![0-9])", date or "")
    return int(year[0]) if year else None
