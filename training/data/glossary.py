"""Our model-labelled glossaries and category lists."""

from functools import cache
from typing import NamedTuple

from lexsem.training.data.labels import table


class Entry(NamedTuple):
    term: str
    kind: str
    definition: str


class Category(NamedTuple):
    name: str
    broader: list[str]
    typical: list[str]  # in falling typicality, as is the next
    atypical: list[str]
    near_misses: list[str]

    @property
    def members(self) -> list[str]:
        return self.typical + self.atypical


@cache
def entries() -> list[Entry]:
    return [Entry(*row) for name in ("things", "ideas") for row in table(f"glossary_{name}")]


@cache
def categories() -> list[Category]:
    return [
        Category(name, *([item.strip() for item in column.split(",") if item.strip()] for column in columns))
        for source in ("everyday", "technical")
        for name, *columns in table(f"categories_{source}")
    ]
