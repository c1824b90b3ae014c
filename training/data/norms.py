"""Attribute norms: what people, or models, say that things are like."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from string import digits
from typing import NamedTuple
from xml.etree import ElementTree

from lexsem.training.data.sources import files, path, rows, spaced


class Concept(NamedTuple):
    """`hint` tells homonyms apart, as "animal" does for "bat". Attributes keep the data set's own names."""

    word: str
    hint: str | None
    category: str
    attributes: frozenset[str]

    @property
    def name(self) -> str:
        return f"{self.word} ({self.hint})" if self.hint else self.word


def word_and_hint(name: str) -> tuple[str, str | None]:
    word, _, hint = spaced(name).partition(" (")
    return word, hint.removesuffix(")") or None


def visa_entries() -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """Each concept's name, category and (attribute, group) pairs."""
    for file in files():
        if file.name.startswith("visa/"):
            root = ElementTree.parse(path(file.name)).getroot()
            for concept in root.iter("concept"):
                groups = [group for group in concept if group.tag != "concept"]  # earmuffs is nested inside belt
                tagged = [(name, group.tag) for group in groups for name in " ".join(group.itertext()).split()]
                yield concept.attrib["name"], root.attrib["category"], tagged


def visa() -> list[Concept]:
    return [
        Concept(*word_and_hint(name), category, frozenset(attribute for attribute, _ in tagged))
        for name, category, tagged in visa_entries()
    ]


def visa_groups() -> dict[str, str]:
    """Each attribute's group; for the few that are filed under several, the most frequent."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for _, _, tagged in visa_entries():
        for attribute, group in tagged:
            groups[attribute][group] += 1
    return {attribute: counts.most_common(1)[0][0] for attribute, counts in groups.items()}


def concepts(pairs: Iterable[list[str]]) -> list[Concept]:
    attributes = defaultdict(set)
    for name, attribute, *_ in pairs:
        attributes[name].add(attribute)
    return [
        Concept(*word_and_hint(name.rstrip(digits)), "", frozenset(attributes[name])) for name in sorted(attributes)
    ]


def mcrae() -> list[Concept]:
    return concepts(rows("mcrae/CONCS_FEATS_concstats_brm.txt")[1:])


def mcrae_x_things() -> list[Concept]:
    """A missing attribute is a negative. Homonyms are only numbered, so they are concepts with one word and no hint."""
    return concepts(json.loads(path("mcrae_x_things/mcrae-x-things.json").read_bytes()))


def gajbhiye() -> list[tuple[str, str]]:
    """Distinct (concept, property) pairs. A missing pair means nothing."""
    pairs = rows("gajbhiye/new_data_processed_chatgpt_100k_file.tsv")
    return list(dict.fromkeys((spaced(word), spaced(attribute)) for word, attribute in pairs))


def brysbaert() -> dict[str, float]:
    """Concreteness, from 1 to 5."""
    ratings = rows("brysbaert/Concreteness_ratings_Brysbaert_et_al_BRM.txt")[1:]
    return {word: float(mean) for word, _, mean, *_ in ratings}
