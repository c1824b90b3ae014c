"""`explain=true`: the attributes that two terms share, and those that set each apart."""

from collections.abc import Sequence

import torch

from lexsem.models.api.results import Entailment, Explanation, Similarity
from lexsem.models.attributes.facts import Found
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.space import Terms

LIST_LENGTH = 6


def explain(model: AttributeModel, answers: Sequence[Entailment | Similarity], first: Terms, second: Terms) -> None:
    """Add each answer's explanation. An attribute scores as the less certain of the two statements that it takes."""
    known = (first.vectors.any(1) & second.vectors.any(1))[:, None]
    one, other = model.built_in_scores(first) * known, model.built_in_scores(second) * known
    shared, only_first, only_second = one.minimum(other), one.minimum(1 - other), other.minimum(1 - one)
    scores = torch.stack([shared, only_first, only_second], dim=1).flatten(0, 1)
    facts = None
    if model.facts:  # each list leads with what people say first of its term
        found = (model.facts(terms) for terms in (first, first, second))
        facts = Found(*(torch.stack(parts, dim=1).flatten(0, 1) for parts in zip(*found, strict=True)))
    lists = chunks(model.shortlists.forward(scores, LIST_LENGTH, facts=facts), 3)
    chosen = torch.stack([first.candidates[:, 0], second.candidates[:, 0]], dim=1)
    glosses = chunks(first.space.glosses(chosen.flatten()), 2)
    for answer, texts, sides in zip(answers, glosses, lists, strict=True):
        own = [text if term.sense else None for term, text in zip(answer.terms, texts, strict=True)]
        answer.explanation = Explanation(own, *sides)
