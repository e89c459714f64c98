"""Putting a bundle together. Whatever is not given is taken from a base bundle."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from sublink.aliases import format_aliases
from sublink.bundle import ALIASES, STARTER_KB, Bundle, Model, check_replaceable, write_manifest
from sublink.document import Document
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.formats import read
from sublink.glossary import GLOSSARY, format_glossary
from sublink.progress import track
from sublink_export.conversion.aliases import learn_aliases
from sublink_export.conversion.ensembling import Source, export_ensemble
from sublink_export.conversion.fitting import fit
from sublink_export.conversion.generative_fitting import fit_generative, usual_thresholds
from sublink_export.conversion.glossary import learn_glossary
from sublink_export.conversion.ned_ner_fitting import fit_thresholds
from sublink_kb.cache import publish
from sublink_kb.errors import InputError
from sublink_kb.opening import open_kb


def _documents(files: Sequence[Path]) -> list[Document]:
    return [document for file in files for document in read(file)]


@dataclass(frozen=True)
class Recipe:
    tagger: str | None = None
    encoder: str | None = None
    pooling: str | None = None
    width: int = 64
    compact: bool = False
    aliases: Sequence[Path] = ()
    dev: Sequence[Path] = ()
    id_map: Path | None = None
    kb: Path | None = None
    base: Path | None = None
    retriever: str | None = None
    reader: str | None = None
    generator: str | None = None
    ensemble: Sequence[Source] = ()
    glossary: Sequence[Path] = ()

    @cached_property
    def _base(self) -> Bundle:
        return Bundle(self.base or (self.ensemble[0].path if self.ensemble else None))

    @cached_property
    def _judge(self) -> Judge:
        return Judge(open_kb(self.kb or STARTER_KB, track), None, read_id_map(self.id_map))

    def _exported(self, folder: Path) -> dict[str, Model]:
        models: dict[str, Model] = {}
        if self.tagger or self.encoder:
            from sublink_export.conversion.roles import export_encoder, export_tagger

            if self.tagger:
                models["tagger"] = export_tagger(self.tagger, folder, width=self.width, small=self.compact)
            if self.encoder:
                models["encoder"] = export_encoder(
                    self.encoder, folder, pooling=self.pooling, small=self.compact
                )
        if self.retriever or self.reader:
            from sublink_export.conversion.ned_ner_roles import export_reader, export_retriever

            if self.retriever:
                names = models.get("encoder") or self._base.model("encoder")
                models["retriever"] = export_retriever(
                    self.retriever, folder, names, pooling=self.pooling, small=self.compact
                )
            if self.reader:
                models["reader"] = export_reader(self.reader, folder, small=self.compact)
        if self.generator:
            from sublink_export.conversion.generator import export_generator

            models["generator"] = export_generator(self.generator, folder, small=self.compact)
        return models

    def _fill(self, folder: Path) -> None:
        folder.mkdir()
        base, corpora, dev = self._base, _documents(self.aliases), _documents(self.dev)
        models = base.manifest.models | self._exported(folder)
        inherited = base.manifest.thresholds | (
            usual_thresholds(models["generator"]) if self.generator else {}
        )
        if self.ensemble:
            models["tagger"] = export_ensemble(self.ensemble, folder, dev)
        if corpora:
            aliases = learn_aliases(corpora, self._judge.id_map, self._judge.kb)
            if not aliases:
                raise InputError("--aliases has no mention with an id of the KB. Check its format, and --kb.")
            (folder / ALIASES).write_bytes(format_aliases(aliases))
        for name in base.manifest.files:
            replaced = name.startswith("tagger") and (self.tagger or self.ensemble)  # members and all
            if not (replaced or (folder / name).exists()):
                (folder / name).write_bytes(base.read(name))
        write_manifest(folder, models, base.manifest.weights, inherited)
        if self.glossary:
            texts = chain.from_iterable(map(read, self.glossary))
            learned = learn_glossary(texts, Bundle(folder), self._judge.kb)
            (folder / GLOSSARY).write_bytes(format_glossary(learned))
            write_manifest(folder, models, base.manifest.weights, inherited)
        if dev:
            weights, thresholds = fit(Bundle(folder), dev, self._judge)
            if self.retriever or self.reader:
                thresholds |= fit_thresholds(Bundle(folder), dev, self._judge)
            if self.generator:
                thresholds |= fit_generative(Bundle(folder), dev, self._judge)
            write_manifest(folder, models, base.manifest.weights | weights, inherited | thresholds)

    def write(self, out: Path) -> None:
        """The bundle appears whole or not at all, in place of an older one."""
        check_replaceable(out)
        publish(out, self._fill)
