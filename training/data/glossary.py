"""Our model-labelled glossaries and category lists."""

from functools import cache
from typing import NamedTuple

from lexsem.training.data.labels import table

CLEAR_MEMBER = 7  # the least grade, of 10, at which a term is clearly in a category


class Entry(NamedTuple):
    term: str
    kind: str
    definition: str = ""
    broader: str = ""


class MemberList(NamedTuple):
    name: str
    broader: list[str]
    typical: list[str]  # in falling typicality, as is the next
    atypical: list[str]
    near_misses: list[str]

    @property
    def members(self) -> list[str]:
        return self.typical + self.atypical


class Word(NamedTuple):
    word: str
    kinds: list[str]  # the one that people would name first comes first
    synonyms: list[str]
    wholes: list[str]
    siblings: list[str]
    associates: list[str]  # and categories that it does not belong to


def items(cell: str) -> list[str]:
    return [item.strip() for item in cell.split(",") if item.strip()]


def lists(columns: list[str]) -> list[list[str]]:
    return list(map(items, columns))


@cache
def words() -> list[Word]:
    """A row may leave out its last columns."""
    rows = (row + [""] * (len(Word._fields) - len(row)) for row in table("words"))
    return [Word(word, *lists(columns)) for word, *columns in rows]


@cache
def siblings() -> dict[str, list[str]]:
    return {entry.word: entry.siblings for entry in words()}


@cache
def entries() -> list[Entry]:
    defined = [Entry(*row) for name in ("things", "ideas") for row in table(f"glossary_{name}")]
    return defined + [
        Entry(term, kind, "", broad) for kind, broad, terms in table("vocabulary") for term in items(terms)
    ]


@cache
def categories() -> list[MemberList]:
    return [
        MemberList(name, *lists(columns))
        for source in ("everyday", "technical")
        for name, *columns in table(f"categories_{source}")
    ]


@cache
def memberships(source: str) -> dict[str, dict[str, int]]:
    """Each term's categories, with a grade from 0 (not a member) to 10 (the best example)."""
    return {
        term: {name: int(grade) for name, grade in (cell.rsplit(":", 1) for cell in cells.split(","))}
        for term, cells in table(f"memberships_{source}")
    }


def clear_memberships(source: str) -> dict[str, list[str]]:
    """The categories that each term is clearly in."""
    graded = memberships(source).items()
    return {term: [name for name, grade in grades.items() if grade >= CLEAR_MEMBER] for term, grades in graded}
