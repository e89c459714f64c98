"""Where a reader can look a concept up."""

from urllib.parse import quote

_OBO = ("CHEBI", "CL", "DOID", "GO", "HP", "MONDO", "MP", "NCBITaxon", "NCIT", "PR", "SO", "UBERON")
_PAGES = {
    "MESH": "https://meshb.nlm.nih.gov/record/ui?ui=",
    "OMIM": "https://omim.org/entry/",
    "UMLS": "https://uts.nlm.nih.gov/uts/umls/concept/",
    **{prefix: f"https://purl.obolibrary.org/obo/{prefix}_" for prefix in _OBO},
}


def url_of(concept: str | None) -> str | None:
    """None for the ids of a KB of one's own, which have no public page."""
    prefix, _, local = (concept or "").partition(":")
    return _PAGES[prefix] + quote(local, safe="") if prefix in _PAGES and local else None
