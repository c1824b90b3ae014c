"""How alike two terms are: cosines of several views of them, mixed into a semantic and a visual score."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from lexsem.models.api.results import Similarity
from lexsem.models.api.tasks import PairOptions
from lexsem.models.attributes.explanation import explain
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.usage import broad
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.roles import allowance, columns
from lexsem.models.terms.space import Terms

ATTRACTION = 5  # how far each term of a pair draws the other's senses toward itself
UNLIKE = 0.2  # about the score of two unrelated kinds of person
CATEGORY_TEMPERATURE = 4  # softens the category's probabilities, so that neighbouring categories overlap


def attracted(both: Terms) -> Terms:
    """Each term as its partner in the batch's other half suggests reading it: beside a heron, a crane is a bird."""
    (first, second), (weights1, weights2) = both.sense_vectors.chunk(2), both.weights.chunk(2)
    joint = weights1[:, :, None] * weights2[:, None] * (ATTRACTION * torch.bmm(first, second.mT)).exp()
    return both.reweighted(torch.cat([joint.sum(2), joint.sum(1)]))


def cosines(views: Mapping[str, Tensor]) -> tuple[list[str], Tensor]:
    """Between the batch's halves: each view's cosine, and its cube, which tells near neighbours apart."""
    products = torch.stack([torch.linalg.vecdot(*view.chunk(2)) for view in views.values()], dim=1)
    first, second = torch.stack([torch.linalg.vector_norm(view, dim=1) for view in views.values()], dim=1).chunk(2)
    plain = products / (first * second).clamp(min=1e-12)
    return [*views, *(f"{name} cubed" for name in views)], torch.cat([plain, plain**3], dim=1)


def views_of(model: AttributeModel, alone: Terms, paired: Terms) -> dict[str, Tensor]:
    """What similarity compares: a term by itself, and as its partner suggests reading it."""
    chances = model.probabilities(paired.blends)
    if model.facts:
        model.facts(paired).impose(chances)
    softened = chances.sqrt()
    gloss, ancestors = paired.blends.chunk(2, dim=1)
    views = {
        "gloss": gloss,
        "ancestors": ancestors,
        "category": (model.category_layer(paired.blends) / CATEGORY_TEMPERATURE).softmax(1),
        "attributes": chances * model.rarities,
        "visible": softened * model.visible,
        "purpose": softened * model.purpose,
    }
    if model.usage:
        vectors = broad(alone)
        views |= {"usage": model.usage(alone.readings, vectors), "senses": vectors.chunk(2, dim=1)[0]}
    return views


def compare(model: AttributeModel, both: Terms, chosen: Tensor | None = None) -> tuple[list[str], Tensor, Terms]:
    """Between the halves of a batch: the cosines' names, their values, and the terms as each pair reads them."""
    paired = attracted(both) if chosen is None else attracted(both).led_by(chosen)
    return *cosines(views_of(model, both, paired)), paired


def ceilings(both: Terms) -> Tensor:
    """The most that each pair may score. Texts name a group beside an insult so often that the two would seem alike."""
    if not both.space.concerns_people(both.readings):
        return torch.ones_like(both.weights[:, 0].chunk(2)[0])
    roles = both.roles(both.weights).unflatten(0, (2, -1))
    identity = roles[..., columns("group", "sex", "identity")].sum(2)
    blame = roles[..., columns("insult", "vice")].sum(2)
    return allowance((identity * blame.flip(0)).sum(0)).clamp(min=UNLIKE)


def scores(model: AttributeModel, both: Terms, senses: Tensor | None = None) -> tuple[Tensor, Tensor, Terms, Tensor]:
    """On the CPU: `semantic` and `visual`. Then the terms as each pair reads them, and their candidates."""
    names, found, paired = compare(model, both, senses)
    found, ceiling, chosen = download(found, ceilings(paired), paired.candidates[:, 0])
    semantic, visual = (mix(names, found).minimum(ceiling) for mix in (model.config.semantic, model.config.visual))
    return semantic, visual, paired, chosen


def answer(
    model: AttributeModel, choose: Callable[[Terms], Tensor | None], first: Terms, second: Terms, options: PairOptions
) -> list[Similarity]:
    """`choose` gives the senses that `/entailment` takes for the same pairs, so that the two agree."""
    both = Terms.joined([first, second])
    semantic, visual, paired, chosen = scores(model, both, choose(both))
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
