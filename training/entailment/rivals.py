"""Labelled pairs from rows of categories that hardly share a member: what is furniture is not electronics."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data import glossary
from lexsem.training.data.labels import table
from lexsem.training.data.wordnet import looked_up
from lexsem.training.entailment.labelled_pairs import ENTAILING, Hypernyms, LabelledPair, negative, positive
from lexsem.training.entailment.pair_sources import QUALITIES

MEMBERS = 200  # at most, of each category
RIVALS = 4  # drawn for each member
STATED_REPEATS = 8  # of the members that the table itself lists, which are few
TOPIC_DRAWS, TOPIC_RIVALS = 4, 3  # of a category, for each member of a topic, and of other topics for each of those
LISTED_TERMS = 20  # of each sort, for each topic
QUALIFIED_SHARE = 0.3  # of a topic's members, which are given one more word


def names_and_members(cell: str) -> list[list[str]]:
    return glossary.lists([*cell.split(":"), ""][:2])


def from_table(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    members = defaultdict(list)
    for term, names in hypernyms.items():
        for name in names[:3]:
            members[name].append(term)
    for row in table("rival_categories"):
        cells = list(map(names_and_members, row))
        for names, stated in cells:
            known = members[names[0]]
            rivals = [others for others, _ in cells if others is not names]
            for term in stated * STATED_REPEATS + rng.sample(known, min(MEMBERS, len(known))):
                yield (
                    positive(term, rng.choice(names)) if term in stated else positive(term, names[0], probability=0.98)
                )
                for others in rivals if term in stated else rng.sample(rivals, min(RIVALS, len(rivals))):
                    if not any(name in hypernyms.get(term, ()) or looked_up(term, name) for name in others):
                        yield negative(term, rng.choice(others))


def from_topics(rng: random.Random) -> Iterator[LabelledPair]:
    """Categories that differ in one word: a `golf bag` is `golf equipment`, and is no `hockey equipment`."""
    for heads, things, *cells in table("topics"):
        topics = list(map(names_and_members, cells))
        for names, stated in topics:
            rivals = [name for others, _ in topics if others is not names for name in others]
            members = [(term, rng.choice(names[:2])) for term in stated]
            for name, thing in product(names, glossary.items(things)):
                quality = f"{rng.choice(QUALITIES)} " * (rng.random() < QUALIFIED_SHARE)
                members.append((f"{quality}{name} {thing}", name))
                yield negative(members[-1][0], f"{rng.choice(rivals)} {thing}", weight=0.5)
            for term, name in members:
                for head in rng.choices(glossary.items(heads), k=TOPIC_DRAWS):
                    yield positive(term, f"{rng.choice([name, names[0]])} {head}")
                    yield from (negative(term, f"{rival} {head}") for rival in rng.sample(rivals, TOPIC_RIVALS))


def outside_topics(lexicon: Lexicon, rng: random.Random) -> Iterator[LabelledPair]:
    """Listed terms against the same categories: a `golf club` is no `hockey equipment`, and nor is just any thing."""
    things, beginning_with = list(glossary.memberships("things")), defaultdict(list)
    for form in lexicon.forms:
        beginning_with[form.rpartition(" ")[0]].append(form)
    for heads, _, *cells in table("topics"):
        topics = [names for names, _ in map(names_and_members, cells)]
        for names in topics:
            rivals = [name for others in topics if others is not names for name in others]
            own = [form for name in names for form in beginning_with[name.lower()]]
            for term in rng.sample(own, min(len(own), LISTED_TERMS)) * TOPIC_DRAWS:
                yield negative(term, f"{rng.choice(rivals)} {rng.choice(glossary.items(heads))}")
            for term in rng.choices(things, k=LISTED_TERMS):
                category = f"{rng.choice(names)} {rng.choice(glossary.items(heads))}"
                yield LabelledPair(term, category, ENTAILING, probability=0.03)
