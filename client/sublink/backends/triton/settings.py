"""How to reach the servers: addresses, deadline, headers and TLS."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypedDict

from sublink_kb.errors import InputError, UsageError

Servers = str | Iterable[str]
Headers = Mapping[str, str] | Iterable[str]  # or lines such as "authorization: Bearer ..."
_ADDRESS = re.compile(r"(?:(grpcs?)://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?/?")


class Access(TypedDict, total=False):
    """The arguments of `Linker` and `Client` that go with `server`. None is the default."""

    timeout: float | None  # seconds for one request, with its retries
    headers: Headers | None
    tls_ca: str | os.PathLike[str] | None
    tls_cert: str | os.PathLike[str] | None
    tls_key: str | os.PathLike[str] | None


class Address(NamedTuple):
    target: str
    tls: bool


def addresses(servers: Servers) -> list[Address]:
    listed = ",".join([servers] if isinstance(servers, str) else servers).replace(",", " ").split()
    found = []
    for text in listed or [""]:
        match = _ADDRESS.fullmatch(text)
        if not match or not 0 < int(match[3] or 1) < 65536:
            raise UsageError(
                f'the server "{text}" is no gRPC address. Give HOST:PORT, or grpcs://HOST:PORT for TLS.'
            )
        found.append(Address(f"{match[2]}:{match[3] or 8001}", match[1] == "grpcs"))
    return found


def seconds(access: Access) -> float | None:
    timeout = access.get("timeout")
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError(f"the timeout is {timeout}. Give a number of seconds above 0.")
    return timeout


def metadata(access: Access) -> tuple[tuple[str, str], ...]:
    headers = access.get("headers") or os.environ.get("SUBLINK_HEADERS", "")
    if isinstance(headers, Mapping):
        headers = [f"{name}:{value}" for name, value in headers.items()]
    lines = "\n".join([headers] if isinstance(headers, str) else headers).splitlines()
    matches = [re.fullmatch(r"\s*([\w.-]+)\s*:([ -~]*)", line, re.ASCII) for line in lines if line.strip()]
    if None in matches:  # a header is often a secret, so it is not quoted
        raise UsageError(f'header {matches.index(None) + 1} is not "NAME: VALUE" in ASCII. Write it so.')
    return tuple((match[1].lower(), match[2].strip()) for match in matches if match)


def _pem(path: str | os.PathLike[str] | None) -> bytes | None:
    if path is None:
        return None
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    if b"-----BEGIN" not in content:
        raise InputError(f"{path} is not in PEM format. Convert it with openssl.")
    return content


def certificates(access: Access) -> tuple[bytes | None, bytes | None, bytes | None]:
    """The authority, the client's key and the client's certificate."""
    if (access.get("tls_cert") is None) != (access.get("tls_key") is None):
        raise UsageError("a client certificate and its key go together. Give both --tls-cert and --tls-key.")
    return _pem(access.get("tls_ca")), _pem(access.get("tls_key")), _pem(access.get("tls_cert"))
