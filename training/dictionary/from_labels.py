"""The entries that our own label files give."""

from collections.abc import Iterator

from lexsem.training.data import glossary
from lexsem.training.data.labels import table
from lexsem.training.dictionary.entries import Entry, kind_of


def written() -> Iterator[Entry]:
    """Those that were written for the dictionary, among them new senses of listed words."""
    for pos, kind, opening, *cells in table("dictionary_entries"):
        for cell in cells:
            names, _, rest = cell.partition(": ")
            definition = f"{opening} {rest}".strip()
            yield Entry(tuple(names.split("=")), definition, "labels", pos, (kind,) if kind else ())


def defined() -> Iterator[Entry]:
    """The glossaries' terms that have definitions."""
    for entry in glossary.entries():
        if entry.definition:
            yield Entry((entry.term,), entry.definition, "labels", kinds=(entry.kind,))


def undefined() -> Iterator[Entry]:
    """Those that have only kinds."""
    for entry in glossary.entries():
        if not entry.definition:
            yield Entry((entry.term,), kind_of(entry.kind), "labels", kinds=(entry.kind, entry.broader))
