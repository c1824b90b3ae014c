"""The model-labelled tables behind the attributes: which there are, and what holds of whole classes."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.training.data import wordnet
from lexsem.training.data.glossary import lists
from lexsem.training.data.labels import table
from lexsem.training.data.norms import Concept
from lexsem.training.data.people import ancestors
from lexsem.training.data.wordnet import sense_ids

NAMED_BY = ("visa", "mcrae_x_things", "gajbhiye")
LIST_COLUMNS = 4 + len(NAMED_BY)  # of the inventory, after the name and the type. A row may leave out the last ones
LEXICOGRAPHER_FILES = {
    "adj": "all pert",
    "adv": "all",
    "noun": "Tops act animal artifact attribute body cognition communication event feeling food group location motive "
    "object person phenomenon plant possession process quantity relation shape state substance time",
    "verb": "body change cognition communication competition consumption contact creation emotion motion perception "
    "possession social stative weather",
}
FILE_NAMES = [*(f"{pos}.{name}" for pos, names in LEXICOGRAPHER_FILES.items() for name in names.split()), "adj.ppl"]
ALWAYS = 0.97  # the probability of an attribute that is stated without reservation
PROBABILITY_OF_MARK = {"": ALWAYS, "~": 0.65, "-": 0.0, "?": torch.nan}  # by the mark on an attribute of a class


class Attribute(NamedTuple):
    name: str
    type: str
    minor: bool
    opposites: list[str]
    duplicates: list[str]
    domains: list[str]  # where the norms are trusted about it; empty for everywhere
    source_names: dict[str, list[str]]  # in each source that has it


class TaxonomyClass(NamedTuple):
    category: str
    labels: dict[str, float]


class Phrase(NamedTuple):
    head: str
    kind: str
    labels: dict[str, float]


@cache
def inventory() -> list[Attribute]:
    attributes = []
    for name, kind, *cells in table("attribute_inventory"):
        padded = (cells + [""] * LIST_COLUMNS)[:LIST_COLUMNS]
        items = [cell.split("|") if cell else [] for cell in padded]
        minor, opposites, duplicates, domains, *source_names = items
        sources = {source: names for source, names in zip(NAMED_BY, source_names, strict=True) if names}
        attributes.append(
            Attribute(
                name=name,
                type=kind,
                minor=bool(minor),
                opposites=opposites,
                duplicates=duplicates,
                domains=domains,
                source_names=sources,
            )
        )
    return attributes


@cache
def columns(source: str | None = None) -> dict[str, int]:
    """Each attribute's place in the inventory, under our name for it or under a source's."""
    return {
        name: column
        for column, attribute in enumerate(inventory())
        for name in (attribute.source_names.get(source, []) if source else [attribute.name])
    }


def indicators(concepts: Sequence[Concept], column: dict[str, int], width: int) -> Tensor:
    labels = torch.zeros(len(concepts), width)
    for row, concept in enumerate(concepts):
        labels[row, [column[name] for name in concept.attributes if name in column]] = 1
    return labels


def probabilities(attributes: str) -> dict[str, float]:
    return {name: PROBABILITY_OF_MARK[mark] for mark, name in re.findall(r"([-~?]?)(\w+)", attributes)}


@cache
def phrases() -> dict[str, Phrase]:
    found = {}
    for row in table("attribute_phrases"):
        modifiers, heads = lists(row[:2])
        kind, attributes, *_ = [*row[2:], "", ""]  # either may be left out
        for modifier, head in product(modifiers or [""], heads):
            found[f"{modifier} {head}".strip()] = Phrase(head, kind or head, probabilities(attributes))
    return found


@cache
def classes() -> dict[str, TaxonomyClass]:
    merged: dict[str, TaxonomyClass] = {}
    for names, category, attributes in table("attribute_classes"):
        for name in names.split():
            earlier = merged.get(name, TaxonomyClass("", {}))
            merged[name] = TaxonomyClass(category or earlier.category, earlier.labels | probabilities(attributes))
    return merged


@cache
def categories() -> list[str]:
    return sorted({entry.category for entry in classes().values()} - {""})


def lineage(sense: int) -> list[str]:
    """The names of the classes that a sense may be in, nearest first."""
    synset, ids = wordnet.read().synsets[sense], sense_ids()
    topics = [f"topic:{ids[topic]}" for topic in synset.links.get(wordnet.TOPIC, [])]
    return [ids[sense], *topics, *(ids[above] for above in ancestors(sense)), FILE_NAMES[synset.lexicographer_file]]


def inherited(senses: list[int], without: set[str]) -> tuple[Tensor, Tensor]:
    """Each sense's category, and its chance of each attribute or NaN. The nearest class decides: exceptions survive."""
    usable = {name: entry for name, entry in classes().items() if name not in without}
    lineages = [tuple(name for name in lineage(sense) if name in usable) for sense in senses]
    rows = {names: row for row, names in enumerate(dict.fromkeys(lineages))}
    category, class_labels = [], torch.full((len(rows), len(inventory())), torch.nan)
    for names, row in rows.items():
        nearest = {name: label for above in reversed(names) for name, label in usable[above].labels.items()}
        class_labels[row, [columns()[name] for name in nearest]] = torch.tensor(list(nearest.values()))
        category.append(categories().index(next(usable[name].category for name in names if usable[name].category)))
    order = [rows[names] for names in lineages]
    return torch.tensor(category)[order], class_labels[order]
