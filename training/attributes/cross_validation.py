"""The measures of attributes that need a separate run, with the test words held out."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from lexsem.models.terms.space import Space
from lexsem.training.attributes.extension import FOLDS, base_rates, folds, out_of_fold, unseen_f1
from lexsem.training.attributes.inventory import columns, indicators, inventory
from lexsem.training.data import norms
from lexsem.training.evaluation.attributes import by_attribute_cosine
from lexsem.training.evaluation.entailment import calibration_error
from lexsem.training.evaluation.metrics import best_threshold, precision_at_k, word_f1
from lexsem.training.recipe import Run, Score

MCRAE_TRAINING_WORDS = 400
ABSTRACT = 2  # the concreteness, from 1 to 5, below which a word is abstract
FEWEST_CONCEPTS = 10  # that have an attribute, for it to be scored
BASELINE = "the commonest attributes"


@torch.no_grad()
def by_layer(space: Space, layer: Callable[[Tensor], Tensor]) -> dict[str, float]:
    """The measures that need only an attribute layer, for comparing it before and after inheritance."""
    words = [word for word, rating in norms.brysbaert().items() if rating < ABSTRACT and word in space.index]
    is_physical = [attribute.type in ("part", "material", "colour") for attribute in inventory()]
    share_with_none = (layer(space.terms(words).vectors)[:, is_physical] < 0).all(1).float().mean()
    cosines = {
        f"{name} by attribute cosine, Spearman": value for name, value in by_attribute_cosine(space, layer).items()
    }
    return {"Abstract words given no part, material or colour": float(share_with_none), **cosines}


def matrix(concepts: Sequence[norms.Concept]) -> tuple[Tensor, list[str]]:
    """A source's answers under its own names."""
    names = sorted({name for concept in concepts for name in concept.attributes})
    return indicators(concepts, {name: at for at, name in enumerate(names)}, len(names)), names


def normed_words() -> list[str]:
    return [concept.name for concept in norms.visa() + norms.mcrae_x_things()]


def error_above_lowest_bin(scores: Tensor, gold: Tensor) -> float:
    """The calibration error without the lowest of ten bins, whose many easy zeros would hide any error."""
    return calibration_error(scores[scores >= 0.1].numpy(), gold[scores >= 0.1].float().numpy())


def unseen_words(after: Tensor, before: Tensor, fold: Tensor) -> Iterator[Score]:
    """Score the served attributes of `normed_words()` against VisA, where an attribute that we lack is a miss."""
    gold, names = matrix(norms.visa())
    usual = {columns("visa").get(names[at]): at for at in gold.sum(0).argsort().tolist()}  # of merged names
    usual.pop(None, None)
    served = torch.zeros(2, *gold.shape)
    served[:, :, list(usual.values())] = torch.stack([after, before])[:, : len(gold), list(usual)]
    with_taxonomy, without = (unseen_f1(scores, gold, fold[: len(gold)]) for scores in served)
    yield Score("VisA F1, unseen words, served attributes", with_taxonomy, "before inheritance", without)
    yield Score("Calibration error against VisA, unseen words", error_above_lowest_bin(served[0], gold))


def extended_norms(run: Run) -> Iterator[Score]:
    """Each source under its own names, by the recipe of `--norms`, which sees no other source."""

    def unseen(concepts: list[norms.Concept], seed: int, limit: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
        words, (gold, names) = [concept.name for concept in concepts], matrix(concepts)
        fold = folds(words, seed)
        return out_of_fold(run.space, run.vectors(words, pos="noun"), gold, names, fold, limit=limit), gold, fold

    found, gold, fold = unseen(norms.visa(), run.seed)
    baseline = unseen_f1(base_rates(gold, fold), gold, fold)
    yield Score("VisA F1, unseen words, as own norms", unseen_f1(found, gold, fold), BASELINE, baseline)

    found, gold, fold = unseen(norms.mcrae(), run.seed, MCRAE_TRAINING_WORDS)
    baseline = precision_at_k(base_rates(gold, fold), gold)
    yield Score("McRae precision at K, unseen words, as own norms", precision_at_k(found, gold), BASELINE, baseline)

    figures = []
    for seed in (run.seed, run.seed + 1):
        found, gold, fold = unseen(norms.mcrae_x_things(), seed)
        is_common = gold.sum(0) >= FEWEST_CONCEPTS
        found, gold = found[:, is_common], gold[:, is_common]
        found, gold, constant = found.T, gold.T, torch.ones_like(found.T)  # F1 for each attribute, not each word
        tuned = torch.tensor([best_threshold(found[:, fold != at], gold[:, fold != at]) for at in range(FOLDS)])
        figures.append([word_f1(predicted, gold) for predicted in (found >= 0.5, found >= tuned[fold], constant)])
    at_half, at_tuned, baseline = torch.tensor(figures).mean(0).tolist()
    subject = "McRae x THINGS F1, unseen words, as own norms"
    yield Score(f"{subject}, threshold 0.5", at_half, "always yes", baseline)
    yield Score(f"{subject}, threshold from the other folds", at_tuned, "always yes", baseline)
