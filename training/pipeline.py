"""`lexsem train`: train some parts, take the rest from a bundle, and write a whole bundle."""

from collections.abc import Callable
from pathlib import Path

import torch

from lexsem.models.bundle import Bundle, Record, check_target
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError
from lexsem.models.runtime.devices import CPU, choose_device
from lexsem.training.attributes import default as attributes
from lexsem.training.card import card
from lexsem.training.data.sources import check_trainable
from lexsem.training.device import training_on
from lexsem.training.dictionary import part as dictionary
from lexsem.training.entailment import default as entailment
from lexsem.training.entailment import hypernyms
from lexsem.training.evaluation.suite import evaluate
from lexsem.training.paper import paraphrase as paper
from lexsem.training.paper import vectors, word2attr
from lexsem.training.paraphrase import default as paraphrase
from lexsem.training.people import annotations, roles
from lexsem.training.recipe import Preset, Run, Score, Trained
from lexsem.training.retrieval import classifier, thesaurus
from lexsem.training.terms import encoder, lexicon

Recipe = Callable[[Run], Trained]
RECIPES: dict[str, Recipe] = {
    "lexicon": lexicon.train,
    "annotations": annotations.train,
    "dictionary": dictionary.train,
    "encoder": encoder.train,
    "roles": roles.train,
    "classifier": classifier.train,
    "attributes": attributes.train,
    "entailment": entailment.train,
    "hypernyms": hypernyms.train,
    "paraphrase": paraphrase.train,
    "thesaurus": thesaurus.train,
}
PAPER: dict[str, Recipe] = {
    "attributes": word2attr.train_attributes,
    "entailment": word2attr.train_entailment,
    "hypernyms": hypernyms.train,
    "paraphrase": paper.train,
}
TRAINS = {  # the recipes that `lexsem train NAME` runs: its own, and those of the parts that depend on it
    "lexicon": list(RECIPES),  # all the others read its vectors
    "encoder": ["encoder", "roles", "classifier", "attributes"],  # the others read its vectors
    "dictionary": ["dictionary", "thesaurus"],
    "classifier": ["classifier"],
    "thesaurus": ["thesaurus"],
    "people": ["annotations", "roles"],
    "attributes": ["attributes"],
    "entailment": ["entailment", "hypernyms"],
    "paraphrase": ["paraphrase"],
    "all": list(PAPER),
}


def training_device(name: str) -> torch.device:
    """Training does not fork, so it can ask whether the GPU starts."""
    return CPU if name == "auto" and not torch.cuda.is_available() else choose_device(name)


def train_part(run: Run, name: str, recipe: Recipe, device: torch.device = CPU) -> list[Score]:
    torch.manual_seed(run.seed)
    with training_on(device):
        trained = recipe(run)
    check_trainable(trained.data)
    scores = [score._asdict() | {"method": "separate run"} for score in trained.scores]
    run.bundle.put(name, trained.content, Record(preset=run.preset, seed=run.seed, data=trained.data, scores=scores))
    return trained.scores


def record_evaluation(bundle: Bundle, results: dict[str, list[Score]]) -> None:
    for name, scores in results.items():
        kept = [score for score in bundle.records[name].scores if score["method"] != "evaluate"]
        bundle.records[name].scores[:] = [score._asdict() | {"method": "evaluate"} for score in scores] + kept


def train(
    part: str,
    out: Path,
    *,
    base: Path | None = None,
    vector_file: Path | None = None,
    preset: Preset = "default",
    seed: int = 0,
    cross_validate: bool = False,
    device: str = "auto",
) -> None:
    """Train on the public data sets, and score the result on them."""
    if vector_file and part != "all":
        raise InputError("New vectors retrain every network. Run `lexsem train all --vectors FILE`.")
    check_target(out)
    target = training_device(device)
    bundle = Bundle() if vector_file or part == "lexicon" else Bundle.read(base)
    if vector_file:
        train_part(Run(bundle, "paper", seed), "vectors", lambda _: vectors.train(vector_file))
    if bundle.space_name == "vectors":
        if part in ("dictionary", "encoder", "people", "classifier", "thesaurus"):
            raise InputError(f"`train {part}` needs the lexicon, and this bundle is on word vectors.")
        preset = "paper"
    for name in TRAINS[part]:
        recipe = (RECIPES | PAPER if preset == "paper" else RECIPES)[name]
        train_part(Run(bundle, preset, seed, cross_validate), name, recipe, target)
    record_evaluation(bundle, evaluate(LexSem(bundle, device=device)))
    bundle.write(out, card(bundle))


def adapt(
    part: str, out: Path, recipe: Recipe, *, base: Path | None = None, seed: int = 0, device: str = "auto"
) -> list[Score]:
    """Learn from a user's table. That needs only a bundle, so the public scores that it outdates are dropped."""
    check_target(out)
    target = training_device(device)
    bundle = Bundle.read(base)
    preset: Preset = "paper" if bundle.records[part].preset == "paper" else "default"
    scores = train_part(Run(bundle, preset, seed), part, recipe, target)
    record_evaluation(bundle, {name: [] for name in TRAINS[part]})
    bundle.write(out, card(bundle))
    return scores
