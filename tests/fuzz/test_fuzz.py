import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fuzzer uses Linux's timers and limits")


@pytest.mark.parametrize(
    ("targets", "cases"),
    [("documents expressions requests batches", 1000), ("vocabularies lists overrides bundles kbs", 100)],
)
def test_no_damaged_input_crashes_or_hangs_its_parser(targets, cases):
    command = [
        sys.executable,
        "-m",
        "tests.fuzz",
        *targets.split(),
        "--cases",
        str(cases),
        "--seconds",
        "600",
    ]
    single = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=single, capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        f"{target}: {cases:,} cases, 0 kinds of failure" for target in targets.split()
    ], done.stderr[-2000:]
