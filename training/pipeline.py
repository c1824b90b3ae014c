"""`lexsem train`: train some parts, take the rest from a bundle, and write a whole bundle."""

from collections.abc import Callable
from pathlib import Path

import torch

from lexsem.models.bundle import Bundle, Record, check_target
from lexsem.models.engine import LexSem
from lexsem.training import encoder, entailment, hypernyms, lexicon, paraphrase, word2attr
from lexsem.training.card import card
from lexsem.training.evaluation.suite import evaluate
from lexsem.training.recipe import Preset, Run, Trained

Recipe = Callable[[Run], Trained]
RECIPES: dict[str, Recipe] = {
    "lexicon": lexicon.train,
    "encoder": encoder.train,
    "attributes": word2attr.train_attributes,
    "entailment": entailment.train,
    "hypernyms": hypernyms.train,
    "paraphrase": paraphrase.train,
}


def train_part(run: Run, name: str, recipe: Recipe) -> None:
    torch.manual_seed(run.seed)
    trained = recipe(run)
    scores = [score._asdict() | {"method": "separate run"} for score in trained.scores]
    run.bundle.put(name, trained.content, Record(preset=run.preset, seed=run.seed, data=trained.data, scores=scores))


def train(
    part: str,
    out: Path,
    *,
    base: Path | None = None,
    preset: Preset = "default",
    seed: int = 0,
    cross_validate: bool = False,
) -> None:
    """A new lexicon moves every vector, so it retrains every network too."""
    check_target(out)
    whole = part in ("all", "lexicon")
    bundle = Bundle() if whole else Bundle.read(base)
    parts = list(RECIPES) if whole else [part]
    for name in parts:
        train_part(Run(bundle, preset, seed, cross_validate), name, RECIPES[name])
    for name, scores in evaluate(LexSem(bundle), parts).items():
        bundle.records[name].scores.extend(score._asdict() | {"method": "evaluate"} for score in scores)
    bundle.write(out, card(bundle))
