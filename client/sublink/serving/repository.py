"""Filling a Triton model repository from a bundle and a KB. It needs no torch."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sublink.backends.onnx import default_threads
from sublink.bundle import MANIFEST, Bundle
from sublink.graphs import load_graph
from sublink.graphs.tensorrt import build_engine, decoder_profiles
from sublink.linker import Linker
from sublink.options import one_of
from sublink.paradigms import PARADIGMS
from sublink.serving import configs
from sublink.serving.settings import SETTINGS, Settings
from sublink_kb.cache import publish
from sublink_kb.errors import InputError, UsageError
from sublink_kb.expression import Expression, parse

QUEUE = 128
MAX_CHARACTERS = 200_000
_THREADS_PER_IDLE = 4  # a role with little to do gets one thread in so many: each instance is a process
_LINK = Path("link", "1")


def is_repository(path: Path) -> bool:
    return (path / _LINK / SETTINGS).is_file()


def needs_gpu(repository: Path) -> bool:
    return any(b"KIND_GPU" in config.read_bytes() for config in repository.glob("*/config.pbtxt"))


def _named(definitions: Iterable[str]) -> dict[str, Expression]:
    named: dict[str, Expression] = {}
    for definition in definitions:
        if not (match := re.fullmatch(r"\s*([\w.-]+)\s*=(.+)", definition, re.DOTALL)):
            raise UsageError(f'--named-subset "{definition}" is not NAME=EXPR, as in medic=@medic.txt.')
        if match[1] in named:
            raise UsageError(f'two subsets are named "{match[1]}". Rename one.')
        named[match[1]] = parse(match[2].strip())
    return named


@contextmanager
def _cache_in(folder: Path) -> Iterator[None]:
    before = os.environ.get("SUBLINK_CACHE")
    os.environ["SUBLINK_CACHE"] = str(folder)
    try:
        yield
    finally:
        del os.environ["SUBLINK_CACHE"]
        os.environ.update({} if before is None else {"SUBLINK_CACHE": before})


def warm_every_paradigm(linker: Linker) -> None:
    """What a paradigm builds on first use must exist before the files become read-only."""
    for paradigm in PARADIGMS:
        with suppress(InputError):  # the bundle lacks its models
            linker.link("Lithiumm caused a coarse tremor.", paradigm=paradigm)


@dataclass(frozen=True)
class Repository:
    arguments: Mapping[str, Any] = field(default_factory=dict)  # of the server's `Linker`
    target: str = "cpu"
    named_subsets: Iterable[str] = ()  # each as NAME=EXPR
    queue: int = QUEUE
    max_characters: int = MAX_CHARACTERS
    roles: str | None = None  # to load beside those of the paradigm, joined by commas

    def _busy_roles(self) -> set[str]:
        """Those of the server's own paradigm, and those asked for by their name or their paradigm's."""
        paradigm = one_of("paradigm", self.arguments.get("paradigm") or "ner-ned", PARADIGMS)
        choices = {**{role: (role,) for role in configs.ROLES}, **configs.PARADIGM_ROLES}
        asked = [paradigm, *(self.roles or "").replace(",", " ").split()]
        return {role for name in asked for role in choices[one_of("role", name, choices)]}

    def _model(self, source: Path, folder: Path, values: configs.Values) -> Path:
        role, *step = source.name.partition("_")
        version = folder / "".join([role, str(values.get("N", "")), *step]) / str(values["VERSION"])
        version.mkdir(parents=True)
        config = configs.render(source / "config.pbtxt", values)
        (version.parent / "config.pbtxt").write_text(config, encoding="utf-8")
        if (source / "model.py").exists():
            shutil.copyfile(source / "model.py", version / "model.py")
        return version

    def _files(self, bundle: Bundle, role: str, source: Path, version: Path) -> None:
        model = bundle.model(role)
        if (version / "model.py").exists():
            (version / "model.json").write_bytes(msgspec.json.encode(model))
            if not model.members:
                (version / "tokenizer.json").write_bytes(bundle.read(f"{role}.tokenizer.json"))
        elif source.name.endswith("_model"):
            part = source.name.removesuffix("_model").partition("_")[2]
            graph = load_graph(bundle, role, configs.TARGETS[self.target].precision, part)
            file = "model.onnx"
            if self.target == "tensorrt":
                shapes = decoder_profiles(model.dimension) if part == "decoder" else None
                graph = build_engine(graph, model.width, configs.max_rows(model, self.target), shapes)
                file = "model.plan"
            (version / file).write_bytes(graph)
            (version.parent / "warmup").mkdir()
            np.ones(model.width, "<i4").tofile(version.parent / "warmup" / "ones")

    def _role(self, bundle: Bundle, role: str, folder: Path, common: configs.Values) -> None:
        for source in configs.models_of(role):
            for number, model in configs.copies_of(source, bundle.model(role)).items():
                values = {**common, **configs.role_values(role, model, self.target, number)}
                self._files(bundle, role + number, source, self._model(source, folder, values))

    def fill(self, folder: Path) -> Linker:
        """Write a repository that points to the bundle and KB where they are. Returns a linker on them."""
        given = {name: value for name, value in self.arguments.items() if value is not None}
        subset = parse(given.pop("subset")) if "subset" in given else None
        named, busy = _named(self.named_subsets), self._busy_roles()
        linker = Linker(**given, subset=subset)  # checks the settings, and compiles what the server will need
        for expression in named.values():
            linker._plan({"subset": expression})
        threads = given.pop("threads", default_threads())
        common = configs.common_values(self.target, threads, self.queue)
        modest = configs.common_values(self.target, -(-threads // _THREADS_PER_IDLE), self.queue)
        roles = sorted({*configs.DEFAULT_ROLES, *busy})
        for role in roles:
            self._role(linker._bundle, role, folder, common if role in busy else modest)
        version = self._model(configs.SOURCE / "link" / "link", folder, {**common, "VERSION": _LINK.name})
        given |= {"models": linker._bundle.path, "kb": linker._kb.path}
        paths = {name: str(value.resolve()) for name, value in given.items() if isinstance(value, Path)}
        defaults = {name: value for name, value in given.items() if name not in (*paths, "device")}
        precision = configs.TARGETS[self.target].precision
        settings = Settings(precision, roles, self.max_characters, paths, defaults, subset, named)
        (version / SETTINGS).write_bytes(msgspec.json.encode(settings))
        return linker

    def _carry(self, folder: Path) -> None:
        """Copy all that `link` reads into the repository, and build there what it would cache."""
        self.fill(folder)
        version = folder / _LINK
        settings = msgspec.json.decode((version / SETTINGS).read_bytes(), type=Settings)
        paths = {}
        for name, source in ((name, Path(path)) for name, path in settings.paths.items()):
            paths[name] = name if source.is_dir() else f"{name}/{source.name}"
            (version / name).mkdir()
            files = [path for path in source.rglob("*") if path.is_file()] if source.is_dir() else [source]
            if name == "models":
                files = [source / file for file in (MANIFEST, *Bundle(source).manifest.files)]
            for file in files:
                copy = version / paths[name] / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        (version / SETTINGS).write_bytes(msgspec.json.encode(msgspec.structs.replace(settings, paths=paths)))
        (version / "cache").mkdir()
        with _cache_in(version / "cache"):
            copies: dict[str, Any] = {name: version / path for name, path in paths.items()}
            warm_every_paradigm(Linker(**copies))
        shutil.rmtree(version / "cache" / "graphs", ignore_errors=True)

    def export(self, folder: Path) -> None:
        """Write a repository that needs no other file, and can be moved and made read-only."""
        if folder.exists() and not is_repository(folder) and (folder.is_file() or any(folder.iterdir())):
            raise UsageError(f"{folder} holds something other than an exported repository. Choose another.")
        publish(folder, self._carry)
