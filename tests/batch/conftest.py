import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.batch.runs import (
    FILES,
    KB,
    PER_FILE,
    command,
    query,
    rows,
    shards,
    sublink,
    wait_until,
    write_corpus,
)

# A job that a shell started in the background, as pytest may be, passes on that Ctrl-C is ignored.
_AS_IN_A_TERMINAL = (
    {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    if os.name == "posix"
    else {}
)


@pytest.fixture(scope="session")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("kb") / "kb.csv"
    path.write_text(KB)
    return path


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def undisturbed(corpus, kb, tmp_path_factory):
    """The rows that every run on the corpus must end with."""
    folder = tmp_path_factory.mktemp("undisturbed")
    sublink("batch", corpus, "-o", folder, "--kb", kb)
    counts = query(folder, "SELECT count(DISTINCT id), count(DISTINCT concept) FROM current_mentions")
    assert counts == [(FILES * PER_FILE, 6)]
    return rows(folder)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(out, kb):
    """Run the command into `out`, with the small KB."""
    return lambda *arguments, **options: sublink("batch", "-o", out, "--kb", kb, *arguments, **options)


@pytest.fixture
def under_way(out, kb):
    """Start the command, and return its process once it has committed a first input."""
    started = []

    def start(*arguments, into=out, committed=lambda: shards(out), env=None):
        line = command("batch", "-o", into, "--kb", kb, *arguments)
        driver = subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=env, **_AS_IN_A_TERMINAL)
        started.append(driver)
        wait_until(lambda: committed() or driver.poll() is not None)
        assert driver.poll() is None, driver.stderr.read()
        return driver

    yield start
    for driver in started:
        driver.kill()
        driver.wait()
        driver.stderr.close()


@pytest.fixture(scope="package")
def s3_server():
    """A real S3 server on loopback. Nothing that starts while it runs looks for keys anywhere else."""
    from moto.server import ThreadedMotoServer

    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        yield endpoint
        server.stop()


class Bucket:
    """Seen through boto3, which shares no code with the client that sublink uses."""

    def __init__(self, endpoint):
        import boto3

        self.name = f"bucket-{os.urandom(4).hex()}"
        self.url = f"s3://{self.name}"
        self.client = boto3.client("s3", endpoint_url=endpoint)
        self.client.create_bucket(Bucket=self.name)

    def upload(self, folder, prefix):
        for file in filter(Path.is_file, folder.rglob("*")):
            key = f"{prefix}/{file.relative_to(folder).as_posix()}"
            self.client.put_object(Bucket=self.name, Key=key, Body=file.read_bytes())
        return f"{self.url}/{prefix}"

    def keys(self, prefix):
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=f"{prefix}/").get("Contents", [])
        return [item["Key"] for item in listed if not item["Key"].endswith("/")]

    def download(self, prefix, folder):
        for key in self.keys(prefix):
            target = folder / key.removeprefix(f"{prefix}/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(self.client.get_object(Bucket=self.name, Key=key)["Body"].read())
        return folder


@pytest.fixture
def bucket(s3_server):
    return Bucket(s3_server)
