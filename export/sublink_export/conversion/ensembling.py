"""Making one tagger of the taggers of several bundles. It needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from sublink.backends.ensemble import labels_of
from sublink.backends.tagging import label_types
from sublink.bundle import STARTER, Bundle, Model, digest
from sublink.document import Document
from sublink.progress import note
from sublink_export.conversion.ensemble_fitting import Weights, fit_weights
from sublink_export.training.settings import Weighted
from sublink_kb.errors import UsageError, warn


class Source(NamedTuple):
    """A bundle whose tagger joins an ensemble."""

    path: Path
    weight: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `DIR` or `DIR=WEIGHT`, where DIR may be the word `starter`."""
        given = Weighted.parse(text)
        weight = None if given.path == Path(text) else given.weight
        name = text if weight is None else text.rpartition("=")[0]
        return cls(STARTER if name == "starter" else given.path, weight)


class _Member(NamedTuple):
    bundle: Bundle
    role: str
    model: Model
    weights: Weights


def _members(sources: Sequence[Source]) -> list[_Member]:
    """An ensemble among the sources gives its members, which share its weight."""
    if len(sources) < 2:
        raise UsageError("an ensemble needs two bundles or more. Repeat --ensemble: one may be `starter`.")
    found: dict[tuple[str, int], _Member] = {}
    for path, weight in sources:
        bundle = Bundle(path)
        for number, model in bundle.model("tagger").parts().items():
            if earlier := found.get((model.id, model.width)):
                raise UsageError(f"{earlier.bundle.path} and {path} hold the same tagger. Leave one out.")
            weights = {kind: (weight or 1) * model.weights.get(kind, 1) for kind in label_types(model.labels)}
            found[model.id, model.width] = _Member(bundle, f"tagger{number}", model, weights)
    return list(found.values())


def _shares(weights: Sequence[Weights]) -> list[Weights]:
    """Each type's weights add up to 1, among the members that know it."""
    return [
        {kind: round(own[kind] / sum(other.get(kind, 0) for other in weights), 4) for kind in own}
        for own in weights
    ]


def _report(members: Sequence[_Member], shares: Sequence[Weights]) -> None:
    spellings: dict[str, str] = {}
    for number, (member, own) in enumerate(zip(members, shares, strict=True), 1):
        name = "the starter" if member.bundle.path == STARTER else member.bundle.path
        note(f"tagger{number}, from {name}: {', '.join(f'{kind} {x:.2f}' for kind, x in own.items())}")
        if not any(own.values()):
            warn(f"tagger{number} has no weight, and only costs time. Leave {name} out.")
        for kind in own:
            if (first := spellings.setdefault(kind.casefold(), kind)) != kind:
                warn(f'"{first}" and "{kind}" are not averaged. Give them one name in config.json.')


def export_ensemble(sources: Sequence[Source], folder: Path, dev: Sequence[Document]) -> Model:
    """Copy the members' files. Their weights are tuned on `dev`, unless any is given."""
    members = _members(sources)
    weights = [member.weights for member in members]
    if dev and all(source.weight is None for source in sources):
        tuned = fit_weights([(member.bundle, member.role) for member in members], dev)
        weights = [own | new for own, new in zip(weights, tuned, strict=True)]
    _report(members, shares := _shares(weights))
    for number, member in enumerate(members, 1):
        for suffix in (".onnx", ".tokenizer.json"):
            (folder / f"tagger{number}{suffix}").write_bytes(member.bundle.read(member.role + suffix))
    models = tuple(
        msgspec.structs.replace(member.model, weights=own)
        for member, own in zip(members, shares, strict=True)
    )
    labels = labels_of(list(dict.fromkeys(kind for own in shares for kind in own)))
    # The id holds the weights, so that a client notices a server that averages the same members otherwise.
    # The narrowest member has the most rows, and so says how much text a request holds.
    return Model(digest(msgspec.json.encode(models)), min(m.width for m in models), labels, members=models)
