"""Labelled pairs from rows of categories that hardly share a member: what is furniture is not electronics."""

import random
from collections import defaultdict
from collections.abc import Iterator

from lexsem.training.data import glossary
from lexsem.training.data.labels import table
from lexsem.training.data.wordnet import looked_up
from lexsem.training.entailment.labelled_pairs import Hypernyms, LabelledPair, negative, positive

MEMBERS = 200  # at most, of each category
RIVALS = 4  # drawn for each member
STATED_REPEATS = 12  # of the members that the table itself lists, which are few


def from_table(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    members = defaultdict(list)
    for term, names in hypernyms.items():
        for name in names[:3]:
            members[name].append(term)
    for row in table("rival_categories"):
        cells = [glossary.lists([*cell.split(":"), ""][:2]) for cell in row]
        for names, stated in cells:
            known = members[names[0]]
            rivals = [others for others, _ in cells if others is not names]
            for term in stated * STATED_REPEATS + rng.sample(known, min(MEMBERS, len(known))):
                yield positive(term, names[0], probability=0.98)
                for others in rivals if term in stated else rng.sample(rivals, min(RIVALS, len(rivals))):
                    if not any(name in hypernyms.get(term, ()) or looked_up(term, name) for name in others):
                        yield negative(term, rng.choice(others))
