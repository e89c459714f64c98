import subprocess
import sys

import pytest

from sublink_kb.bounded import BoundedCache
from sublink_kb.cache import make_once, publish

MAKER = """
import os, sys, time
from pathlib import Path
from sublink_kb.cache import make_once

def make(folder):
    folder.mkdir()
    (folder / "first").write_text("1")
    print("making", flush=True)
    time.sleep(float(sys.argv[2]))
    (folder / "second").write_text("2")

print(sorted(os.listdir(make_once(Path(sys.argv[1]), make))))
"""


def maker(target, seconds):
    return subprocess.Popen([sys.executable, "-c", MAKER, target, seconds], stdout=subprocess.PIPE, text=True)


def test_of_two_first_runs_at_once_one_makes_the_cache_and_both_get_it_whole(tmp_path):
    outputs = [run.communicate()[0] for run in [maker(tmp_path / "kb", "1"), maker(tmp_path / "kb", "1")]]
    assert sorted(outputs) == ["['first', 'second']\n", "making\n['first', 'second']\n"]


def test_a_killed_first_run_leaves_nothing_that_the_next_would_trust(tmp_path):
    with maker(tmp_path / "kb", "60") as run:
        assert run.stdout.readline() == "making\n"
        run.kill()
    assert not (tmp_path / "kb").exists()
    assert list(make_once(tmp_path / "kb", lambda folder: folder.mkdir()).iterdir()) == []


def test_a_failed_replacement_keeps_the_old_one(tmp_path):
    (target := tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError):
        publish(target, lambda draft: draft.write_text("new") / 0)
    assert target.read_text() == "old"


def test_the_cache_of_subsets_drops_the_least_recently_used():
    cache = BoundedCache(5, len)
    for key in ("aa", "bb", "aa", "cc"):
        cache.get(key, lambda key=key: key)
    assert (cache.get("aa", lambda: "AA"), cache.get("bb", lambda: "BB"), cache.bytes) == ("aa", "BB", 4)
