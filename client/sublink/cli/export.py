"""`sublink export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sublink.cli.extras import needs_extra
from sublink.options import one_of
from sublink.progress import note


def export(
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The bundle to write.")],
    tagger: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A token-classification checkpoint.")
    ] = None,
    encoder: Annotated[str | None, Option(metavar="NAME|DIR", help="A name encoder's checkpoint.")] = None,
    pooling: Annotated[
        str | None, Option(metavar="cls|mean", help="[default: as the encoder records]")
    ] = None,
    width: Annotated[int, Option(min=16, max=512, metavar="N", help="Tokens in a row of the tagger.")] = 64,
    compact: Annotated[bool, Option("--compact", help="Store the weights as int8.")] = False,
    aliases: Annotated[
        list[Path] | None, Option(metavar="CORPUS", help="Learn aliases from this. Repeatable.")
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
) -> None:
    """Turn checkpoints into a bundle of ONNX graphs, checked against PyTorch."""
    with needs_extra("export"):
        from sublink_export.conversion.bundling import Recipe

        pooling = pooling and one_of("pooling", pooling, ("cls", "mean"))
        Recipe(tagger, encoder, pooling, width, compact, aliases or (), dev or (), id_map, kb, models).write(
            output
        )
    note(f"Wrote {output}. Link with it by: sublink link --models {output}")
