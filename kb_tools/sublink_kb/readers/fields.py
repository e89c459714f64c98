"""From a row or a JSON object, with columns of the user's choosing, to a concept."""

import ast
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from sublink_kb.concept import Concept, curie
from sublink_kb.errors import InputError, did_you_mean, first_few, warn
from sublink_kb.limits import MAX_CELL
from sublink_kb.readers.names import distinct, tidy
from sublink_kb.readers.options import ReadOptions
from sublink_kb.readers.semantic_types import with_implied_types
from sublink_kb.tables import column_key

Value = str | list[str]  # a cell, which may hold several values, or a JSON list

_USUAL = {  # in order of preference; those after id and name may be plural, and numbered
    "id": "id, concept id, code, concept code, identifier, curie, cui, class id, term id, mesh id, drug id, "
    "drug code, disease id, chemical id",
    "name": "name, preferred name, canonical name, concept name, preferred term, preferred label, label, "
    "term, generic name, drug name, disease name, chemical name, display, drug, disease, description",
    "synonyms": "synonym, alias, aliases, other name, alternative name, alt name, alt label, entry term, "
    "brand name, brand, trade name, abbreviation, acronym, symbol, gene symbol, alias symbol",
    "types": "type, semantic type, category, categories, tui",
    "parents": "parent, parent id, parent code, is a, broader",
    "tree_numbers": "tree number",
    "sources": "source, vocabulary",
    "actions": "action, pharmacological action",
    "alt_ids": "alt id, alternative id, obsolete id, old id",
}
_OF_NAMES = re.compile(r"(?:name|synonym|term|label|symbol|alias|aliases)s?\d*$|^synonym")
_NUMBERING = re.compile(r"s?\d{0,9}$")
_NOTHING = {"", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN", "\\N"}
_SEMICOLON = re.compile(r";(?![^(\[]{0,200}[)\]])")  # but not the one in "t(9;22)"
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


def column_names(field: str, options: ReadOptions) -> list[str]:
    """The headers under which a field may stand."""
    chosen = getattr(options.columns, field)
    return [chosen] if chosen and isinstance(chosen, str) else list(chosen or _USUAL[field].split(", "))


def find_columns(header: Sequence[str], options: ReadOptions) -> dict[str, list[str]]:
    """The headers of each field. A column that the user chose serves only what it was chosen for."""
    keys = {title: column_key(title) for title in header}
    fields = {field: [column_key(name) for name in column_names(field, options)] for field in _USUAL}
    taken = {key for field, wanted in fields.items() if getattr(options.columns, field) for key in wanted}
    found = {}
    for field, wanted in fields.items():
        if getattr(options.columns, field):
            titles = [title for key in wanted for title in header if keys[title] == key]
        elif field in ("id", "name"):
            titles = [title for key in wanted if key not in taken for title in header if keys[title] == key]
        else:
            free = [title for title in header if keys[title] not in taken]
            titles = [t for t in free if keys[t] in wanted or _NUMBERING.sub("", keys[t]) in wanted]
        if titles:
            found[field] = titles[:1] if field in ("id", "name") else titles
    return found


def check_chosen_columns(file: str, header: Sequence[str], options: ReadOptions) -> None:
    keys = set(map(column_key, header))
    for field in _USUAL:
        for name in column_names(field, options) if getattr(options.columns, field) else ():
            if column_key(name) not in keys:
                raise InputError(
                    f'{file} has no column "{name}".{did_you_mean(name, header)} '
                    f"Its columns are: {first_few(header, 12)}."
                )


def warn_of_unread_names(file: str, header: Sequence[str], options: ReadOptions) -> None:
    """A user who chose the synonyms' columns has seen the others."""
    read = {title for titles in find_columns(header, options).values() for title in titles}
    unread = [f'"{title}"' for title in header if title not in read and _OF_NAMES.search(column_key(title))]
    if unread and not options.columns.synonyms:
        warn(
            f"{file}: not read: {first_few(unread)}. "
            "To link by the names in such a column, use: sublink kb build --synonym-column C"
        )


class ConceptMaker:
    """Makes the concepts of one file. With `mesh`, ids that look like MeSH's are taken to be."""

    def __init__(self, file: str, options: ReadOptions, *, mesh: bool = False) -> None:
        self._file, self._options, self._mesh = file, options, mesh
        self._prefix = options.id_prefix and options.id_prefix.rstrip(":")
        self._names: dict[str, str] = {}
        self._synonym_cells: Counter[str] = Counter()

    def make(self, place: str, record: Mapping[str, Value], columns: Mapping[str, list[str]]) -> Concept:
        where = f"{self._file}, {place}"
        if any(len(record[title]) > MAX_CELL for titles in columns.values() for title in titles):
            raise InputError(f"{where}: a cell has over {MAX_CELL:,} characters or values. Check its quotes.")

        def single(field: str) -> tuple[str, ...]:
            value = record[columns[field][0]] if field in columns else ""
            return distinct([value] if isinstance(value, str) else value)

        def several(field: str) -> tuple[str, ...]:
            if field not in columns:
                return ()
            return distinct(part for title in columns[field] for part in self._split(record[title], field))

        ids, names = single("id"), tuple(dict.fromkeys(single("name") + several("synonyms")))
        if not ids or ids[0] in _NOTHING:
            what = f'"{names[0]}"' if names else "this entry"
            raise InputError(f"{where}: {what} has no id. {self._advice('id', columns)}")
        if _ROUNDED.fullmatch(ids[0]):
            raise InputError(
                f'{where}: a spreadsheet has rounded the id to "{ids[0]}". Format the ids as text.'
            )
        identifier = self._id(ids[0])
        if not single("name") and identifier in self._names:  # a further row of one concept
            names = distinct([self._names[identifier], *names])
        if not names:
            raise InputError(f'{where}: "{ids[0]}" has no name. {self._advice("name", columns)}')
        self._names.setdefault(identifier, names[0])
        return Concept(
            id=identifier,
            name=names[0],
            synonyms=names[1:],
            types=with_implied_types(several("types")),
            parents=tuple(map(self._id, several("parents"))),
            tree_numbers=several("tree_numbers"),
            sources=several("sources"),
            actions=tuple(map(self._id, several("actions"))),
            alt_ids=tuple(map(self._id, ids[1:] + several("alt_ids"))),
        )

    def warn_of_commas(self) -> None:
        """Names hold commas ("Diabetes, type 2"), so only the user can say that commas separate them."""
        cells = self._synonym_cells
        if not cells["split"] and cells["comma"] and cells["comma"] * 2 >= cells["plain"]:
            warn(
                f"{self._file}: synonyms with commas were each read as one name. "
                'If the commas separate names, use: sublink kb build --separator ","'
            )

    def _advice(self, field: str, columns: Mapping[str, list[str]]) -> str:
        (title, *_) = columns.get(field) or column_names(field, self._options)
        return f'Fill the column "{title}", or choose another with --{field}-column.'

    def _id(self, typed: str) -> str:
        if typed.startswith('="') and typed.endswith('"'):  # how exports keep Excel from dropping zeros
            typed = typed[2:-1]
        if self._prefix and ":" not in typed:
            return f"{self._prefix}:{typed}"
        return curie(typed) if self._mesh else typed

    def _split(self, value: Value, field: str) -> list[str]:
        if not isinstance(value, str):
            return value
        if (cell := tidy(value)) in _NOTHING:
            return []
        if cell.startswith(("['", '["', "[]")):  # a list, as pandas writes it
            with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                return [str(item) for item in ast.literal_eval(cell)]
        lines = value.strip().splitlines()
        if separator := self._options.separator or ("|" if "|" in value else None):
            return self._counted([part for line in lines for part in line.split(separator)], field, "")
        if field in ("synonyms", "types"):
            return self._counted([part for line in lines for part in _SEMICOLON.split(line)], field, cell)
        return re.split(r"[,;\r\n]", value)

    def _counted(self, parts: list[str], field: str, cell: str) -> list[str]:
        if field == "synonyms":
            self._synonym_cells["split" if len(parts) > 1 else "comma" if "," in cell else "plain"] += 1
        return parts
