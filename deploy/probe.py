#!/usr/bin/env python3
"""Exit with 0 only if the server on this machine links a text: probe.py [HTTP_PORT]

Triton's own health endpoints stay green after a model's process has died or frozen.
"""

import json
import sys
import time
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

TEXT = "Lithium caused tremor."
SECONDS = 8


def ask(port: str, path: str, body: bytes | None = None) -> Any:
    direct = build_opener(ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/v2/models/link/{path}", body, SECONDS) as response:
        return json.load(response)


def is_working_through_its_queue(port: str) -> bool:
    """A full queue refuses the probe. Restarting a server that is only busy would overload the others."""
    counts = set()
    for _ in range(SECONDS * 2):
        counts.add(ask(port, "stats")["model_stats"][0]["inference_count"])
        if len(counts) > 1:
            return True
        time.sleep(0.5)
    return False


def fault(port: str) -> str | None:
    try:
        try:
            record = json.loads(ask(port, "generate", json.dumps({"text": TEXT}).encode())["result"])
        except HTTPError as error:
            cause = error.read().decode(errors="replace")
            return None if "queue" in cause and is_working_through_its_queue(port) else cause or str(error)
    except (OSError, ValueError, KeyError) as error:
        return repr(error)
    return None if record.get("text") == TEXT and "mentions" in record else "the answer is not a record"


if __name__ == "__main__":
    sys.exit(fault(sys.argv[1] if len(sys.argv) > 1 else "8000"))
