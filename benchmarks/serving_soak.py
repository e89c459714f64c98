"""Mixed load on `link`: good requests must be right, bad ones must fail alone, and memory must stay flat.

python -m benchmarks.serving_soak DATA [--seconds 600]
"""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from random import choice
from typing import NamedTuple

import grpc
import msgspec
import numpy as np
import typer
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

from benchmarks.serving_server import Served
from sublink import Linker, read
from sublink.backends.triton.messages import to_reply, to_request
from sublink.serving.repository import MAX_CHARACTERS

MAX_GROWTH = 100  # MB
SUBSETS = (None, "type:Disease", "type:Chemical")


class Case(NamedTuple):
    kind: str
    text: bytes
    options: bytes
    expected: bytes  # the whole record, or a part of the refusal


def good_case(kind: str, linker: Linker, text: str, subset: str | None) -> Case:
    record = msgspec.json.encode(linker.link(text, subset=subset))
    return Case(kind, text.encode(), json.dumps({"subset": subset}).encode(), record)


BAD = [
    Case("oversized", b"aspirin " * (MAX_CHARACTERS // 4), b"{}", b"characters"),
    Case("invalid UTF-8", b"caf\xe9 and aspirin", b"{}", b"not UTF-8"),
    Case("bad options", b"aspirin", b'{"subset": "type:Desease"}', b"Did you mean"),
]


def send(stub: GRPCInferenceServiceStub, case: Case) -> bool:
    """Whether the server did right. There is no retry to hide a failure."""
    inputs = {"text": np.array([[case.text]], object), "options": np.array([[case.options]], object)}
    try:
        return bool(
            to_reply(stub.ModelInfer(to_request("link", inputs), timeout=120)).output.item() == case.expected
        )
    except grpc.RpcError as error:
        refused = error.code() == grpc.StatusCode.INVALID_ARGUMENT
        return refused and case in BAD and case.expected.decode() in error.details()


def load(
    server: str, good: list[Case], others: list[Case], seconds: float, callers: int
) -> Counter[tuple[str, bool]]:
    """A third of the requests come from `others`. Counts them by kind, and by whether they went right."""
    end = time.monotonic() + seconds

    def call(_: int) -> Counter[tuple[str, bool]]:
        counts = Counter[tuple[str, bool]]()
        while time.monotonic() < end:
            for case in (choice(good), choice(others), choice(good)):
                counts[case.kind, send(stub, case)] += 1
        return counts

    with grpc.insecure_channel(server) as channel, ThreadPoolExecutor(callers) as pool:
        stub = GRPCInferenceServiceStub(channel)
        return sum(pool.map(call, range(callers)), Counter())


def main(
    data: Path, seconds: float = 600, warm_up: float = 60, callers: int = 16, abstracts: int = 1500
) -> None:
    """Exits with 1 if a request went wrong, or memory grew by 100 MB after the warm-up."""
    linker, documents = Linker(), islice(read(data / "pubmed/test.jsonl.gz"), abstracts)
    good = [good_case("good", linker, d.text, SUBSETS[n % len(SUBSETS)]) for n, d in enumerate(documents)]
    others = [good_case("empty", linker, "", None), *BAD]
    with Served() as server:
        counts = load(server.grpc, good, others, warm_up, callers)
        memory = [server.megabytes()]
        for _ in range(10):
            counts += load(server.grpc, good, others, seconds / 10, callers)
            memory.append(server.megabytes())
    print("| Requests | Right | Wrong |\n|---|--:|--:|")
    for kind in dict.fromkeys(case.kind for case in (good[0], *others)):
        print(f"| {kind} | {counts[kind, True]:,} | {counts[kind, False]:,} |")
    growth = max(memory) - memory[0]
    print(f"\nMB after the warm-up and each tenth of {seconds:.0f} s:", *(f"{size:.0f}" for size in memory))
    print(f"The server grew by {growth:.0f} MB.")
    raise typer.Exit(0 if growth < MAX_GROWTH and all(right for _, right in counts) else 1)


if __name__ == "__main__":
    typer.run(main)
