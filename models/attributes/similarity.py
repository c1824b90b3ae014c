"""How alike two terms are: cosines of several views of them, mixed into a semantic and a visual score."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from lexsem.models.config import Strict
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import linear
from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.space import Reading, Terms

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

    def __call__(self, names: Sequence[str], cosines: Tensor) -> Tensor:
        logits = torch.linalg.vecdot(cosines, cosines.new_tensor([self.weights.get(name, 0) for name in names]))
        highest = 1 / (1 + math.exp(-sum(self.weights.values()) - self.bias))
        return (torch.sigmoid(logits + self.bias) / highest).clamp(max=1)


def picked(reading: Reading) -> bool:
    return reading.candidate >= 0 or bool(reading.hint or reading.context)


def broad(terms: Terms) -> Tensor:
    """A mean that heeds every sense, unless the user has picked one."""
    if not any(flags := list(map(picked, terms.readings))):
        return terms.mean(terms.weights**BREADTH)
    return terms.mean(terms.weights.where(upload(flags, terms.weights.device)[:, None] > 0, terms.weights**BREADTH))


class Usage(nn.Module):
    """The company that a word keeps, which glosses miss: stored for common words, and predicted for all."""

    def __init__(self, words: int, dimensions: int) -> None:
        super().__init__()
        self.entries: Tensor = nn.Buffer(torch.zeros(words, dtype=torch.int32))  # sorted
        self.codes: Tensor = nn.Buffer(torch.zeros(words, USAGE_DIMENSIONS // 2, dtype=torch.uint8))
        self.steps: Tensor = nn.Buffer(torch.ones(USAGE_DIMENSIONS))
        self.projection: Tensor = nn.Buffer(torch.zeros(USAGE_DIMENSIONS, dimensions))

    def forward(self, readings: Sequence[Reading], broad_vectors: Tensor) -> Tensor:
        entries = upload([r.entry if r.listed and not picked(r) else -1 for r in readings], self.entries.device).int()
        rows = torch.searchsorted(self.entries, entries).clamp(max=len(self.entries) - 1)
        shares = USAGE_SHARE * (self.entries.take(rows) == entries)[:, None]
        stored = unpack_nibbles(self.codes.index_select(0, rows), self.steps)
        return linear(broad_vectors, self.projection).lerp(stored, shares)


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
