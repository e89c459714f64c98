"""The subset language: terms such as `type:Disease`, joined by `and`, `or`, `not` and brackets."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from sublink_kb.errors import InputError, UsageError, did_you_mean
from sublink_kb.files import open_source
from sublink_kb.limits import MAX_LIST_LINES

KINDS = ("type", "tree", "under", "action", "source", "ids", "file")
_EMPTY_CELLS = ("nan", "<NA>")
MAX_DEPTH = 50
MAX_TOKENS = 2_000
_TOKEN = re.compile(r"""[()]|(?:[:@,]\s*(?:"[^"]*"|'[^']*')|,\s+|[^\s()])++""")
_SURROGATE = re.compile("[\ud800-\udfff]")
_VALUE = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""")


@dataclass(frozen=True, slots=True)
class Term:
    """`kind` is one of KINDS, or `list` for ids and names. A file's lines are held, not its name."""

    kind: str
    values: tuple[str, ...]
    origin: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Operation:
    operator: str  # and, or, not
    operands: tuple["Expression", ...]


Expression = Term | Operation


def listed(entries: Iterable[object], origin: str = "the list") -> Term:
    # A data frame's empty cells are None or NaN.
    stripped = (
        str(entry).strip() for entry in entries if entry is not None and str(entry) not in _EMPTY_CELLS
    )
    return Term("list", tuple(_SURROGATE.sub("\ufffd", entry) for entry in stripped if entry), origin)


def read_list(file: str | os.PathLike[str]) -> Term:
    path = os.path.expanduser(file)  # noqa: PTH111 (Path's fails for an unknown user)
    with open_source(path) as source:
        lines = (line.strip() for line in source.lines(MAX_LIST_LINES))
        if re.match(r'"?concept"?[,;\t]', source.head_text):  # a table from `sublink kb subset`
            return listed(
                (re.split(r"[,;\t]", line, maxsplit=1)[0].strip('"') for line in islice(lines, 1, None)), path
            )
        # A spreadsheet quotes a cell that holds a comma.
        cells = (line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line for line in lines)
        return listed((cell for cell in cells if not cell.startswith("#")), path)


class _Parser:
    def __init__(self, text: str, files: bool) -> None:
        self.text, self.files = text, files
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]

    def error(self, problem: str) -> UsageError:
        return UsageError(f'subset "{self.text[:200]}": {problem}')

    def take(self, word: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1].lower() == word
        if found:
            self.tokens.pop()
        return found

    def joined(self, operator: str, depth: int) -> Expression:
        operands: list[Expression] = []
        while not operands or self.take(operator):
            operands.append(self.joined("and", depth) if operator == "or" else self.operand(depth))
        return Operation(operator, tuple(operands)) if len(operands) > 1 else operands[0]

    def operand(self, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise self.error(f"it is nested more than {MAX_DEPTH} deep. Flatten it.")
        if self.take("not"):
            return Operation("not", (self.operand(depth + 1),))
        if self.take("("):
            inner = self.joined("or", depth + 1)
            if not self.take(")"):
                raise self.unexpected() if self.tokens else self.error("a bracket is not closed. Add a ).")
            return inner
        if not self.tokens:
            raise self.error("a term is missing at its end. Add one, such as type:Disease.")
        return self.term(self.tokens.pop())

    def unexpected(self) -> UsageError:
        return self.error(
            f'"{self.tokens[-1][:200]}" is out of place. Join terms by and/or, and quote spaces.'
        )

    def term(self, token: str) -> Term:
        kind, _, rest = ("file", "", token[1:]) if token.startswith("@") else token.partition(":")
        if kind.lower() not in KINDS:
            kinds = [f"{known}:" for known in KINDS]
            raise self.error(
                f'"{token[:200]}" is no term.{did_you_mean(f"{kind}:", kinds)} '
                f"Use {' '.join(kinds)} or @FILE."
            )
        if _SURROGATE.search(rest) and kind.lower() != "file":
            raise self.error("it holds bytes that are no text. Type it again, in a terminal set to UTF-8.")
        values = tuple(filter(None, ("".join(groups).strip() for groups in _VALUE.findall(rest))))
        if not values:
            raise self.error(f'"{token}" has no value. Put one straight after it.')
        if kind.lower() != "file":
            return Term(kind.lower(), values, token[:60])
        if not self.files:
            raise self.error("files cannot be read here. List the ids with ids:.")
        try:
            return read_list(values[0] if rest[0] in "\"'" else rest)
        except InputError as error:
            raise self.error(str(error)) from None


def parse(text: str, *, files: bool = True) -> Expression:
    """Parse an expression, and read the files that it names unless `files` forbids them."""
    parser = _Parser(text, files)
    if len(parser.tokens) > MAX_TOKENS:
        raise parser.error(f"it has over {MAX_TOKENS:,} parts. Join values by commas, as in ids:A,B.")
    expression = parser.joined("or", 0)
    if parser.tokens:
        raise parser.unexpected()
    return expression


def files_of(expression: Expression) -> list[str]:
    """The files that a parsed expression was read from."""
    if isinstance(expression, Term):
        return [expression.origin] if expression.kind == "list" else []
    return [file for operand in expression.operands for file in files_of(operand)]


def show(expression: Expression) -> str:
    """The expression in short, for messages."""
    if isinstance(expression, Term):
        return expression.origin
    parts = [
        show(o) if isinstance(o, Term) or o.operator == "not" else f"({show(o)})" for o in expression.operands
    ]
    return f"not {parts[0]}" if expression.operator == "not" else f" {expression.operator} ".join(parts)
