"""What a paradigm sees of the KB: its names and the aliases, narrowed to a subset."""

from dataclasses import dataclass, replace

from sublink.aliases import AliasTable, parse_aliases
from sublink.backends import Backend
from sublink.bundle import ALIASES, Bundle, digest
from sublink_kb.cache import cache_folder, make_once
from sublink_kb.dense import DenseIndex
from sublink_kb.indexing import Track, ensure_vectors, write_vectors
from sublink_kb.store import KB
from sublink_kb.subset import Subset
from sublink_kb.vectors import Encoder


@dataclass(frozen=True, slots=True, eq=False)
class View:
    kb: KB
    names: DenseIndex
    aliases: AliasTable
    alias_names: DenseIndex | None
    subset: Subset | None = None

    def __contains__(self, concept: int) -> bool:
        return self.subset is None or concept in self.subset

    def narrowed(self, subset: Subset | None) -> "View":
        return replace(self, subset=subset)


def name_encoder(bundle: Bundle, backend: Backend) -> Encoder:
    return Encoder(
        bundle.model("encoder").id, lambda names: backend.embed(names, packed=True), backend.workers
    )


def open_view(
    kb: KB, bundle: Bundle, backend: Backend, track: Track, index: type[DenseIndex] = DenseIndex
) -> View:
    """The whole KB. Names that this bundle's encoder has not met yet are embedded now."""
    encoder, table = name_encoder(bundle, backend), bundle.read(ALIASES)
    aliases, alias_names = AliasTable(parse_aliases(table), kb), None
    if aliases.documents:
        folder = cache_folder() / "vectors" / f"aliases-{digest(table)}-{encoder.id}"
        make_once(folder, lambda draft: write_vectors(aliases.texts, encoder, draft))
        alias_names = index(folder, aliases.concepts)
    return View(kb, index(ensure_vectors(kb, encoder, track), kb.concept_of_name), aliases, alias_names)
