"""Properties in plain words, against what people said. Nothing trains on either set."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score

from lexsem.models.engine import LexSem
from lexsem.training.data import norms, sources
from lexsem.training.recipe import Score

LEAST_PEOPLE = 10
PEOPLE_COLUMN = 6  # of McRae's table: how many listed the feature
CODES = re.compile(r"^(?:in)?beh - |^eg - ")  # McRae's marks for a behaviour and an example
GAPS = np.arange(0, 0.8, 0.05)


def asked(engine: LexSem, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
    """The score of each (word, property), which is 0 for an unknown word."""
    words, properties = ({text: at for at, text in enumerate(dict.fromkeys(side))} for side in zip(*pairs, strict=True))
    grid = np.nan_to_num(engine.attribute_matrix(list(words), candidates=list(properties), pos="noun").values)
    return grid[[words[word] for word, _ in pairs], [properties[text] for _, text in pairs]]


def mcrae(engine: LexSem) -> Iterator[Score]:
    """Each feature is also asked of another concept in the same category of VisA's, for which nobody listed it."""
    rng, members = random.Random(0), defaultdict(list)
    listed = {concept.name: concept.attributes for concept in norms.mcrae()}
    category = {concept.name: concept.category for concept in norms.visa() if concept.name in listed}
    for name, kind in category.items():
        members[kind].append(name)
    own, others = [], []
    for row in sources.rows("mcrae/CONCS_FEATS_concstats_brm.txt")[1:]:
        concept, feature, *_ = row
        if int(row[PEOPLE_COLUMN]) >= LEAST_PEOPLE:
            name, text = sources.spaced(concept), CODES.sub("", sources.spaced(feature))
            own.append((name, text))
            if lacking := [other for other in members[category.get(name, "")] if feature not in listed[other]]:
                others.append((rng.choice(lacking), text))
    scores, subject = asked(engine, own + others), f"McRae's features that {LEAST_PEOPLE} people listed, as free text"
    yield Score(f"{subject}, share over 0.5", float(np.mean(scores[: len(own)] > 0.5)))
    yield Score(f"{subject}, share under 0.5 for a neighbour that lacks them", float(np.mean(scores[len(own) :] < 0.5)))


def discriminative(engine: LexSem) -> Score:
    """Yes, if the first word's score passes a floor and leads the second's by a gap. Both are chosen on validation."""
    parts = [sources.rows(f"discriminatt/{part}.txt", ",") for part in ("validation", "test")]
    rows = parts[0] + parts[1]
    first, second = asked(engine, [(row[side], row[2]) for side in (0, 1) for row in rows]).reshape(2, -1)
    gold, is_test = np.array([row[3] == "1" for row in rows]), np.arange(len(rows)) >= len(parts[0])

    def macro_f1(rule: tuple[float, float], chosen: NDArray[np.bool_]) -> float:
        floor, gap = rule
        answers = (first > floor) & (first - second > gap)
        return float(f1_score(gold[chosen], answers[chosen], average="macro"))

    best = max(product(GAPS, GAPS), key=lambda rule: macro_f1(rule, ~is_test))
    return Score("Discriminative attributes, macro-F1", macro_f1(best, is_test), "the task's best system", 0.75)


def scores(engine: LexSem) -> Iterator[Score]:
    if engine.networks.attributes.properties:
        yield from mcrae(engine)
        yield discriminative(engine)
