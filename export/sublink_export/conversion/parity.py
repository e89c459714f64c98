"""Holding each form of an exported graph to PyTorch's results."""

from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime

from sublink.backends.rows import Rows
from sublink.graphs import derive
from sublink_kb.errors import SublinkError
from sublink_kb.vectors import Floats

SAMPLES = (
    "Indomethacin induced hypotension in sodium depleted rats.",
    "aspirin",
    "Two of the 14 patients who were given doxorubicin (DOX) developed heart failure within a year.",
    "acute renal failure",
    "Serum α-tocopherol was lower in children with cystic fibrosis than in controls (p < 0.01).",
    "type 2 diabetes",
    "The samples were washed twice and stored overnight.",
    "1-methyl-4-phenyl-1,2,3,6-tetrahydropyridine",
    "Lithium caused tremor.",
)
Distance = Callable[[Floats], float]


def run(graph: bytes, precision: str, rows: Rows) -> Floats:
    session = onnxruntime.InferenceSession(derive(graph, precision), providers=["CPUExecutionProvider"])
    output: Floats = session.run(None, rows._asdict())[0]
    return output


def check(name: str, form: str, distance: float, limit: float) -> str:
    if not distance <= limit:  # written so that NaN fails
        raise SublinkError(
            f"{name}: the {form} graph is {distance:.2g} away from PyTorch, and {limit} is allowed. "
            "Nothing was written. Export a BERT, RoBERTa, DistilBERT, ELECTRA or MPNet model."
        )
    return f"{form} {distance:.1g}"


def total_variation(expected: Sequence[Floats], actual: Sequence[Floats]) -> float:
    """Between two sets of label probabilities, averaged over the tokens."""
    return float(np.abs(np.concatenate(expected) - np.concatenate(actual)).sum(-1).mean() / 2)
