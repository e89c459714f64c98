"""A vocabulary in a spreadsheet: CSV, TSV or xlsx."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError
from sublink_kb.files import Source
from sublink_kb.mesh import with_types
from sublink_kb.readers.fields import (
    ConceptMaker,
    check_chosen_columns,
    column_names,
    find_columns,
    warn_of_unread_names,
)
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.options import ReadOptions
from sublink_kb.tables import Table, looks_like_table, read_table

_HOW_TO_CHOOSE = " with: sublink kb build FILE --id-column C --name-column C -o DIR"
_COMMENT = re.compile(r"#(?!\S)|```")


def detects(source: Source, options: ReadOptions) -> bool:
    return looks_like_table(source, _required(options))


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    for file in files:
        with file.open() as source:
            table = read_table(source, _required(options), _HOW_TO_CHOOSE)
            check_chosen_columns(file.name, table.header, options)
            warn_of_unread_names(file.name, table.header, options)
            columns = find_columns(table.header, options)
            has_trees = "tree_numbers" in columns
            concepts = _concepts(table, columns, ConceptMaker(file.name, options, mesh=has_trees))
            if first := next(concepts, None):
                untyped_mesh = has_trees and first.id.startswith("MESH:") and "types" not in columns
                concepts = chain([first], concepts)
                yield from with_types(concepts) if untyped_mesh else concepts


def _required(options: ReadOptions) -> list[list[str]]:
    return [column_names("id", options), column_names("name", options)]


def _concepts(table: Table, columns: dict[str, list[str]], maker: ConceptMaker) -> Iterator[Concept]:
    for row in table.rows:
        if isinstance(row, InputError):
            raise row
        number, cells = row
        if not (_COMMENT.match(cells[0]) and not any(cells[1:])):
            yield maker.make(f"row {number}", dict(zip(table.header, cells, strict=True)), columns)
    maker.warn_of_commas()
