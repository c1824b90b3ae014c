"""Tratz's relations between the nouns of a compound. A fine relation is named `coarse.fine`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.api.results import CompoundRelation
from lexsem.models.config import Strict
from lexsem.models.errors import unknown_choice
from lexsem.models.papers.compounds import INPUT_SCALE
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.network import perceptron
from lexsem.models.runtime.ranking import rounded

DESCRIPTIONS = {
    "attribute": "The head is the modifier, or is like it.",
    "attribute.equative": "The head is also the modifier, as in 'test flight'.",
    "attribute.adjective": "The modifier works as an adjective, as in 'key member'.",
    "attribute.likeness": "The head is like the modifier in some way, as in 'mushroom lamp'.",
    "causal": "The modifier does, causes or enables the head.",
    "causal.subject": "The modifier does the head, as in 'board meeting'.",
    "causal.source": "The modifier makes, provides or causes the head, as in 'auction result'.",
    "causal.means": "The head works by means of the modifier, as in 'diesel car'.",
    "causal.reason": "The modifier is the reason for the head, as in 'cancellation penalty'.",
    "cause": "The modifier feels or undergoes the head.",
    "cause.experiencer": "The modifier feels or undergoes the head, as in 'client confidence'.",
    "complement": "The head is an aspect of the modifier.",
    "complement.aspect": "The head is something that the modifier has, as in 'aluminum price'.",
    "complement.quality": "The head is a quality typical of the modifier, as in 'earth tone'.",
    "containment": "The head holds the modifier, or consists of it.",
    "containment.material": "The head is made of or with the modifier, as in 'marble floor'.",
    "containment.contents": "The head holds the modifier, as in 'vegetable platter'.",
    "containment.members": "The head is a group or arrangement of the modifier, as in 'aircraft fleet'.",
    "containment.amount": "The head is an amount of the modifier, as in 'pollution level'.",
    "containment.variety": "The head is a class of the modifier, as in 'grape variety'.",
    "loc_part_whole": "The head is in the modifier, or is part of it.",
    "loc_part_whole.location": "The modifier is where the head is, as in 'highway sign'.",
    "loc_part_whole.whole": "The head is a part or a member of the modifier, as in 'album cover'.",
    "objective": "The head acts on the modifier.",
    "objective.object": "The head is an act or an actor, and the modifier its object, as in 'visa restriction'.",
    "other": "The compound is a measure, a name or a set phrase, or fits no other relation.",
    "other.measure": "The modifier measures the head, as in 'mile ride'.",
    "other.set_phrase": "The compound has a meaning of its own, as in 'turtle dove'.",
    "other.name": "The compound is a person's name.",
    "other.title": "The modifier is the title of a person.",
    "other.other": "No other relation fits.",
    "owner_emp_use": "The modifier owns, employs or uses the head.",
    "owner_emp_use.owner": "The modifier owns the head, as in 'union headquarters'.",
    "owner_emp_use.employer": "The head works for the modifier, as in 'army general'.",
    "owner_emp_use.user": "The modifier uses or receives the head, as in 'consumer product'.",
    "purpose": "The head is for the modifier.",
    "purpose.activity": "The head does the modifier, or is used to do it, as in 'storage device'.",
    "purpose.provide": "The head makes, provides or sells the modifier, as in 'clothing company'.",
    "purpose.obtain": "The head gets or seeks the modifier, as in 'movie ticket'.",
    "purpose.oppose": "The head works against the modifier, as in 'arthritis drug'.",
    "purpose.supervise": "The head is in charge of the modifier, as in 'tourism ministry'.",
    "purpose.other": "The head serves the modifier in some other way, as in 'weapons system'.",
    "time": "One noun says when the other happens.",
    "time.modifier": "The modifier says when the head happens, as in 'summer festival'.",
    "time.head": "The head is the time of the modifier, as in 'release date'.",
    "topical": "The head is about the modifier.",
    "topical.topic": "The head is about the modifier, as in 'defense issue'.",
    "topical.expertise": "The head knows about the modifier, as in 'drug expert'.",
    "topical.feeling": "The head is a thought or a feeling about the modifier, as in 'inflation concern'.",
}


class PairConfig(Strict):
    dimensions: int
    outputs: int
    hidden: int
    input_dropout: float
    dropout: float


class PairClassifier(nn.Module):
    """A perceptron on both nouns. It is as accurate as the paper's LSTM, in a quarter of the operations."""

    def __init__(self, config: PairConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.input_dropout)
        self.perceptron = perceptron(2 * config.dimensions, config.hidden, config.outputs, config.dropout)

    def forward(self, modifiers: Tensor, heads: Tensor) -> Tensor:
        logits: Tensor = self.perceptron(self.dropout(INPUT_SCALE * torch.cat([modifiers, heads], dim=1)))
        return logits


def coarse(relation: str) -> str:
    return relation.partition(".")[0]


def described(names: list[str], columns: Tensor, scores: Tensor) -> list[CompoundRelation]:
    return [
        CompoundRelation(names[column], score, DESCRIPTIONS.get(names[column], ""))
        for column, score in zip(columns.tolist(), rounded(scores), strict=True)
    ]


class Choice(NamedTuple):
    """Each compound's coarse relation and its label within that, with their probabilities."""

    groups: Tensor
    labels: Tensor
    group_scores: Tensor
    label_scores: Tensor


class Relations(nn.Module):
    """A classifier's labels, which are all fine or all coarse. A coarse probability is the sum of its fine ones."""

    def __init__(self, labels: list[str]) -> None:
        super().__init__()
        self.labels = labels
        self.coarse = sorted(set(map(coarse, labels)))
        self.names = sorted({*labels, *self.coarse})
        members = [[float(coarse(label) == name) for label in labels] for name in self.coarse]
        self.members = nn.Buffer(torch.tensor(members), persistent=False)

    def allowed(self, fixed: str) -> Tensor:
        """1 for each label that agrees with the caller's relation."""
        if fixed not in self.names:
            raise unknown_choice("relation", fixed, self.names)
        return self.members.new_tensor([fixed in (label, coarse(label)) for label in self.labels])

    def choose(self, logits: Tensor, allowed: Tensor | None = None) -> Choice:
        """The likeliest allowed coarse relation, and the likeliest label in it. Fixing one keeps its probability."""
        probabilities = logits.softmax(1)
        among_allowed = probabilities if allowed is None else (logits + allowed.log()).softmax(1)
        group_scores, groups = F.linear(among_allowed, self.members).max(1)
        within = torch.embedding(self.members, groups)
        label_scores, labels = (among_allowed * within).max(1)
        if allowed is not None:
            group_scores, label_scores = (probabilities * within).sum(1), probabilities.gather(1, labels[:, None])[:, 0]
        return Choice(groups, labels, group_scores, label_scores)

    def describe(self, choice: Choice) -> list[tuple[CompoundRelation, CompoundRelation | None]]:
        """The coarse and the fine relation."""
        groups, labels, group_scores, label_scores = download(*choice)
        pairs = zip(
            described(self.coarse, groups, group_scores), described(self.labels, labels, label_scores), strict=True
        )
        return [(group, label if label.label != group.label else None) for group, label in pairs]
