import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def deploy():
    return Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session")
def tool():
    """Run a linter, and return what it prints. CI installs them all, so there a missing one is a failure."""

    def run(name, *arguments):
        program = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
        if not program:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {name}: see .ci/run")
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
