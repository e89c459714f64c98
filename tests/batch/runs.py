"""Making inputs, running the real command, and reading a batch folder back."""

import gzip
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil
import pyarrow.parquet as pq

KB = """id,name,type
T:1,lithium,Chemical
T:2,warfarin,Chemical
T:3,heparin,Chemical
T:4,tremor,Disease
T:5,hypotension,Disease
T:6,asthma,Disease
"""
DRUGS, DISEASES = ("lithium", "warfarin", "heparin"), ("tremor", "hypotension", "asthma")
FILES, PER_FILE = 6, 100
_PAGE = (Path(__file__).parents[2] / "docs/batch.md").read_text("utf-8")
QUERIES = re.findall(r"```sql\n(.*?)```", _PAGE, re.S)


def citation(pmid, title, version=1):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article><Journal>'
        "<JournalIssue><PubDate><Year>2020</Year></PubDate></JournalIssue></Journal>"
        f"<ArticleTitle>{title}</ArticleTitle></Article></MedlineCitation></PubmedArticle>"
    )


def deletion(pmid, version=1):
    return f'<DeleteCitation><PMID Version="{version}">{pmid}</PMID></DeleteCitation>'


def write_pubmed(path, *records):
    content = "\n".join(["<PubmedArticleSet>", *records, "</PubmedArticleSet>"]).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def write_corpus(folder):
    for file in range(FILES):
        titles = (
            (
                pmid,
                f"In {pmid} patients of our study, {DRUGS[pmid % 3]} caused {DISEASES[pmid // 3 % 3]}. " * 3,
            )
            for pmid in range(file * PER_FILE, (file + 1) * PER_FILE)
        )
        write_pubmed(folder / f"pubmed{file:04}.xml.gz", *(citation(*pair) for pair in titles))
    return folder


def command(*arguments):
    return [sys.executable, "-m", "sublink", *map(str, arguments)]


def sublink(*arguments, code=0, **options):
    """Returns what it wrote to stderr."""
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def shards(folder):
    return sorted((folder / "documents").glob("*.parquet"))


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            living += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return living


def rows(folder):
    """Every row of every shard, by file."""
    files = [*(folder / "documents").iterdir(), *(folder / "mentions").iterdir()]
    return {f"{file.parent.name}/{file.name}": pq.read_table(file).to_pylist() for file in files}


def query(folder, sql):
    with duckdb.connect() as database:
        database.execute("SET VARIABLE folder = ?", [str(folder)])
        database.execute((folder / "current.sql").read_text())
        return database.execute(sql).fetchall()
