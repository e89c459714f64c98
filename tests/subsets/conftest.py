import pytest

from sublink_kb.compile import write_kb
from sublink_kb.concept import Concept
from sublink_kb.store import KB

DISEASE, CHEMICAL = ("Disease",), ("Chemical",)
CONCEPTS = [
    Concept("X:1", "Heart Diseases", (), DISEASE, (), ("C14.280",), ("MSH",)),
    Concept(
        "X:2", "Heart Failure", ("cardiac failure",), DISEASE, ("X:1",), ("C14.280.434",), ("MSH", "SCT")
    ),
    Concept("X:3", "Rare Failure", (), DISEASE, ("X:2",), alt_ids=("OLD:33",)),
    Concept("X:4", "Cardiorenal Syndrome", (), DISEASE, ("X:2",), ("C12.1",)),
    Concept("X:5", "Aspirin", (), CHEMICAL, (), ("D02.1",), actions=("X:7",)),
    Concept("X:6", "Analgesics", (), CHEMICAL, ("X:7",), ("D27.1",)),
    Concept("X:7", "Mild Analgesics", (), CHEMICAL, ("X:6",), ("D27.1.1",)),
    Concept("X:8", "Rats", (), ("Lab animal, small",)),
]


@pytest.fixture(scope="session")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subsets") / "kb"
    write_kb(CONCEPTS, folder, "tiny")
    return KB(folder)
