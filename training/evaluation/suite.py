"""`lexsem evaluate`: each part's measures."""

from collections.abc import Callable, Iterable

from lexsem.models.engine import LexSem
from lexsem.training.evaluation import (
    attributes,
    classification,
    compounds,
    entailment,
    people,
    senses,
    spelling,
    terms,
)
from lexsem.training.recipe import Score

MEASURES: dict[str, Callable[[LexSem], Iterable[Score]]] = {
    "encoder": lambda engine: [*terms.scores(engine), *senses.scores(engine), *spelling.scores(engine)],
    "classifier": classification.scores,
    "roles": people.scores,
    "attributes": attributes.scores,
    "entailment": entailment.scores,
    "hypernyms": entailment.hypernym_scores,
    "paraphrase": compounds.scores,
}


def evaluate(engine: LexSem) -> dict[str, list[Score]]:
    return {part: list(MEASURES[part](engine)) for part in engine.bundle.records if part in MEASURES}
