"""How alike two terms are: cosines of several views of them, mixed into a semantic and a visual score."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from lexsem.models.api.results import Similarity
from lexsem.models.api.tasks import PairOptions
from lexsem.models.attributes.explanation import explain
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.opposites import Opposites
from lexsem.models.attributes.usage import broad
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.roles import allowance, columns
from lexsem.models.terms.space import Terms

SENSE_AGREEMENT_WEIGHT = 5  # from the cosine between a sense of each term to the log odds of that pair of senses
UNRELATED_SCORE = 0.2  # about the score of two unrelated kinds of person
CATEGORY_TEMPERATURE = 4  # softens the category's probabilities, so that neighbouring categories overlap


def disambiguated(both: Terms) -> Terms:
    """Each term as its partner in the batch's other half suggests reading it: beside a heron, a crane is a bird."""
    (first, second), (weights1, weights2) = both.sense_vectors.chunk(2), both.weights.chunk(2)
    joint = weights1[:, :, None] * weights2[:, None] * (SENSE_AGREEMENT_WEIGHT * torch.bmm(first, second.mT)).exp()
    return both.reweighted(torch.cat([joint.sum(2), joint.sum(1)]))


def cosines(views: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The cosine of each view, between the batch's halves."""
    products = torch.stack([torch.linalg.vecdot(*view.chunk(2)) for view in views.values()])
    first, second = torch.stack([torch.linalg.vector_norm(view, dim=1) for view in views.values()]).chunk(2, dim=1)
    return dict(zip(views, products / (first * second).clamp(min=1e-12), strict=True))


def attribute_cosines(model: AttributeModel, terms: Terms) -> dict[str, Tensor]:
    """Cosines, weighted by rarity, of all attributes' probabilities, and of the square roots of two groups of them.

    The groups are the visible attributes and those of purpose. Weighted copies would be large, so none is built.
    """
    chances = model.probabilities(terms.blends)
    if model.facts:
        model.facts(terms).impose(chances)
    products = torch.mul(*chances.chunk(2))
    plain, by_type = model.squared_weights.split_with_sizes([1, 2])
    dots = torch.cat([plain @ products.T, by_type @ products.sqrt_().T])
    softened_squares = by_type @ chances.T
    first, second = torch.cat([plain @ chances.square_().T, softened_squares]).chunk(2, dim=1)
    found = dots / (first * second).sqrt().clamp(min=1e-12)
    return dict(zip(("attributes", "visible", "purpose"), found, strict=True))


def views_of(model: AttributeModel, alone: Terms, paired: Terms) -> dict[str, Tensor]:
    """What similarity compares: a term by itself, and as its partner suggests reading it."""
    gloss, ancestors = paired.blends.chunk(2, dim=1)
    views = {
        "gloss": gloss,
        "ancestors": ancestors,
        "category": (model.category_layer(paired.blends) / CATEGORY_TEMPERATURE).softmax(1),
    }
    if model.usage:
        vectors = broad(alone)
        views |= {"usage": model.usage(alone.readings, vectors), "senses": vectors.chunk(2, dim=1)[0]}
    return views


def compare(model: AttributeModel, both: Terms, chosen: Tensor | None = None) -> tuple[list[str], Tensor, Terms]:
    """Between the halves of a batch: the cosines' names, their values, and the terms as each pair reads them.

    Each comes cubed too, which tells near neighbours apart.
    """
    paired = disambiguated(both) if chosen is None else disambiguated(both).led_by(chosen)
    found = cosines(views_of(model, both, paired)) | attribute_cosines(model, paired)
    plain = torch.stack(list(found.values()), dim=1)
    return [*found, *(f"{name} cubed" for name in found)], torch.cat([plain, plain**3], dim=1), paired


def ceilings(both: Terms) -> Tensor:
    """The most that each pair may score. Texts name a group beside an insult so often that the two would seem alike."""
    if not both.space.concerns_people(both.readings):
        return torch.ones_like(both.weights[:, 0].chunk(2)[0])
    roles = both.roles(both.weights).unflatten(0, (2, -1))
    identity = roles[..., columns("group", "sex", "identity")].sum(2)
    blame = roles[..., columns("insult", "vice")].sum(2)
    return allowance((identity * blame.flip(0)).sum(0)).clamp(min=UNRELATED_SCORE)


def scores(model: AttributeModel, both: Terms, senses: Tensor | None = None) -> tuple[Tensor, Tensor, Terms, Tensor]:
    """On the CPU: `semantic` and `visual`. Then the terms as each pair reads them, and their candidates."""
    names, found, paired = compare(model, both, senses)
    found, ceiling, chosen = download(found, ceilings(paired), paired.candidates[:, 0])
    semantic, visual = (mix(names, found).minimum(ceiling) for mix in (model.config.semantic, model.config.visual))
    return semantic, visual, paired, chosen


def answer(
    model: AttributeModel,
    choose: Callable[[Terms], Tensor | None],
    opposites: Opposites | None,
    first: Terms,
    second: Terms,
    options: PairOptions,
) -> list[Similarity]:
    """`choose` gives the senses that `/entailment` takes for the same pairs, so that the two agree."""
    both = Terms.joined([first, second])
    semantic, visual, paired, chosen = scores(model, both, choose(both))
    if opposites:
        semantic = semantic * download(opposites.kept(paired))[0]
    described, count = paired.describe(chosen), len(semantic)
    answers = [
        Similarity([one, other], *((None, None) if "unknown" in (one.source, other.source) else pair))
        for one, other, *pair in zip(
            described[:count], described[count:], rounded(semantic), rounded(visual), strict=True
        )
    ]
    if options.explain:
        explain(model, answers, paired.take(slice(count)), paired.take(slice(count, None)))
    return answers
