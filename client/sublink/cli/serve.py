"""`sublink serve`."""

import signal
import tempfile
import time
from dataclasses import field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sublink.backends.devices import choose_device
from sublink.backends.triton.settings import Access
from sublink.cli.flags import LinkerFlags, with_flags
from sublink.progress import note
from sublink.serving.installation import find_triton
from sublink.serving.repository import (
    MAX_CHARACTERS,
    QUEUE,
    Repository,
    is_repository,
    needs_gpu,
    warm_every_paradigm,
)
from sublink_kb.errors import UsageError

if TYPE_CHECKING:
    ServedFlags = LinkerFlags
else:  # the linker's flags, but for those that reach another server
    _own = (f for f in fields(LinkerFlags) if f.name not in ("server", *Access.__optional_keys__))
    ServedFlags = make_dataclass("ServedFlags", [(f.name, f.type, field(default=f.default)) for f in _own])

NamedSubsets = Annotated[
    list[str] | None,
    Option("--named-subset", metavar="NAME=EXPR", help="A subset that requests may name. Repeatable."),
]
Roles = Annotated[
    str | None,
    Option(metavar="A,B", envvar="SUBLINK_ROLES", help="More paradigms or models to load, such as ned-ner."),
]


def _port(kind: str) -> object:
    return Option(min=1, max=65535, metavar="N", envvar=f"SUBLINK_{kind}_PORT")


def _tls_arguments(cert: Path | None, key: Path | None, client_ca: Path | None) -> list[str]:
    if not (cert or key or client_ca):
        return []
    if not (cert and key):
        raise UsageError("TLS needs the server's certificate and key. Give both --grpc-cert and --grpc-key.")
    mutual = ["--grpc-use-ssl-mutual=true", f"--grpc-root-cert={client_ca}"] if client_ca else []
    return ["--grpc-use-ssl=true", f"--grpc-server-cert={cert}", f"--grpc-server-key={key}", *mutual]


def _pem(variable: str, help: str) -> object:
    return Option(metavar="FILE", envvar=variable, exists=True, dir_okay=False, help=help)


@with_flags
def serve(
    *,
    extra: Annotated[list[str] | None, Argument(metavar="[-- TRITON FLAG...]", show_default=False)] = None,
    host: Annotated[str, Option(metavar="H", envvar="SUBLINK_HOST", help="Listen on this.")] = "127.0.0.1",
    http_port: Annotated[int, _port("HTTP")] = 8000,
    grpc_port: Annotated[int, _port("GRPC")] = 8001,
    metrics_port: Annotated[int, _port("METRICS")] = 8002,
    grpc_cert: Annotated[Path | None, _pem("SUBLINK_GRPC_CERT", "Serve gRPC over TLS with this.")] = None,
    grpc_key: Annotated[Path | None, _pem("SUBLINK_GRPC_KEY", "The certificate's key.")] = None,
    grpc_client_ca: Annotated[Path | None, _pem("SUBLINK_GRPC_CLIENT_CA", "Admit only its clients.")] = None,
    named_subsets: NamedSubsets = None,
    roles: Roles = None,
    queue: Annotated[
        int, Option(min=0, metavar="N", envvar="SUBLINK_QUEUE", help="Requests that may wait; 0 for any.")
    ] = QUEUE,
    max_characters: Annotated[
        int, Option(min=100, metavar="N", envvar="SUBLINK_MAX_CHARACTERS", help="Refuse longer texts.")
    ] = MAX_CHARACTERS,
    repository: Annotated[
        Path | None, Option(metavar="DIR", envvar="SUBLINK_REPOSITORY", help="Serve what `export` wrote.")
    ] = None,
    prepare: Annotated[bool, Option("--prepare", help="Install and compile everything, and exit.")] = False,
    verbose: Annotated[bool, Option("--verbose", help="Show all of Triton's log.")] = False,
    flags: ServedFlags,
) -> None:
    """Start a Triton server that links text, over HTTP and gRPC."""
    from sublink.serving.process import Ports, running

    started, ports = time.monotonic(), Ports(host, http_port, grpc_port, metrics_port)
    arguments = [*_tls_arguments(grpc_cert, grpc_key, grpc_client_ca), *(extra or ())]
    if repository and not is_repository(repository):
        raise UsageError(f"{repository} is no model repository. Write one with: sublink export --repository")
    plain = vars(ServedFlags(device=flags.device))
    linking = [f"--{name}" for name, value in vars(flags).items() if value != plain[name]]
    changed = linking or named_subsets or roles or (queue, max_characters) != (QUEUE, MAX_CHARACTERS)
    if repository and changed:
        raise UsageError(
            f"{repository} has its settings built in, so {', '.join(linking) or 'those given here'} would "
            "do nothing. Leave out either those or --repository. To change what is built in, export it again."
        )
    for word in extra or ():
        if word.partition("=")[0] in ("--allow-http", "--http-port"):
            raise UsageError(
                f"{word} would hide the server from its own check of readiness. Give --http-port before the "
                "--, or keep HTTP local with --http-address=127.0.0.1 after it."
            )
    triton = find_triton()
    if not prepare:
        ports.check_free()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="sublink-") as temporary:
        work = Path(temporary)
        try:
            if repository is None:
                device, repository = choose_device(flags.device), work / "models"
                recipe = Repository(
                    {**vars(flags), "device": device},
                    device,
                    named_subsets or (),
                    queue,
                    max_characters,
                    roles,
                )
                if prepare:
                    warm_every_paradigm(recipe.fill(repository))
                else:
                    recipe.fill(repository)
            if prepare:
                return note("Prepared. `sublink serve` now starts offline, and writes only temporary files.")
            note("Starting Triton")
            arguments.insert(0, f"--log-info={verbose}".lower())
            hide_gpu = not verbose and not needs_gpu(repository)
            with running(triton, repository.absolute(), ports, arguments, work, hide_gpu=hide_gpu) as server:
                server.wait_until_ready()
                at = ports.bracketed
                note(
                    f"Ready in {time.monotonic() - started:.1f} s: HTTP on {at}:{http_port}, "
                    f"gRPC on {at}:{grpc_port}, metrics on {at}:{metrics_port}. Try:\n"
                    f"  curl {at}:{http_port}/v2/models/link/generate "
                    """-d '{"text": "Lithium caused tremor."}'"""
                )
                # Where models can be unloaded, their processes end for good reasons too.
                server.watch(models=not any("model-control-mode" in word for word in arguments))
        except KeyboardInterrupt:
            note("Stopped.")
