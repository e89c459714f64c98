"""`sublink export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sublink.cli.serve import NamedSubsets, Roles
from sublink.extras import needs_extra
from sublink.options import one_of
from sublink.progress import note
from sublink.serving.configs import TARGETS
from sublink.serving.repository import Repository
from sublink_kb.errors import UsageError


def export(
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="The bundle to write.")
    ] = None,
    tagger: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A token-classification checkpoint.")
    ] = None,
    ensemble: Annotated[
        list[str] | None,
        Option(metavar="DIR[=WEIGHT]", help="Average this bundle's tagger, or `starter`, with the others."),
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME|DIR", help="A name encoder's checkpoint.")] = None,
    retriever: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A retriever, or a bi-encoder's passage side.")
    ] = None,
    reader: Annotated[str | None, Option(metavar="NAME|DIR", help="A reader's checkpoint.")] = None,
    generator: Annotated[str | None, Option(metavar="NAME|DIR", help="A T5, BART or GPT-2.")] = None,
    pooling: Annotated[
        str | None, Option(metavar="cls|mean", help="[default: as the encoder records]")
    ] = None,
    width: Annotated[int, Option(min=16, max=512, metavar="N", help="Tokens in a row of the tagger.")] = 64,
    compact: Annotated[bool, Option("--compact", help="Store the weights as int8.")] = False,
    aliases: Annotated[
        list[Path] | None, Option(metavar="CORPUS", help="Learn aliases from this. Repeatable.")
    ] = None,
    glossary: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Learn abbreviations from this text. Repeatable.")
    ] = None,
    dev: Annotated[
        list[Path] | None, Option(metavar="CORPUS", help="Fit scores and thresholds on this.")
    ] = None,
    id_map: Annotated[
        Path | None, Option(metavar="FILE", help="A table of retired ids and their new ones.")
    ] = None,
    kb: Annotated[Path | None, Option(metavar="DIR|FILE", help="The corpora's KB. [default: MeSH]")] = None,
    models: Annotated[
        Path | None, Option(metavar="DIR", help="Take the rest from here. [default: the starter]")
    ] = None,
    repository: Annotated[
        Path | None, Option(metavar="DIR", help="Write a Triton model repository for the bundle and KB.")
    ] = None,
    target: Annotated[str, Option(metavar="cpu|cuda|tensorrt", help="What the repository runs on.")] = "cpu",
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="The server's cores. [default: this machine's]")
    ] = None,
    named_subsets: NamedSubsets = None,
    roles: Roles = None,
    overrides: Annotated[Path | None, Option(metavar="FILE", help="The server's overrides.")] = None,
) -> None:
    """Turn checkpoints into a bundle of checked ONNX graphs, or a bundle into a Triton repository."""
    if repository:
        if any((output, tagger, ensemble, encoder, retriever, reader, generator, aliases, glossary, dev)):
            raise UsageError("export the bundle first, with -o. Then give it to --repository by --models.")
        served = {"models": models, "kb": kb, "threads": threads, "overrides": overrides}
        target = one_of("target", target, TARGETS)
        Repository(served, target, named_subsets or (), roles=roles).export(repository)
        note(f"Wrote {repository}. Serve it by: sublink serve --repository {repository}")
        return
    if output is None or target != "cpu" or threads or named_subsets or overrides:
        raise UsageError("give -o for a bundle, or --repository for a Triton repository and its settings.")
    if (width != 64 and not tagger) or (pooling and not (encoder or retriever)):
        raise UsageError("--width is for a --tagger, and --pooling for an --encoder. Name the model too.")
    if tagger and ensemble:
        raise UsageError("--ensemble takes bundles. Export the --tagger first, then name its bundle there.")
    with needs_extra("export"):
        from sublink_export.conversion.bundling import Recipe
        from sublink_export.conversion.ensembling import Source

        pooling = pooling and one_of("pooling", pooling, ("cls", "mean"))
        shared = tagger, encoder, pooling, width, compact, aliases or (), dev or (), id_map, kb, models
        members = [Source.parse(text) for text in ensemble or ()]
        Recipe(*shared, retriever, reader, generator, members, glossary or ()).write(output)
    note(f"Wrote {output}. Link with it by: sublink link --models {output}")
