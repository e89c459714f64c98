"""The command line in a process that has little memory and time."""

import io
import os
import resource
import sys
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing.connection import Connection

import psutil

from sublink.cli import main

MEMORY = 1 << 30  # beyond what the imports took
CPU_SECONDS = 20


def run(arguments: list[str], folder: str, answers: Connection) -> None:
    """Sends the exit code and what was written to stderr. A process that dies sends nothing."""
    os.chdir(folder)
    os.environ["SUBLINK_CACHE"] = f"{folder}/cache"
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)
    sys.argv = ["sublink", *arguments]
    with redirect_stderr(io.StringIO()) as errors, redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        try:
            main()
        except SystemExit as ending:
            answers.send((ending.code, errors.getvalue()))
