"""Where a chemical's name begins and ends. A tagger that reads word by word often stops inside a long one."""

import re

_REACH = 200
_OPENING, _CLOSING = "([{", ")]}"
_RUN = re.compile(r"(?:[^\s|/;:+—,]|(?<![a-z]{3}),)+")
_LOCANTS = re.compile(r"(?<![\w.,-])(?:(?:\d{1,2}|[NOS])['′’]*,)+\Z")  # the 4′, of 4′,6-diamidino...
_SIGN = re.compile(r"(?<!\w)\((?:[+−±-]|\+/[-−])\)-?\Z")
_CHARGE = re.compile(r"\++(?![\w(])|(?<=Cl|Br|O\d)[-−](?![\w(])")
_SYSTEMATIC = re.compile(r"(?=.*\d).*yl[-)\]]")
_ATTRIBUTE = re.compile(r"-[a-z]+(?:ed|ing|ive|ent|ant|like|free|rich|type)\Z")
_ION = re.compile(r"[A-Z][a-z]?[2-4]?|[A-Z]{2,3}\d")


def _depth(name: str) -> int:
    return sum(map(name.count, _OPENING)) - sum(map(name.count, _CLOSING))


def _whole_run(text: str, start: int, end: int, sentence: tuple[int, int]) -> tuple[int, int]:
    """The span grown to the spaces around it, less the punctuation and brackets of the sentence."""
    near = _RUN.finditer(text, max(sentence[0], start - _REACH), min(sentence[1], end + _REACH))
    left, run = next(((found.start(), found[0]) for found in near if found.end() > start), (start, ""))
    run = _ATTRIBUTE.sub("", run.rstrip(".,;:"))
    while run.endswith(tuple(_CLOSING)) and _depth(run) < 0:
        run = run[:-1].rstrip(".,;:")
    while run.startswith(tuple(_OPENING)) and _depth(run) > 0:
        left, run = left + 1, run[1:]
    if run[:1] + run[-1:] in ("()", "[]") and left < start and left + len(run) > end:
        left, run = left + 1, run[1:-1]
    fits = left <= start and left + len(run) >= end and _depth(run) == 0 and _SYSTEMATIC.match(run)
    return (left, left + len(run)) if fits and not run.endswith(("ase", "ases")) else (start, end)


def mend(text: str, start: int, end: int, sentence: tuple[int, int]) -> tuple[int, int]:
    """Take in the rest of a systematic name, its locants or sign of rotation, and an ion's charge."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if before in " " and after in " .":
        return start, end
    if (
        after in "+-−"
        and _ION.fullmatch(text, start, end)
        and (charge := _CHARGE.match(text, end, sentence[1]))
    ):
        return start, charge.end()
    floor = max(sentence[0], start - 20)
    if lead := (_LOCANTS if text[start].isdigit() else _SIGN).search(text, floor, start):
        start = lead.start()
    grows = "-" in text[floor : end + 20] and text.find("yl", max(0, start - _REACH), end + _REACH) >= 0
    return _whole_run(text, start, end, sentence) if grows else (start, end)
