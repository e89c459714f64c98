"""`sublink batch`: its share of reading and writing, two workers against one, and all of PubMed projected.

    python -m benchmarks.batch FOLDER

FOLDER holds PubMed files (pubmed*.xml.gz), such as the `data` folder of pubmed-parser's source distribution.
Run it on an idle machine with two cores or more.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from lxml import etree

from sublink import Linker, read
from sublink.batch.folder import Folder
from sublink.batch.inputs import find_inputs
from sublink.batch.locations import locate
from sublink.batch.shards import Receipt, ShardWriter

PUBMED = 38_000_000
SLICES = 4


def citations(files: list[Path]) -> Iterator[bytes]:
    for file in files:
        with gzip.open(file) as stream:
            for _, element in etree.iterparse(stream, tag="PubmedArticle", resolve_entities=False):
                yield etree.tostring(element)
                element.clear()


def write_sample(files: list[Path], size: int, folder: Path) -> None:
    """Whole citations, taken evenly from all the files and dealt into slices of like content."""
    stride = max(1, sum(1 for _ in citations(files)) // size)
    sample = [citation for place, citation in enumerate(citations(files)) if place % stride == 0]
    folder.mkdir()
    for number in range(SLICES):
        content = b"".join([b"<PubmedArticleSet>", *sample[number::SLICES], b"</PubmedArticleSet>"])
        (folder / f"pubmed{number}.xml.gz").write_bytes(gzip.compress(content))


def stages(sample: Path, output: Path) -> tuple[dict[str, float], int, int]:
    """CPU seconds of what a worker does, a stage at a time; the citations; and their characters."""
    linker, folder = Linker(threads=1, device="cpu"), Folder(locate(str(output)))
    folder.admit(linker.link("Lithium caused tremor.").linker, "")
    seconds, count, characters = dict.fromkeys(("Reading", "Linking", "Writing"), 0.0), 0, 0
    for item in find_inputs([str(sample)], folder.holds, sys.exit):
        name, marks = item.location.name, [time.process_time()]
        checksum, documents = item.checksum(), list(read(item.location.path))
        marks.append(time.process_time())
        results = list(linker.link_many(documents))
        marks.append(time.process_time())
        drafts = folder.new_drafts()
        with ExitStack() as stack:
            writer = ShardWriter(stack, name, *drafts)
            for result in results:
                writer.add(result)
            writer.finish(Receipt(name, name, item.size, item.modified, checksum, {}, results[0].linker))
        folder.commit(name, *drafts)
        marks.append(time.process_time())
        for stage, start, end in zip(seconds, marks, marks[1:], strict=False):
            seconds[stage] += end - start
        count, characters = count + len(documents), characters + sum(len(d.text) for d in documents)
    return seconds, count, characters


def wall_seconds(sample: Path, output: Path, workers: int) -> float:
    flags = f"--workers {workers} --threads 1 --device cpu".split()
    start = time.perf_counter()
    command = [sys.executable, "-m", "sublink", "batch", str(sample), "-o", str(output), *flags]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--citations", type=int, default=4000, help="the sample's size (default: 4000)")
    parser.add_argument("--price", type=float, default=0.04, help="of a core for an hour (default: 0.04)")
    arguments = parser.parse_args()
    if not (files := sorted(arguments.folder.rglob("pubmed*.xml.gz"))):
        parser.error(f"{arguments.folder} holds no pubmed*.xml.gz")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        write_sample(files, arguments.citations, work / "sample")
        seconds, count, characters = stages(work / "sample", work / "stages")
        walls = {workers: wall_seconds(work / "sample", work / str(workers), workers) for workers in (1, 2)}
        shard_bytes = sum(shard.stat().st_size for shard in (work / "2").rglob("*.parquet"))

    print(f"Measured on {count:,} citations of {characters / count:,.0f} characters on average.")
    print("\n| Stage | CPU seconds | Share |\n|---|---|---|")
    for stage, spent in seconds.items():
        print(f"| {stage} | {spent:.2f} | {spent / sum(seconds.values()):.1%} |")
    print("\n| Single-core workers | Seconds, with start-up | Citations a second | Speed-up |")
    print("|---|---|---|---|")
    for workers, wall in walls.items():
        print(f"| {workers} | {wall:.1f} | {count / wall:,.1f} | {walls[1] / wall:.2f} |")
    core_hours = PUBMED / (count / walls[2] / 2) / 3600
    print(
        f"\nProjected for {PUBMED:,} such citations, at each core's rate with two workers: "
        f"{core_hours:,.0f} core-hours, which cost {core_hours * arguments.price:,.2f} at an assumed "
        f"{arguments.price} each, and {PUBMED * shard_bytes / count / 1e9:.1f} GB of shards."
    )
    print("\n| Cores | Hours (projected) |\n|---|---|")
    for cores in (2, 16, 64, 256):
        print(f"| {cores} | {core_hours / cores:,.1f} |")


if __name__ == "__main__":
    main()
