import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from sublink.batch import job, processes
from sublink.batch.folder import Folder
from sublink.batch.locations import Location, locate
from sublink.batch.worker import Worker
from tests.batch.runs import FILES, alive, citation, command, query, rows, shards, wait_until, write_pubmed

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def workers_of(driver):
    found = []
    for child in psutil.Process(driver.pid).children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if "spawn_main" in " ".join(child.cmdline()) else []
    return found


def test_a_killed_driver_leaves_no_worker_and_a_rerun_completes_it(
    batch, under_way, corpus, out, undisturbed
):
    driver = under_way(corpus, "--workers", 2)
    assert len(workers_of(driver)) == 2
    children = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    wait_until(lambda: not alive(children), 15)
    assert len(shards(out)) < FILES
    assert "already done" in batch(corpus, "--workers", 2)
    assert rows(out) == undisturbed
    assert not (out / ".drafts").exists()


def test_a_killed_worker_is_replaced(under_way, corpus, out, undisturbed):
    driver = under_way(corpus, "--workers", 1)
    workers_of(driver)[0].kill()
    said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 0 and "a worker was lost" in said
    assert rows(out) == undisturbed


def test_an_input_on_which_every_worker_dies_does_not_stop_the_others(under_way, corpus, out):
    def drafts():
        return set((out / ".drafts").glob("*.mentions"))

    driver, seen = under_way(corpus, "--workers", 1, "--threads", 1, committed=drafts), set()
    for _ in range(3):
        seen |= wait_until(lambda: drafts() - seen)  # noqa: B023
        workers_of(driver)[0].kill()
    said = driver.communicate(timeout=120)[1]
    assert driver.returncode == 1 and "pubmed0000.xml.gz is left out: 3 workers were lost" in said
    assert len(shards(out)) == FILES - 1


@posix
def test_a_second_driver_is_refused_and_ctrl_c_stops_the_first(batch, under_way, corpus, out):
    driver = under_way(corpus, "--workers", 2)
    workers = workers_of(driver)
    driver.send_signal(signal.SIGSTOP)
    assert "another sublink batch is writing" in batch(corpus, code=1)
    os.killpg(driver.pid, signal.SIGINT)
    driver.send_signal(signal.SIGCONT)
    said = driver.communicate(timeout=60)[1]
    assert driver.returncode == 130 and "Traceback" not in said
    assert not alive(workers) and not (out / ".drafts").exists()


@posix
def test_a_write_that_fails_midway_commits_nothing(batch, corpus, out, undisturbed):
    import resource

    batch(corpus / "pubmed0000.xml.gz")
    said = batch(corpus, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "cannot write to" in said and "finished files are kept" in said
    assert rows(out) == {name: found for name, found in undisturbed.items() if "0000" in name}


def test_after_a_full_disk_a_rerun_completes_the_folder(batch, corpus, kb, out, tmp_path, undisturbed):
    (small := tmp_path / "small").mkdir()

    def on_a_small_disk(script):
        script = f"mount -t tmpfs -o size=64k tmpfs {shlex.quote(str(small))} || exit 99; {script}"
        return subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)

    if not shutil.which("unshare") or on_a_small_disk("true").returncode:
        pytest.skip("needs Linux user namespaces, to mount a small disk")
    run = shlex.join(command("batch", corpus, "-o", small, "--kb", kb, "--workers", 2))
    done = on_a_small_disk(f"{run}; code=$?; cp -r {shlex.join([str(small), str(out)])}; exit $code")
    assert done.returncode == 1 and "No space left" in done.stderr and "Traceback" not in done.stderr
    assert 0 < len(shards(out)) < FILES
    batch(corpus)
    assert rows(out) == undisturbed


def test_a_worker_that_cannot_see_the_folder_says_so(out):
    folder = Folder(locate(str(out)))
    folder.admit("linker", "")
    assert Worker().answer("check", folder.claim, folder.location) is None
    shutil.rmtree(out)  # as on a node that does not mount it
    assert "every node mounts" in str(Worker().answer("check", folder.claim, folder.location))


@pytest.mark.parametrize("storage", ["disk", "s3"])
def test_the_view_never_pairs_shards_of_different_runs(storage, request, kb, tmp_path, out, monkeypatch):
    """The folder is copied after every change that replacing an input makes: each is what a crash leaves."""
    bucket = request.getfixturevalue("bucket") if storage == "s3" else None
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    copies = []

    def link(folder):
        def hiring(files, flags):
            return processes.local_crew(1, files, flags)

        assert job.run([str(tmp_path / "in")], str(folder), {"kb": kb}, {}, hiring) == 0

    def copying_after(change):
        def changed(location, *arguments):
            change(location, *arguments)
            if any(place.name == "a.xml.parquet" for place in (location, *arguments)):
                copy = tmp_path / f"copy{len(copies)}"
                copies.append(bucket.download("out", copy) if bucket else shutil.copytree(out, copy))

        return changed

    target = f"{bucket.url}/out" if bucket else out
    write_pubmed(tmp_path / "in" / "a.xml", citation(1, "Rats got lithium."))
    write_pubmed(tmp_path / "in" / "b.xml", citation(2, "Rats got heparin."))
    link(target)
    write_pubmed(tmp_path / "in" / "a.xml", citation(1, "Rats got warfarin.", version=2))
    with monkeypatch.context() as patch:
        patch.setattr(Location, "move_to", copying_after(Location.move_to))
        patch.setattr(Location, "remove", copying_after(Location.remove))
        link(target)

    state = "SELECT version, concept FROM current_mentions WHERE id = '1'"
    assert [query(copy, state) for copy in copies] == [[], [], [(2, "T:2")]]
    between = copies[1]
    link(bucket.upload(between, "again") if bucket else between)
    assert rows(bucket.download("again", tmp_path / "again") if bucket else between) == rows(copies[2])
