"""What holds between attributes and words: other wordings, implications, and what a modifier states or denies."""

import re
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter

from lexsem.models.attributes.wording import column_by_key, property_key, read_property
from lexsem.models.terms.overlap import stem
from lexsem.training.attributes.inventory import columns, inventory
from lexsem.training.data.glossary import items
from lexsem.training.data.labels import table

DESCRIBED_PART = re.compile(  # whatever has a long neck has a neck
    r"has_(?:\d+|an?|many|long|short|large|big|small|sharp|soft|hard|thick|thin|flat|round|curved|curly|bushy|pointed|"
    r"metal|wooden|plastic|rubber|white|black|red|green|yellow|brown|powerful|webbed|tiled|thatched|tinted)_(\w+)"
)
STATED_BY = re.compile(r"(?:is|made_of|tastes)_([a-z]+)")
STATED_TYPES = ("colour", "material", "shape", "size", "texture", "taste")
DENIED_BY = re.compile(r"(?:is|has|contains|made_of|made_from|tastes)_(?:an?_)?([a-z]+)")


@cache
def wordings() -> dict[str, str]:
    return {text: name for name, texts in table("attribute_wordings") for text in items(texts)}


@cache
def columns_by_key() -> dict[str, int]:
    """As a served model finds them."""
    keys = {property_key(text): columns()[name] for text, name in wordings().items()}
    return keys | {property_key(name): column for name, column in reversed(columns().items())}


@cache
def column_of(feature: str) -> tuple[int | None, bool]:
    """A feature's attribute, if the inventory has it, and whether the feature denies that attribute."""
    if (column := columns().get(feature.replace(" ", "_"))) is not None:
        return column, False
    _, wording, is_denied = read_property(feature)
    return column_by_key(columns_by_key(), wording), is_denied


@cache
def implied() -> dict[str, list[str]]:
    """All that each attribute implies, directly or through others."""
    direct = defaultdict(set)
    for broad, narrower in table("attribute_implications"):
        for name in narrower.split():
            direct[name].add(broad)
    for name in columns():
        if part := DESCRIBED_PART.fullmatch(name):
            column = columns_by_key().get(property_key(f"has {part[1]}"))
            if column is not None and inventory()[column].name != name:
                direct[name].add(inventory()[column].name)
    closed: dict[str, set[str]] = {}
    for name in TopologicalSorter(direct).static_order():
        closed[name] = direct[name].union(*map(closed.__getitem__, direct[name]))
    return {name: sorted(closed[name]) for name in columns() if closed.get(name)}


def modifier_rules() -> dict[str, dict[str, list[str]]]:
    """The config's `stated`, `cancelled` and `denied`: from the attributes' own names, and then from our table."""
    rules: dict[str, dict[str, list[str]]] = {kind: defaultdict(list) for kind in ("stated", "cancelled", "denied")}
    for attribute in inventory():
        if attribute.type in STATED_TYPES and (found := STATED_BY.fullmatch(attribute.name)):
            rules["stated"][found[1]].append(attribute.name)
        if found := DENIED_BY.fullmatch(attribute.name):
            rules["denied"][stem(found[1])].append(attribute.name)
    for kind, words, names in table("attribute_modifiers"):
        for word in words.split():
            rules[kind][stem(word) if kind == "denied" else word] = names.split()
    return {kind: {word: names for word, names in by_word.items() if names != ["-"]} for kind, by_word in rules.items()}
