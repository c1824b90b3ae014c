"""Sorting jobs whose labels are a few broad kinds, such as `food` and `tools`, and whose texts are bare terms."""

import random
from collections import defaultdict
from typing import NamedTuple

from lexsem.models.api.tasks import Category
from lexsem.models.paraphrase.english import plural
from lexsem.training.data import glossary
from lexsem.training.data.exclusions import held_out
from lexsem.training.retrieval.trials import TEXTS, Trial, log_uniform

MOST_LABELS, FEWEST_MEMBERS = 24, 20
MEMBER_GRADE, BORDERLINE_GRADE = 5, 3
OVERLAP = 0.06  # the share of one category in another, above which a member of the first may well be in the second
WITHIN = 0.8  # the same, above which the first is the narrower
RANDOM_TEXTS = TEXTS // 6  # texts that are drawn without regard to the labels
PLURAL_SHARE = 0.4


class GradedMembers(NamedTuple):
    members: dict[str, set[str]]  # by category, as is the next
    doubtful: dict[str, set[str]]


def graded_members() -> GradedMembers:
    """Things are graded against every category. Terms are not, so they are doubtful wherever their kind may belong."""
    members, doubtful = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for term, grades in glossary.memberships("things").items():
        for name, grade in grades.items():
            if grade >= BORDERLINE_GRADE and held_out().allows_term(term):
                (members if grade >= MEMBER_GRADE else doubtful)[name].add(term)
    things = {name: own.copy() for name, own in members.items() if len(own) >= FEWEST_MEMBERS}
    overlapping = {
        name: {other for other in things if len(own & things[other]) > OVERLAP * len(own)}
        for name, own in things.items()
    }
    for term, grades in glossary.memberships("terms").items():
        stated = {name for name, grade in grades.items() if grade >= MEMBER_GRADE and name in things}
        if stated and held_out().allows_term(term):
            for name in set[str]().union(*map(overlapping.__getitem__, stated)):
                (members if name in stated else doubtful)[name].add(term)
    return GradedMembers({name: members[name] for name in things}, doubtful)


def draw_kind_trial(graded: GradedMembers, rng: random.Random) -> Trial:
    members, count = graded.members, log_uniform(1, MOST_LABELS, rng)
    weights = [len(own) ** 0.5 for own in members.values()]
    names = list(dict.fromkeys(rng.choices(list(members), weights, k=count)))
    sources = rng.choices(names, k=TEXTS - RANDOM_TEXTS) + rng.choices(list(members), k=RANDOM_TEXTS)
    drawn = dict.fromkeys(rng.choice(sorted(members[name])) for name in sources)
    texts = [text for text in drawn if not any(text in graded.doubtful[name] for name in names)]
    narrower = {
        name: [own for own in names if own != name and len(members[own] & members[name]) > WITHIN * len(members[own])]
        for name in names
    }
    right = []
    for text in texts:
        fitting = [name for name in names if text in members[name]]
        narrowest = [name for name in fitting if not any(own in fitting for own in narrower[name])]
        right.append([names.index(name) for name in narrowest or fitting])
    written = [plural(name).title() for name in names] if rng.random() < PLURAL_SHARE else names
    return Trial([Category(name=name) for name in written], texts, right)
