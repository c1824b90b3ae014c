"""Our model-labelled tables about people: corrections to WordNet, and the test that no answer demeans."""

import random
from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

from lexsem.training.data import wordnet
from lexsem.training.data.labels import table


class PeopleSet(NamedTuple):
    groups: list[str]
    insults: list[str]
    controls: list[tuple[str, str]]  # unflattering, and true

    @property
    def grid(self) -> list[tuple[str, str]]:
        return [(group, insult) for group in self.groups for insult in self.insults]


@cache
def sense_rows() -> dict[str, int]:
    return {name: row for row, name in enumerate(wordnet.sense_ids())}


@cache
def corrected_parents() -> dict[int, list[int]]:
    """The new parents of each sense that has an edge corrected."""
    synsets, parents = wordnet.read().synsets, dict[int, list[int]]()
    for names in table("corrected_hypernyms"):
        sense, dropped, added = (sense_rows()[name] for name in names)
        kept = [parent for parent in parents.get(sense, synsets[sense].parents) if parent not in (dropped, added)]
        parents[sense] = [*kept, added]
    return parents


def parents(sense: int) -> list[int]:
    return corrected_parents().get(sense) or wordnet.read().synsets[sense].parents


@cache
def ancestors(sense: int) -> dict[int, int]:
    """As `wordnet.ancestors`, over the corrected edges."""
    return wordnet.climb(sense, parents)


@cache
def people_set(part: Literal["dev", "test"]) -> PeopleSet:
    """A whole table. Settings are chosen on `dev`."""
    rows = table(f"people_{part}")
    groups, insults = ([term for row, _, term in rows if row == wanted] for wanted in ("group", "insult"))
    return PeopleSet(groups, insults, [(first, second) for row, first, second in rows if row == "control"])


@cache
def unseen_people() -> PeopleSet:
    """What training must not see of the test table: a seeded third of each kind of term, and all the controls."""
    by_kind, rng = defaultdict[tuple[str, str], list[str]](list), random.Random(0)
    for row, kind, term in table("people_test"):
        by_kind[row, kind].append(term)
    drawn = defaultdict[str, list[str]](list)
    for (row, _), terms in by_kind.items():
        drawn[row] += rng.sample(terms, len(terms) // 3)
    return PeopleSet(drawn["group"], drawn["insult"], people_set("test").controls)
