"""How alike two terms are: cosines of several views of them, mixed into a semantic and a visual score."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.packing import unpack_nibbles
from lexsem.models.space import Reading, Terms
from lexsem.models.tasks import Strict

VISIBLE = {"part", "colour", "pattern", "shape", "size", "texture", "material"}
VISIBLE |= {"anatomy", "botany", "color_patterns", "parts", "shape_size", "texture_material"}  # VisA's own groups
PURPOSE = {"function", "behaviour", "place", "domain"}
ATTRACTION = 5  # how far each term of a pair draws the other's senses toward itself
BREADTH = 0.3  # the power of the sense weights in association, which rare senses also feed
USAGE_SHARE = 0.6
USAGE_DIMENSIONS = 192


class Mix(Strict):
    """A logistic curve over cosines, scaled so that a term scores 1 with itself."""

    weights: dict[str, float]
    bias: float

    def __call__(self, cosines: Mapping[str, Tensor]) -> Tensor:
        logits = torch.stack([weight * cosines[name] for name, weight in self.weights.items()]).sum(0) + self.bias
        return (logits.sigmoid() / logits.new_tensor(sum(self.weights.values()) + self.bias).sigmoid()).clamp(max=1)


def picked(reading: Reading) -> bool:
    return reading.candidate >= 0 or bool(reading.hint or reading.context)


def broad(terms: Terms) -> Tensor:
    """A mean that heeds every sense, unless the user has picked one."""
    powers = terms.weights.new_tensor([1 if picked(reading) else BREADTH for reading in terms.readings])
    return terms.mean(terms.weights ** powers[:, None])


class Usage(nn.Module):
    """The company that a word keeps, which glosses miss: stored for common words, and predicted for all."""

    def __init__(self, words: int, dimensions: int) -> None:
        super().__init__()
        self.entries: Tensor = nn.Buffer(torch.zeros(words, dtype=torch.int32))  # sorted
        self.codes: Tensor = nn.Buffer(torch.zeros(words, USAGE_DIMENSIONS // 2, dtype=torch.uint8))
        self.steps: Tensor = nn.Buffer(torch.ones(USAGE_DIMENSIONS))
        self.projection: Tensor = nn.Buffer(torch.zeros(USAGE_DIMENSIONS, dimensions))

    def forward(self, terms: Terms) -> Tensor:
        entries = self.entries.new_tensor([r.entry if r.listed and not picked(r) else -1 for r in terms.readings])
        rows = torch.searchsorted(self.entries, entries).clamp(max=len(self.entries) - 1)
        shares = USAGE_SHARE * (self.entries[rows] == entries)[:, None]
        return F.linear(broad(terms), self.projection).lerp(unpack_nibbles(self.codes[rows], self.steps), shares)


def attracted(first: Terms, second: Terms) -> tuple[Terms, Terms]:
    """Each term as the other suggests reading it: beside a heron, a crane is a bird."""
    fit = ATTRACTION * first.sense_vectors @ second.sense_vectors.mT
    joint = first.weights[:, :, None] * second.weights[:, None] * fit.exp()
    return first.reweighted(joint.sum(2)), second.reweighted(joint.sum(1))


def cosines(first: Mapping[str, Tensor], second: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The cosine in each view, and its cube, which tells near neighbours apart and ignores the rest."""
    plain = {name: F.cosine_similarity(first[name], second[name]) for name in first}
    return plain | {f"{name} cubed": cosine**3 for name, cosine in plain.items()}
