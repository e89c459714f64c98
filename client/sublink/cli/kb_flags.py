"""The flags of the `sublink kb` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sublink.backends.cuda import CudaBackend
from sublink.backends.devices import choose_device
from sublink.backends.onnx import OnnxBackend
from sublink.bundle import Bundle
from sublink.cli.flags import Device, Models, Threads
from sublink.linker import Linker
from sublink.view import name_encoder
from sublink_kb.vectors import Encoder

if TYPE_CHECKING:
    from sublink_kb.readers import ReadOptions

_Several = list[str] | None


@dataclass(frozen=True)
class EncoderFlags:
    """What embeds the names."""

    models: Models = None
    device: Device = None
    threads: Threads = None

    def open(self, kb: Path | None) -> Linker:
        return Linker(kb=kb, **vars(self))

    def encoder(self) -> Encoder:
        bundle, backend = (
            Bundle(self.models),
            CudaBackend if choose_device(self.device) == "cuda" else OnnxBackend,
        )
        return name_encoder(bundle, backend(bundle, threads=self.threads))


@dataclass(frozen=True)
class VocabularyFlags:
    """How to read a vocabulary. Those that take a list may be repeated."""

    format: Annotated[
        str | None, Option("--from", metavar="FORMAT", help="As in docs/kb-formats.md. [default: detected]")
    ] = None
    id_column: Annotated[str | None, Option(metavar="C", help="The column or key with the id.")] = None
    name_column: Annotated[str | None, Option(metavar="C", help="The one with the name.")] = None
    synonym_column: Annotated[_Several, Option(metavar="C", help="One with synonyms.")] = None
    type_column: Annotated[_Several, Option(metavar="C", help="One with types.")] = None
    parent_column: Annotated[_Several, Option(metavar="C", help="One with parents' ids.")] = None
    alt_id_column: Annotated[_Several, Option(metavar="C", help="One with other or obsolete ids.")] = None
    source_column: Annotated[_Several, Option(metavar="C", help="One with source vocabularies.")] = None
    separator: Annotated[str | None, Option(metavar="S", help="Between the values in one cell.")] = None
    id_prefix: Annotated[str | None, Option(metavar="P", help="For ids that have no prefix.")] = None
    language: Annotated[
        _Several, Option(metavar="L", help="Of UMLS and SNOMED CT names, or all. [default: en]")
    ] = None
    source: Annotated[_Several, Option(metavar="S", help="Keep only this source, such as RXNORM.")] = None
    add_type: Annotated[_Several, Option(metavar="T", help="A type to give every concept.")] = None

    def options(self) -> "ReadOptions":
        from sublink_kb.readers import Columns, ReadOptions

        return ReadOptions(
            format=self.format,
            columns=Columns(
                id=self.id_column,
                name=self.name_column,
                synonyms=tuple(self.synonym_column or ()),
                types=tuple(self.type_column or ()),
                parents=tuple(self.parent_column or ()),
                alt_ids=tuple(self.alt_id_column or ()),
                sources=tuple(self.source_column or ()),
            ),
            separator=self.separator,
            id_prefix=self.id_prefix,
            languages=_split(self.language),
            sources=_split(self.source),
            add_types=tuple(self.add_type or ()),
        )


def _split(values: _Several) -> tuple[str, ...]:
    return tuple(part.strip() for value in values or () for part in value.split(",") if part.strip())
