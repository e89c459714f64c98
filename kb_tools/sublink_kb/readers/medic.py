"""CTD's MEDIC disease vocabulary, as TSV or CSV."""

from collections.abc import Iterator, Sequence

import msgspec

from sublink_kb.concept import Concept
from sublink_kb.files import Source
from sublink_kb.readers import table
from sublink_kb.readers.inputs import InputFile
from sublink_kb.readers.names import distinct
from sublink_kb.readers.options import Columns, ReadOptions
from sublink_kb.tables import looks_like_table
from sublink_kb.workbooks import is_workbook

_COLUMNS = Columns(id="DiseaseID", name="DiseaseName", alt_ids=("AltDiseaseIDs",))


def detects(source: Source, options: ReadOptions) -> bool:
    return not is_workbook(source) and looks_like_table(
        source, [["DiseaseID"], ["DiseaseName"], ["AltDiseaseIDs"]]
    )


def read(files: Sequence[InputFile], options: ReadOptions) -> Iterator[Concept]:
    for concept in table.read(files, ReadOptions(columns=_COLUMNS, separator="|")):
        names = distinct(name.removesuffix(", INCLUDED") for name in concept.names)  # a remark of OMIM's
        yield msgspec.structs.replace(
            concept,
            synonyms=names[1:],
            types=("Disease",),
            sources=(concept.id.partition(":")[0],),
            alt_ids=tuple(alternative.removeprefix("DO:") for alternative in concept.alt_ids),
        )
