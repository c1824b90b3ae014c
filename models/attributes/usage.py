"""Vectors of how words are used, which the similarity task compares beside their meanings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import linear
from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Terms

FLATTENING_POWER = 0.3  # sense weights are raised to this power, so that rare senses count too
USAGE_SHARE = 0.6  # of a stored vector, against the predicted one
USAGE_DIMENSIONS = 192


def broad(terms: Terms) -> Tensor:
    """A mean that heeds every sense, unless the user has picked one."""
    if not any(flags := [reading.guided for reading in terms.readings]):
        return terms.mean(terms.weights**FLATTENING_POWER)
    return terms.mean(
        terms.weights.where(upload(flags, terms.weights.device)[:, None] > 0, terms.weights**FLATTENING_POWER)
    )


class UsageVectors(nn.Module):
    """Distributional vectors, which hold what glosses miss: stored for common words, and predicted for all."""

    def __init__(self, words: int, dimensions: int) -> None:
        super().__init__()
        self.entries: Tensor = nn.Buffer(torch.zeros(words, dtype=torch.int32))  # sorted
        self.codes: Tensor = nn.Buffer(torch.zeros(words, USAGE_DIMENSIONS // 2, dtype=torch.uint8))
        self.steps: Tensor = nn.Buffer(torch.ones(USAGE_DIMENSIONS))
        self.projection: Tensor = nn.Buffer(torch.zeros(USAGE_DIMENSIONS, dimensions))

    def forward(self, readings: Sequence[Reading], broad_vectors: Tensor) -> Tensor:
        entries = upload([r.entry if r.listed and not r.guided else -1 for r in readings], self.entries.device).int()
        rows = torch.searchsorted(self.entries, entries).clamp(max=len(self.entries) - 1)
        shares = USAGE_SHARE * (self.entries.take(rows) == entries)[:, None]
        stored = unpack_nibbles(self.codes.index_select(0, rows), self.steps)
        return linear(broad_vectors, self.projection).lerp(stored, shares)
