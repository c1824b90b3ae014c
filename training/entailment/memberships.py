"""Claims from our graded tables, in which each term has a grade from 0 to 10 as an example of each category."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from lexsem.training.data import glossary
from lexsem.training.data.wordnet import looked_up
from lexsem.training.entailment.claims import KIND, NOT_KIND, Claim, degree_of

CHANCES = {3: 0.3, 4: 0.55, 5: 0.8}  # higher grades are certain
POPULAR = 400


def graded(term: str, name: str, grade: int, degree_weight: float) -> Claim:
    if grade < min(CHANCES):
        return Claim(term, name, NOT_KIND, 1, 1.5, 0.15, 0.05)
    chance = CHANCES.get(grade, 1)
    return Claim(term, name, ("hypernym",) if chance == 1 else KIND, chance, 2, degree_of(grade), degree_weight)


def stated() -> Iterator[Claim]:
    for source, degree_weight in (("things", 5), ("words", 1), ("terms", 0.5)):
        for term, grades in glossary.memberships(source).items():
            yield from (graded(term, name, grade, degree_weight) for name, grade in grades.items())


def omitted() -> Iterator[Claim]:
    """Things are graded against one closed list of categories, so a category that a row lacks is a no."""
    things = glossary.memberships("things")
    names = sorted({name for grades in things.values() for name in grades})
    for term, grades in things.items():
        for name in names:
            if name not in grades:  # WordNet makes a car a container, and a dog a person
                chance, weight = (0.1, 2) if looked_up(term, name) else (0, 0.5)
                yield Claim(term, name, KIND, chance, weight, 0.12, 0.005)


def far_fetched(kinds: dict[str, list[str]], rng: random.Random) -> Iterator[Claim]:
    """A term is not in a popular category that hardly any member of its own categories is in."""
    together = defaultdict[str, Counter[str]](Counter)
    for names in kinds.values():
        for name in names:
            together[name].update(names)
    popular = sorted(together, key=lambda name: -together[name][name])[:POPULAR]
    odds = list(accumulate(together[name][name] ** 0.7 for name in popular))
    unfamiliar = glossary.memberships("terms")  # to the encoder, which knows our other lists by heart

    @cache
    def overlaps(own: str, name: str) -> bool:
        return together[own][name] > 0.06 * together[own][own] or looked_up(own, name)

    for term, names in kinds.items():
        for name in dict.fromkeys(rng.choices(popular, cum_weights=odds, k=50 if term in unfamiliar else 10)):
            if name not in names and not any(overlaps(own, name) for own in names[:4]):
                yield Claim(term, name, KIND, 0.01, 0.6, 0.08, 0.005)
