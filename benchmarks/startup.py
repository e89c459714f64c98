"""Time to start, and memory, of the `sublink` command with an empty cache and then a full one. For Linux.

python -m benchmarks.startup DATA
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from sublink import Linker

TEXT = "Indomethacin induced a sudden renal toxic reaction."  # needs the dense search too


def run(*arguments: str) -> tuple[float, float]:
    """The seconds and peak megabytes of `sublink link`."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "sublink", "link", *arguments, "-o", os.devnull])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"sublink link {' '.join(arguments)} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SUBLINK_CACHE"] = folder
        print("| Run | Seconds | Peak MB |\n|---|--:|--:|")
        for title in ("First run", "Later run"):
            seconds, peak = run("--text", TEXT)
            print(f"| {title}, one sentence | {seconds:.2f} | {peak:.0f} |", flush=True)
        linker, medic = Linker(), f'@"{data / "subsets/medic.txt"}"'
        for title, subset in (
            ("MEDIC", medic),
            ("its complement", f"not {medic}"),
            ("`tree:C14`", "tree:C14"),
        ):
            start = time.perf_counter()
            linker.link(TEXT, subset=subset, mode="threshold")
            print(f"| First sentence with a new subset: {title} | {time.perf_counter() - start:.2f} | |")


if __name__ == "__main__":
    typer.run(main)
