"""Labels as people write them: paths, joined names, negations and a catch-all."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lexsem.models.api.tasks import Category, LabelText
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.overlap import stems_of
from lexsem.models.terms.text import key

LEVEL = re.compile(r"\s*(?:-?>(?!\s*[=$\d])|[\u00bb\u203a])\s*")  # but `Age > 65` is one level
JOINER = re.compile(r"\s*(?:[,;/|+&]|\band\b|\bor\b)\s*", re.IGNORECASE)
CATCH_ALL = re.compile(
    r"(?:all )?others?(?: (?:items|products|things|goods|stuff))?|misc(?:ellaneous|\.)?|(?:every|any|some)thing else|"
    r"none(?: of (?:these|the above))?|not (?:applicable|specified|sure|listed|known|relevant)|neither|"
    r"unknown|uncategori[sz]ed|unclassified|unsorted|n/a|general|various"
)
NEGATION = re.compile(r"(?:non ?|not (?:an? )?)(?P<denied>\w{3,})(?: (?P<rest>.+))?")
SHORT_LEVEL = 2  # words
MOST_PARTS, MOST_LEVELS = 6, 8  # that are read, so that no label takes long


class Label(NamedTuple):
    name: str  # as the caller wrote it
    leaf: str  # the last level of its path
    above: list[str]  # the other levels, nearest first
    parts: list[str]  # of a joined leaf
    description: str
    examples: list[str]
    is_catch_all: bool = False

    @property
    def negation(self) -> re.Match[str] | None:
        """A label that is described, or has examples, is known by those."""
        return None if self.is_catch_all or self.description or self.examples else NEGATION.fullmatch(key(self.leaf))

    @classmethod
    def plain(cls, name: str) -> "Label":
        return cls(name, name, [], [], "", [])


def needs_parent(leaf: str, parent: str) -> bool:
    """A short last level is often clear only with the one above it: `Cats > Toys`, `Men > Shoes`."""
    own, above = stems_of(leaf), stems_of(parent)
    return max(len(own), len(above)) <= SHORT_LEVEL and set(own).isdisjoint(above) and not JOINER.search(parent)


def read_label(reader: ItemReader, label: LabelText) -> Label:
    """The catch-all within a path, `Pets > Other`, is read as the level above it."""
    category = Category.of(label)
    levels = [level for level in LEVEL.split(reader.text(category.name).strip()) if level] or [category.name]
    while levels[1:] and is_catch_all(levels[-1]):
        levels.pop()
    leaf, *above = levels[::-1][:MOST_LEVELS]
    parts = [] if reader.space.find(key(leaf))[0] else [part for part in JOINER.split(leaf) if part][:MOST_PARTS]
    if above and not parts[1:] and not NEGATION.fullmatch(key(leaf)) and needs_parent(leaf, above[0]):
        leaf = f"{above[0]} {leaf}"
    description = (category.description or "").strip()
    examples = [reader.text(example) for example in category.examples if example.strip()]
    return Label(
        name=category.name,
        leaf=leaf,
        above=above,
        parts=parts if parts[1:] else [],
        description=description and reader.text(description),
        examples=examples,
        is_catch_all=is_catch_all(leaf),
    )


def is_catch_all(name: str) -> bool:
    return bool(CATCH_ALL.fullmatch(key(name))) or all(CATCH_ALL.fullmatch(key(part)) for part in JOINER.split(name))


def have_narrower(labels: Sequence[Label]) -> list[bool]:
    """For each label, whether another's path goes on from it."""
    paths = [tuple(map(key, LEVEL.split(label.name.strip()))) for label in labels]
    prefixes = {path[:length] for path in paths for length in range(1, min(len(path), MOST_LEVELS))}
    return [path in prefixes for path in paths]
