"""`explain=true` for a network that reads attributes: those that moved its answer."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lexsem.models.api.results import Entailment, Scored
from lexsem.models.attributes.explanation import LIST_LENGTH
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.runtime.devices import download, upload
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.space import Terms

LEAST_SHARE = 0.005
LEAST_TOTAL = 0.5  # in log odds, so that effects which are all slight get slight scores


def list_effects(
    model: AttributeModel, names: list[str], effects: Tensor, answers: Sequence[Entailment], first: Terms, second: Terms
) -> None:
    """Fill the lists of each answer's explanation. `effects` is (pairs, names), on the log odds of `entails`.

    Who has an attribute is as /attributes says. Its score is its share of all the listed kinds of effect.
    """
    column = {name: at for at, name in enumerate(model.config.types)}
    columns = upload([column[name] for name in names], effects.device)
    known = (first.vectors.any(1) & second.vectors.any(1))[:, None]
    one, other = (
        (model.built_in_scores(terms)[:, columns] > model.config.threshold) & known for terms in (first, second)
    )
    raised, lowered = effects.clamp(min=0), (-effects).clamp(min=0)
    moved = torch.stack([raised * (one & other), effects.abs() * (one & ~other), lowered * (other & ~one)], dim=1)
    shares = moved / moved.sum((1, 2), keepdim=True).clamp(min=LEAST_TOTAL)
    values, places = download(*shares.topk(min(LIST_LENGTH, len(names))))
    for answer, scores, chosen in zip(answers, rounded(values), places.tolist(), strict=True):
        assert answer.explanation is not None
        answer.explanation.shared, answer.explanation.only_first, answer.explanation.only_second = (
            [Scored(names[at], score) for at, score in zip(*side, strict=True) if score >= LEAST_SHARE]
            for side in zip(chosen, scores, strict=True)
        )
