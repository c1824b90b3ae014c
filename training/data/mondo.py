"""Mondo's diseases, from the extract that `lexsem data extract mondo` makes."""

from functools import cache
from typing import NamedTuple

from lexsem.training.data.sources import rows

EXTRACT = "extracts/mondo.tsv.gz"


class Disease(NamedTuple):
    name: str
    synonyms: list[str]
    parents: list[str]  # by name
    definition: str


@cache
def diseases() -> list[Disease]:
    table = rows(EXTRACT)[1:]
    names = {code: name for code, name, *_ in table}
    return [
        Disease(name, synonyms.split("|"), [names[code] for code in parents.split("|") if code in names], definition)
        for _, name, synonyms, parents, definition in table
    ]
