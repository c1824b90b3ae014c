"""The project's own model-labelled tables. The larger ones are gzipped."""

import gzip
from pathlib import Path

from lexsem.training.data.sources import split

FOLDER = Path(__file__).parents[1] / "labels"


def table(name: str) -> list[list[str]]:
    plain, zipped = FOLDER / f"{name}.tsv", FOLDER / f"{name}.tsv.gz"
    content = gzip.decompress(zipped.read_bytes()) if zipped.exists() else plain.read_bytes()
    return [row for row in split(content.decode()) if not row[0].startswith("#")]
