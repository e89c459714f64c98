"""A bundle: ONNX graphs, their tokenizers, the learned aliases and a versioned manifest, in one folder."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Annotated

import msgspec

from sublink_kb.errors import InputError, UsageError

FORMAT = 2  # only an ensemble or a text-to-text generator needs it: any other bundle is written as 1
MANIFEST = "bundle.json"
ALIASES = "aliases.tsv"
STARTER = Path(__file__).with_name("starter")
STARTER_KB = STARTER / "mesh.jsonl.xz"

_Name = Annotated[str, msgspec.Meta(pattern=r"^(?!\.\.$)[^/\\:\x00]{1,100}$")]  # it becomes a part of a path
_Width = Annotated[int, msgspec.Meta(ge=16, le=8192)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Weight = Annotated[float, msgspec.Meta(ge=-500, le=500)]  # fitted ones stay near 10, and e^710 overflows


class Model(msgspec.Struct, frozen=True, omit_defaults=True):
    """One role's model. Its files are ROLE.onnx and ROLE.tokenizer.json."""

    id: _Name  # a digest of the source weights, tokenizer and pooling, which every precision shares
    width: _Width  # tokens in a row
    labels: tuple[str, ...] = ()  # a tagger's outputs, or the types that a reader knows
    dimension: int = 0  # of an encoder's vectors, or of a token in a generator's cache
    encoder: str = ""  # the id of the name encoder in whose space a retriever's vectors lie
    start_token: int = 0  # what a generator's decoder reads first
    style: str = ""  # of a text-to-text generator's prompts, "t5" or "gpt". Other generators write markup.
    topics: bool = False  # whether such a generator has learned them
    members: tuple["Model", ...] = ()  # of an ensemble, which has no files of its own
    weights: dict[str, _Share] = {}  # a member's share of the mean, for each type that it knows

    def parts(self) -> dict[str, "Model"]:
        """The models that have graphs, by what they add to the role's name: members count from 1."""
        return {str(number): member for number, member in enumerate(self.members, 1)} or {"": self}


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class Manifest(_Versioned, frozen=True):
    models: dict[str, Model]  # by role
    files: dict[_Name, str]  # the SHA-256 of each
    weights: dict[str, dict[str, _Weight]]  # of the logistic models that score links, by feature
    thresholds: dict[str, dict[str, float]]  # by paradigm, then by mode


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]


class Bundle:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = STARTER if path is None else Path(path)
        try:
            content = (self.path / MANIFEST).read_bytes()
            if (version := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise InputError(f"{self.path} has bundle format {version}, from a newer sublink. Upgrade.")
            self.manifest = msgspec.json.decode(content, type=Manifest)
        except OSError:
            raise InputError(
                f"{self.path} is not a bundle: it has no {MANIFEST}. Make one with: sublink export"
            ) from None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self._damaged(MANIFEST, str(error)) from None
        if not self.manifest.weights.keys() >= {"concept", "span"}:
            raise self._damaged(MANIFEST, "it has no weights for the scores")
        if any(model.members and not model.labels for model in self.manifest.models.values()):
            raise self._damaged(MANIFEST, "its ensemble has no labels")

    @cached_property
    def id(self) -> str:
        return digest(msgspec.json.encode(self.manifest, order="sorted"))

    def _damaged(self, name: str, cause: str) -> InputError:
        fix = "Install sublink again" if self.path == STARTER else "Copy or export the bundle again"
        return InputError(f"{self.path / name} is damaged: {cause}. {fix}.")

    def model(self, role: str) -> Model:
        """A role's model, or an ensemble's member, such as `tagger2`."""
        whole = self.manifest.models
        models = whole | {name + n: part for name in whole for n, part in whole[name].parts().items()}
        if role not in models:
            raise InputError(f"the bundle {self.path} has no {role}. Add one with: sublink export --{role}")
        return models[role]

    def read(self, name: str) -> bytes:
        """A file's content, checked against the manifest."""
        try:
            content = (self.path / name).read_bytes()
        except OSError as error:
            raise self._damaged(name, f"it cannot be read ({error.strerror})") from None
        if hashlib.sha256(content).hexdigest() != self.manifest.files.get(name):
            raise self._damaged(name, f"its checksum is not the one in {MANIFEST}")
        return content


def check_replaceable(out: Path) -> None:
    """A new bundle may take the place of an older one, and of nothing else."""
    owned = {MANIFEST, *Bundle(out).manifest.files} if (out / MANIFEST).exists() else set()
    if out.is_file() or (out.exists() and {path.name for path in out.iterdir()} - owned):
        raise UsageError(f"{out} holds files that are not a bundle's. Choose a new folder with -o.")


def write_manifest(
    folder: Path,
    models: dict[str, Model],
    weights: dict[str, dict[str, float]],
    thresholds: dict[str, dict[str, float]],
) -> None:
    """Make a bundle of the files in a folder."""
    paths = sorted(path for path in folder.iterdir() if path.name != MANIFEST)
    files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file()}
    version = FORMAT if any(model.members or model.style for model in models.values()) else 1
    manifest = msgspec.json.encode(Manifest(version, models, files, weights, thresholds))
    (folder / MANIFEST).write_bytes(msgspec.json.format(manifest, indent=2) + b"\n")
