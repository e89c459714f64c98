"""How fast one core reads PubMed XML and writes results, and whether memory grows with the file.

    python -m benchmarks.formats FOLDER

FOLDER holds PubMed files (pubmed*.xml.gz), such as the `data` folder of pubmed-parser's source distribution.
"""

import argparse
import os
import re
import resource
import sys
import time
from itertools import islice
from pathlib import Path

from sublink.document import Document
from sublink.formats import WRITERS, read, write
from sublink.result import Mention, Result

MENTIONS_PER_DOCUMENT = 20  # about what a BC5CDR abstract has


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def time_reading(path: Path, limit: int | None) -> str:
    peaks, start = [], time.process_time()
    count = 0
    for count, _ in enumerate(islice(read(path), limit), 1):
        if count % 100 == 1:
            peaks.append(peak_megabytes())
    rate = count / (time.process_time() - start)
    return f"| {path.name} | {count:,} | {rate:,.0f} | {peaks[len(peaks) // 10]:.0f} | {peaks[-1]:.0f} |"


def with_mentions(document: Document) -> Result:
    """A writer's cost depends on how many mentions there are, not on what they are: long words will do."""
    words = islice(re.finditer(r"\w{7,}", document.text), MENTIONS_PER_DOCUMENT)
    mentions = [
        Mention(
            word.start(), word.end(), word[0], "Chemical", 0, f"MESH:D{len(word[0]):06}", word[0], 0.9, "name"
        )
        for word in words
    ]
    return Result(document.id, document.text, document.passages, document.meta, "benchmark", mentions)


def time_writing(results: list[Result], format: str) -> str:
    with Path(os.devnull).open("wb") as out:
        write(results[:1], out, format)  # loads its libraries
        start = time.process_time()
        write(results, out, format)
    return f"| {format} | {len(results) / (time.process_time() - start):,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=int, help="citations to read from each file (default: all)")
    arguments = parser.parse_args()
    if not (files := sorted(arguments.folder.rglob("pubmed*.xml.gz"))):
        parser.error(f"{arguments.folder} holds no pubmed*.xml.gz")
    print("| File | Citations | Citations per CPU second | Peak MB after a tenth | Peak MB at the end |")
    print("|---|---|---|---|---|")
    for path in files:
        print(time_reading(path, arguments.limit))
    results = [with_mentions(document) for document in islice(read(files[-1]), 2000)]
    print("\n| Writer | Documents per CPU second |\n|---|---|")
    for format in WRITERS:
        if format != "terminal":
            print(time_writing(results, format))


if __name__ == "__main__":
    main()
