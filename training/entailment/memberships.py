"""Labelled pairs from our graded tables, where a term has a grade from 0 to 10 as an example of each category."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from lexsem.training.data import glossary
from lexsem.training.data.wordnet import looked_up
from lexsem.training.entailment.labelled_pairs import (
    ENTAILING,
    NOT_ENTAILING,
    Hypernyms,
    LabelledPair,
    degree_of,
    positive,
)

PROBABILITY_OF_GRADE = {3: 0.3, 4: 0.55, 5: 0.8}  # lower grades are a no, and higher ones are certain
DEGREE_WEIGHTS = {"things": 5, "words": 1, "terms": 0.5}  # for each table
POPULAR_CATEGORIES = 400


def graded(term: str, category: str, *, grade: int, degree_weight: float) -> LabelledPair:
    if grade < min(PROBABILITY_OF_GRADE):
        return LabelledPair(term, category, NOT_ENTAILING, weight=1.5, degree=0.15, degree_weight=0.05)
    probability = PROBABILITY_OF_GRADE.get(grade, 1)
    degree = degree_of(grade)
    return positive(term, category, probability=probability, weight=2, degree=degree, degree_weight=degree_weight)


def stated() -> Iterator[LabelledPair]:
    for table, degree_weight in DEGREE_WEIGHTS.items():
        for term, grades in glossary.memberships(table).items():
            for category, grade in grades.items():
                yield graded(term, category, grade=grade, degree_weight=degree_weight)


def omitted() -> Iterator[LabelledPair]:
    """Things are graded against one closed list of categories, so a category that a row lacks is a no."""
    things = glossary.memberships("things")
    categories = sorted({category for grades in things.values() for category in grades})
    for term, grades in things.items():
        for category in categories:
            if category in grades:
                continue
            # WordNet makes a car a container, and a dog a person.
            probability, weight = (0.1, 2) if looked_up(term, category) else (0, 0.5)
            yield LabelledPair(
                term, category, ENTAILING, probability=probability, weight=weight, degree=0.12, degree_weight=0.005
            )


def distant_categories(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    """A term is not in a category that hardly any member of its own categories is in.

    These are drawn from the popular ones, from the siblings of its own, and from those with the same last word.
    """
    shared_members = defaultdict[str, Counter[str]](Counter)
    for names in hypernyms.values():
        for name in names:
            shared_members[name].update(names)
    size = {name: shared[name] for name, shared in shared_members.items()}
    popular = sorted(size, key=lambda name: -size[name])[:POPULAR_CATEGORIES]
    cumulative_weights = list(accumulate(size[name] ** 0.7 for name in popular))
    by_head = defaultdict[str, list[str]](list)
    for name in size:
        by_head[name.rpartition(" ")[2]] += [name] * (" " in name)
    new_to_encoder = glossary.memberships("terms")  # it has memorised our other lists

    @cache
    def overlaps(own: str, other: str) -> bool:
        return shared_members[own][other] > 0.06 * size[own] or looked_up(own, other)

    for term, names in hypernyms.items():
        drawn = rng.choices(popular, cum_weights=cumulative_weights, k=50 if term in new_to_encoder else 10)
        near = [name for own in names[:3] for name in glossary.siblings().get(own, [])]
        near += [rng.choice(others) for own in names[:3] if (others := by_head[own.rpartition(" ")[2]]) and " " in own]
        for name, probability in (dict.fromkeys(near, 0.06) | dict.fromkeys(drawn, 0.01)).items():
            if name not in names and not any(overlaps(own, name) for own in names[:4]):
                yield LabelledPair(
                    term, name, ENTAILING, probability=probability, weight=0.6, degree=0.08, degree_weight=0.005
                )
