import signal
import sys

import pytest

from tests.batch.runs import FILES, rows, sublink


def test_inputs_on_s3_by_key_pattern_or_prefix(batch, bucket, corpus, out, undisturbed):
    inputs = bucket.upload(corpus, "in")
    bucket.client.put_object(Bucket=bucket.name, Key="in/pubmed0000.xml.gz.md5", Body=b"MD5(...)= 0")
    assert "linked: 3 files" in batch(f"{inputs}/pubmed0000.xml.gz", f"{inputs}/*[12].xml.gz")
    assert "skipped: 3 files" in batch(inputs)
    assert rows(out) == undisturbed
    assert f"skipped: {FILES} files" in batch(corpus)  # the same files, on a disk


def test_a_missing_key_or_bucket_is_named(batch, bucket, corpus):
    assert f"{bucket.url}/typo holds no files" in batch(f"{bucket.url}/typo", code=1)
    assert "cannot write to s3://absent/out" in batch(corpus, "-o", "s3://absent/out", code=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_later_driver_takes_over_and_the_earlier_stops(under_way, bucket, corpus, kb, out, undisturbed):
    folder = f"{bucket.url}/out"
    earlier = under_way(corpus, "--threads", 1, into=folder, committed=lambda: bucket.keys("out/documents"))
    earlier.send_signal(signal.SIGSTOP)  # to the next driver, it might as well be dead
    sublink("batch", corpus, "-o", folder, "--kb", kb, "--subset", "type:Disease", code=1)
    assert bucket.keys("out/.drafts")  # a refused run takes nothing over
    assert "already done" in sublink("batch", corpus, "-o", folder, "--kb", kb)
    earlier.send_signal(signal.SIGCONT)
    said = earlier.communicate(timeout=120)[1]
    assert earlier.returncode == 1 and "a later sublink batch has taken over" in said
    assert rows(bucket.download("out", out)) == undisturbed
