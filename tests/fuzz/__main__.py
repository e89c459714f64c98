"""A seeded mutation fuzzer, for Linux. A case fails if it crashes, or takes too much time or memory.

    python -m tests.fuzz [TARGET...] [--cases N] [--seconds S] [--first N] [--keep DIR]

A case depends on its target and number alone. `--first N --cases 1` repeats one; `--keep` saves its files.
"""

import argparse
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from random import Random

from sublink import SublinkError
from tests.fuzz.targets import TARGETS

CASE_SECONDS, MEMORY = 3, 4 << 30


class TooSlow(BaseException):
    """No handler in the product catches it."""


def _interrupt(*_: object) -> None:
    raise TooSlow(f"over {CASE_SECONDS} s of CPU time")


def failure_of(target: Callable[[Random], None], number: int) -> str | None:
    """What was raised, and the last lines of sublink's that it passed."""
    signal.setitimer(signal.ITIMER_VIRTUAL, CASE_SECONDS)
    try:
        target(Random(f"{target.__name__} {number}"))
    except SublinkError:
        pass
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "sublink" in f.filename]
        places = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in ours[:-3:-1])
        return f"{type(error).__name__} at {places}: {str(error)[:150]!a}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None


def fuzz(name: str, numbers: range, seconds: float, work: Path, keep: Path | None) -> int:
    """Print the first case of each kind of failure, and return the number of kinds."""
    kinds, count, deadline = set(), 0, time.process_time() + seconds
    for number in numbers:
        if time.process_time() > deadline:
            break
        count += 1
        with tempfile.TemporaryDirectory(dir=work) as folder, chdir(folder):
            failure = failure_of(TARGETS[name], number)
            if failure and (kind := failure.partition(": ")[0]) not in kinds:
                kinds.add(kind)
                print(f"{name} {number}: {failure}", flush=True)
                if keep:
                    shutil.copytree(folder, keep / f"{name}-{number}", dirs_exist_ok=True)
    print(f"{name}: {count:,} cases, {len(kinds)} kinds of failure", flush=True)
    return len(kinds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=10**9, help="of each target")
    parser.add_argument("--seconds", type=float, default=30, help="of CPU time, for each target")
    parser.add_argument("--keep", type=lambda name: Path(name).resolve())
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for library in ("faiss", "onnx", "onnxruntime", "pyarrow.parquet"):  # on no case's clock
        import_module(library)
    signal.signal(signal.SIGVTALRM, _interrupt)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    numbers = range(given.first, given.first + given.cases)
    with tempfile.TemporaryDirectory() as work:
        os.environ["SUBLINK_CACHE"] = f"{work}/cache"
        failed = [
            fuzz(name, numbers, given.seconds, Path(work), given.keep) for name in given.targets or TARGETS
        ]
    sys.exit(any(failed))


if __name__ == "__main__":
    main()
