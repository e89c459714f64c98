"""`sublink batch`."""

from functools import partial
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Exit, Option

from sublink.cli.flags import LinkerFlags, ReaderFlags, with_flags
from sublink.cli.topics import TopicFlags
from sublink.extras import needs_extra
from sublink.formats import READERS
from sublink.options import one_of
from sublink_kb.errors import UsageError


@with_flags
def batch(
    *,
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Files and folders, on a disk or at s3://.")
    ],
    output: Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder for the shards.")],
    workers: Annotated[
        int | None,
        Option(min=1, metavar="N", envvar="SUBLINK_WORKERS", help="[default: one for a GPU, or for 4 cores]"),
    ] = None,
    ray: Annotated[
        str | None,
        Option(metavar="ADDRESS", envvar="SUBLINK_RAY", help='Run on Ray: HOST:PORT, "auto" or "local".'),
    ] = None,
    topics: Annotated[bool, Option("--topics", help="Also write each document's topics.")] = False,
    choice: TopicFlags,
    reader: ReaderFlags,
    flags: LinkerFlags,
) -> None:
    """Link many files into a folder of Parquet shards. A rerun does only what is missing or new."""
    if reader.format:
        one_of("input format", reader.format, READERS)
    if not topics and choice != TopicFlags():
        raise UsageError("--method, --top and --min-score choose topics. Add --topics, or leave them out.")
    with needs_extra("batch"):
        from sublink.batch import cluster, job, processes

        if ray and not find_spec("ray"):  # not imported yet: Ray reads its settings on import
            raise ModuleNotFoundError(name="ray")
    hiring = partial(cluster.ray_crew, ray, workers) if ray else partial(processes.local_crew, workers)
    reading = {name: value for name, value in vars(reader).items() if value is not None}
    settings = vars(flags) | ({"topics": vars(choice)} if topics else {})
    raise Exit(job.run(files, output, settings, reading, hiring))
