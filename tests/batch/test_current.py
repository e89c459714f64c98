import pytest

from tests.batch.runs import citation, deletion, query, sublink, write_pubmed

LITHIUM, WARFARIN, HEPARIN = "Rats got lithium.", "Rats got warfarin.", "Rats got heparin."
# For each PMID: what the three files say of it, and the version and concepts that are current after them.
HISTORIES = {
    "untouched": ([(LITHIUM, 1)], [], [], (1, ["T:1"])),
    "revised": ([(LITHIUM, 1)], [(WARFARIN, 1)], [(HEPARIN, 1)], (1, ["T:3"])),
    "emptied": ([(LITHIUM, 1)], [("Nothing.", 1)], [], (1, [])),
    "deleted": ([(LITHIUM, 1)], [(None, 1)], [], None),
    "deleted-unseen": ([], [(None, 1)], [], None),
    "deleted-in-its-file": ([], [(LITHIUM, 1), (None, 1)], [], None),
    "added-again": ([(LITHIUM, 1)], [(None, 1)], [(WARFARIN, 1)], (1, ["T:2"])),
    "repeated": ([(LITHIUM, 1), (WARFARIN, 1)], [], [], (1, ["T:2"])),
    "versions-out-of-order": ([(WARFARIN, 10), (LITHIUM, 9)], [], [], (10, ["T:2"])),
    "old-version-revised": ([(LITHIUM, 1), (WARFARIN, 2)], [(HEPARIN, 1)], [], (2, ["T:2"])),
    "old-version-deleted": ([(LITHIUM, 1), (WARFARIN, 2)], [(None, 1)], [], (2, ["T:2"])),
    "new-version-deleted": ([(LITHIUM, 1), (WARFARIN, 2)], [(None, 2)], [], (1, ["T:1"])),
    "all-versions-deleted": ([(LITHIUM, 1), (WARFARIN, 2)], [(None, 1), (None, 2)], [], None),
}


@pytest.fixture(scope="module")
def updated(tmp_path_factory, kb):
    """The last update is linked first, and lies in the folder that sorts first."""
    top = tmp_path_factory.mktemp("updates")
    files = [
        write_pubmed(
            top / folder / f"pubmed26n000{number}.xml.gz",
            *(
                citation(pmid, text, version) if text else deletion(pmid, version)
                for pmid, history in HISTORIES.items()
                for text, version in history[number]
            ),
        )
        for number, folder in enumerate("cba")
    ]
    for some in (files[2:], files[:2]):
        sublink("batch", *some, "-o", top / "year=1", "--kb", kb)
    return top / "year=1"


@pytest.mark.parametrize("pmid", HISTORIES)
def test_the_view_gives_each_pmids_current_state(updated, pmid):
    versions = query(updated, f"SELECT version, year FROM current_documents WHERE id = '{pmid}'")
    concepts = [row[0] for row in query(updated, f"SELECT concept FROM current_mentions WHERE id = '{pmid}'")]
    expected = HISTORIES[pmid][-1]
    assert (versions, concepts) == (([(expected[0], 2020)], expected[1]) if expected else ([], []))
