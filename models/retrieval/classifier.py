"""The network behind /classify. It weighs several signs that a text belongs under a label.

How much a sign is worth depends on the label: a department is far from all its members, and a label among close
siblings needs more evidence. So a small network gives each label its own weights, once, when the labels are prepared.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.devices import upload_arrays
from lexsem.models.runtime.isolation import SkipRandomInit
from lexsem.models.runtime.network import Linear, Network, linear, perceptron
from lexsem.models.runtime.precision import use_eight_bits
from lexsem.models.terms.overlap import WordIndex

NEAREST_GROUPS = (4, 64)  # a label's breadth shows in its mean cosine with so many of the stored groups
LABEL_TRAITS = len(NEAREST_GROUPS) + 11  # the columns of `Classifier.traits`
VOTERS, VOTE_SHARPNESS = 8, 20  # how many stored categories vote for a text, and the softmax's inverse temperature
FAR, NEAR = 0.35, 0.7  # a text's cosine with its nearest category, at which the vote counts for nothing, and fully
NEIGHBOURS_SEEN = 1024  # a label's nearest neighbour is sought among this many that are listed around it


class Signs(NamedTuple):
    """A label's weight for each sign, all (labels). The first six are cosines with the text."""

    leaf: Tensor
    above: Tensor  # the mean of the path's other levels
    description: Tensor
    examples: Tensor  # their mean
    best_part: Tensor  # of a joined label
    best_example: Tensor
    vote: Tensor  # how many of the stored categories nearest the text lie in a department that is like the label
    kind: Tensor  # the cosine, in the lexicon's space, between what the text names and what the label does
    is_below: Tensor  # how likely the dictionary has the text's subject as a kind of the label's, or of a part's
    words: Tensor  # the share of the label's words that the text has
    naming_words: Tensor  # the same, for the words that name the text's subject
    other_words: Tensor  # the same, for the words of the label's path, description and examples
    unknown: Tensor  # 1 if the text's subject is no known word
    bias: Tensor


class Members(NamedTuple):
    """Vectors of which a label has any number."""

    vectors: Tensor  # (members, width)
    owners: Tensor  # (members): the label of each

    def means(self, labels: int) -> Tensor:
        return F.normalize(
            self.vectors.new_zeros(labels, self.vectors.shape[1]).index_add(0, self.owners, self.vectors)
        )

    def best(self, texts: Tensor, labels: int) -> Tensor:
        """(texts, labels): the highest cosine among each label's members, or 0."""
        cosines = linear(texts, self.vectors)
        return cosines.new_zeros(len(texts), labels).scatter_reduce(1, self.owners.expand_as(cosines), cosines, "amax")


class LabelSenses(NamedTuple):
    """The dictionary's senses of what each label names."""

    senses: Tensor  # distinct and sorted, and never empty
    members: Tensor  # (members): places in `senses`
    owners: Tensor  # (members): the label of each

    def chances_below(self, lineages: Tensor, chances: Tensor, labels: int) -> Tensor:
        """(texts, labels). `lineages` has the ancestors of each text's senses, and `chances` that of each sense."""
        places = torch.searchsorted(self.senses, lineages).clamp_(max=len(self.senses) - 1)
        found = (self.senses.take(places) == lineages) * chances[..., None]
        by_sense = found.new_zeros(len(found), len(self.senses)).scatter_add_(1, places.flatten(1), found.flatten(1))
        by_member = by_sense.index_select(1, self.members)
        return by_member.new_zeros(len(found), labels).index_add_(1, self.owners, by_member).clamp_(max=1).sqrt_()


class LabelVectors(NamedTuple):
    """A vector is zero where a label has no such text."""

    leaves: Tensor  # (labels, width), as are the next two
    above: Tensor
    descriptions: Tensor
    kinds: Tensor  # (labels, the lexicon's dimensions)
    senses: LabelSenses
    breadth: Tensor  # (labels): how many kinds the dictionary has of each, or 0 if it does not list the whole name
    parts: Members
    examples: Members


class TextSigns(NamedTuple):
    vectors: Tensor  # (texts, width)
    kinds: Tensor  # (texts, the lexicon's dimensions), zero where the subject is unknown
    lineages: Tensor  # (texts, senses, depth): each sense of the subject, and its ancestors
    chances: Tensor  # (texts, senses)
    stems: Sequence[Sequence[str]]
    naming_stems: Sequence[Sequence[str]]


class Voters(NamedTuple):
    groups: Tensor  # (texts, voters)
    shares: Tensor
    trust: Tensor  # (texts, 1)


class WeighedLabels(NamedTuple):
    directions: Tensor  # (labels, width + dimensions): the weighted sum of all the vectors that a label has one of
    parts: Members
    examples: Members
    senses: LabelSenses
    votes: Tensor  # (groups, labels): how each stored section or department divides its vote
    own_words: WordIndex
    other_words: WordIndex
    weights: Signs


class ClassifierConfig(Strict):
    width: int
    categories: int
    groups: int
    hidden: int = 32


