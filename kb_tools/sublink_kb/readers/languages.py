"""Choosing names by language, in the codes of UMLS (`ENG`) or of SNOMED CT (`en`)."""

from collections.abc import Sequence
from functools import cache

from sublink_kb.errors import InputError, did_you_mean, first_few, warn
from sublink_kb.keys import fold

_UMLS_CODES = {
    "AR": "ARA", "CS": "CZE", "DA": "DAN", "DE": "GER", "EL": "GRE", "EN": "ENG", "ES": "SPA", "ET": "EST",
    "EU": "BAQ", "FI": "FIN", "FR": "FRE", "HE": "HEB", "HR": "SCR", "HU": "HUN", "IS": "ISL", "IT": "ITA",
    "JA": "JPN", "KO": "KOR", "LT": "LIT", "LV": "LAV", "NL": "DUT", "NO": "NOR", "PL": "POL", "PT": "POR",
    "RU": "RUS", "SV": "SWE", "TR": "TUR", "UK": "UKR", "ZH": "CHI",
}  # fmt: skip


@cache
def language_code(code: str) -> str:
    code = fold(code).upper().partition(" ")[0]
    return _UMLS_CODES.get(code, code)


def wanted_languages(languages: Sequence[str]) -> list[str]:
    """In order of preference. Empty where every language is wanted."""
    codes = [language_code(language) for language in languages] or ["ENG"]
    return [] if "ALL" in codes else codes


def report_absent(where: str, kind: str, wanted: Sequence[str], present: set[str]) -> None:
    """A misspelled language or source must not shrink the KB in silence."""
    if present and (absent := [value for value in wanted if value not in present]):
        message = (
            f"{where}: no names have the {kind} {' or '.join(absent)}.{did_you_mean(absent[0], present)} "
            f"Choose from: {first_few(sorted(present), 30)}."
        )
        if len(absent) == len(wanted):
            raise InputError(message)
        warn(message)