class Classifier(Network[ClassifierConfig]):
    config_type = ClassifierConfig
    levels = 15

    def __init__(self, config: ClassifierConfig) -> None:
        super().__init__(config)
        # A taxonomy of many trades. Each category has its texts' mean, and its section and department among the groups.
        self.categories: Tensor = nn.Buffer(torch.zeros(config.categories, config.width))
        self.groups: Tensor = nn.Buffer(torch.zeros(config.groups, config.width))
        self.groups_of: Tensor = nn.Buffer(torch.zeros(config.categories, 2, dtype=torch.int16))
        self.usual_weights = nn.Parameter(torch.zeros(len(Signs._fields)))
        self.to_weights = perceptron(LABEL_TRAITS, config.hidden, len(Signs._fields))
        self.nearness: nn.Module | None = None  # cosines with the categories, set by `to_serve`

    def to_serve(self, device: torch.device) -> Self:
        """The categories are stored in few bits, so a product with them in few bits loses little."""
        with SkipRandomInit():
            self.nearness = Linear(self.config.width, self.config.categories, bias=False)
        self.nearness.weight = nn.Parameter(self.categories, requires_grad=False)
        use_eight_bits(self, device, self.levels, keep=list(self.to_weights))
        return self.to(device)

    def traits(self, labels: LabelVectors) -> Tensor:
        """(labels, traits), each of about unit size: what decides a label's weights."""
        leaves, count = labels.leaves, len(labels.leaves)
        by_group = leaves @ self.groups.T
        nearest = by_group.topk(max(NEAREST_GROUPS)).values
        crowding = torch.cat([(run @ run.T).fill_diagonal_(0).amax(1) for run in leaves.split(NEIGHBOURS_SEEN)])
        columns = [
            *(5 * nearest[:, :most].mean(1) - 2 for most in NEAREST_GROUPS),
            10 * by_group.mean(1) - 1,
            4 * crowding - 2,
            (4 * crowding.mean() - 2).expand(count),
            torch.full_like(crowding, math.log(count) / 2 - 2),
            labels.kinds.norm(dim=1),
            labels.breadth,
            (labels.breadth > 0).float(),
            labels.above.any(1).float(),
            labels.descriptions.any(1).float(),
            labels.parts.owners.bincount(minlength=count).clamp(max=1).float(),
            labels.examples.owners.bincount(minlength=count).log1p(),
        ]
        return torch.stack(columns, dim=1)

    def weigh(self, labels: LabelVectors, own_words: WordIndex, other_words: WordIndex) -> WeighedLabels:
        by_sign = (self.usual_weights + self.to_weights(self.traits(labels))).T.contiguous()
        weights = Signs(*by_sign[..., None])
        in_text = (
            weights.leaf * labels.leaves + weights.above * labels.above + weights.description * labels.descriptions
        )
        in_text = in_text + weights.examples * labels.examples.means(len(in_text))
        directions = torch.cat([in_text, weights.kind * labels.kinds], dim=1)
        votes = (VOTE_SHARPNESS * self.groups @ labels.leaves.T).softmax(1)
        return WeighedLabels(
            directions, labels.parts, labels.examples, labels.senses, votes, own_words, other_words, Signs(*by_sign)
        )

    def voters(self, texts: Tensor) -> Voters:
        """The sections and departments of the stored categories that lie nearest each text."""
        cosines, nearest = (self.nearness(texts) if self.nearness else linear(texts, self.categories)).topk(VOTERS)
        shares = (VOTE_SHARPNESS * cosines).softmax(1) / 2
        groups = torch.embedding(self.groups_of, nearest).mT.flatten(1).long()
        return Voters(groups, torch.cat([shares, shares], dim=1), ((cosines[:, :1] - FAR) / (NEAR - FAR)).clamp(0, 1))

    def forward(self, texts: TextSigns, labels: WeighedLabels) -> Tensor:
        """(texts, labels): the log odds of each label against none."""
        weights, count = labels.weights, len(labels.directions)
        coverages = [
            labels.own_words.coverage(texts.stems),
            labels.own_words.coverage(texts.naming_stems),
            labels.other_words.coverage(texts.stems),
        ]
        groups, shares, trust = self.voters(texts.vectors)
        votes = F.embedding_bag(groups, labels.votes, mode="sum", per_sample_weights=shares)
        on_device = upload_arrays(*coverages, device=votes.device)
        signs = [
            (weights.vote, trust * (count * votes + 0.1).log()),
            (weights.is_below, labels.senses.chances_below(texts.lineages, texts.chances, count)),
            *zip((weights.words, weights.naming_words, weights.other_words), on_device, strict=True),
            (weights.unknown, (~texts.kinds.any(1, keepdim=True)).float()),
        ]
        for weight, members in (weights.best_part, labels.parts), (weights.best_example, labels.examples):
            if len(members.owners):
                signs.append((weight, members.best(texts.vectors, count)))
        logits = linear(torch.cat([texts.vectors, texts.kinds], dim=1), labels.directions, weights.bias)
        for weight, sign in signs:
            logits = logits.addcmul(weight, sign)
        return logits
