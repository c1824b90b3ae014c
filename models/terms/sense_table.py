"""Every sense's vector: that of its gloss, beside the mean over its own gloss and its ancestors'."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.terms.taxonomy import Lineages

ANCESTOR_DECAY = 0.75
HALF_LENGTH = 0.5**0.5  # of each half of a unit vector
BATCH = 512  # senses, few enough to stay in the processor's cache


def sum_rows(table: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    """A weighted sum for each run of `rows`. The runs begin at `offsets`."""
    return torch.embedding_bag(table, rows, offsets, per_sample_weights=weights.to(table.dtype))[0]


class SenseTable(nn.Module):
    """A sense's vector is `[gloss, scale * (gloss + ancestry)]`, put together when it is read.

    Siblings share their ancestry, so these parts take little more than half the memory of the whole vectors.
    """

    def __init__(self, width: int, capacity: int) -> None:
        """There is room for `capacity` senses. To append more is to copy them all."""
        super().__init__()
        self.glosses: Tensor = nn.Buffer(torch.empty(capacity, width, dtype=torch.half), persistent=False)
        self.ancestries: Tensor = nn.Buffer(torch.empty(0, width, dtype=torch.half), persistent=False)
        self.ancestry_rows: Tensor = nn.Buffer(torch.empty(0, dtype=torch.long), persistent=False)  # by sense
        self.scales: Tensor = nn.Buffer(torch.empty(0), persistent=False)  # by sense

    def __len__(self) -> int:
        return len(self.scales)

    @property
    def device(self) -> torch.device:
        return self.scales.device

    def append(self, gloss_vectors: Iterable[Tensor], lineages: Lineages) -> None:
        """Add senses, whose gloss vectors come in batches and may be of any length. One may stand above another."""
        first = end = len(self)
        if (missing := first + len(lineages.of_sense) - len(self.glosses)) > 0:
            self.glosses = F.pad(self.glosses, (0, 0, 0, missing))
        for batch in gloss_vectors:
            self.glosses[end : end + len(batch)] = F.normalize(batch.float()).mul_(HALF_LENGTH)
            end += len(batch)
        ancestries = sum_rows(self.glosses, lineages.ancestors, lineages.offsets, ANCESTOR_DECAY**lineages.steps)
        batches = zip(self.glosses[first:end].split(BATCH), lineages.of_sense.split(BATCH), strict=True)
        lengths = torch.cat([(own + torch.embedding(ancestries, rows)).float().norm(dim=1) for own, rows in batches])
        self.scales = torch.cat([self.scales, torch.where(lengths > 0, HALF_LENGTH / lengths, 0)])
        self.ancestry_rows = torch.cat([self.ancestry_rows, len(self.ancestries) + lineages.of_sense])
        self.ancestries = torch.cat([self.ancestries, ancestries])

    def clear(self, sense: int) -> None:
        """Make a sense's vector zero."""
        self.glosses[sense], self.scales[sense] = 0, 0

    def gloss_vectors(self, senses: Tensor) -> Tensor:
        """(..., width), of unit length."""
        return torch.embedding(self.glosses, senses).float() / HALF_LENGTH

    def vectors(self, senses: Tensor) -> Tensor:
        """(..., 2 * width)"""
        senses = senses.long()
        ancestries = torch.embedding(self.ancestries, self.ancestry_rows.take(senses))
        vectors = torch.cat([torch.embedding(self.glosses, senses).float(), ancestries.float()], dim=-1)
        own, with_ancestors = vectors.chunk(2, dim=-1)
        with_ancestors.add_(own).mul_(self.scales.take(senses)[..., None])
        return vectors

    def sums(self, senses: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        """(runs, 2 * width): as `sum_rows` over the senses' vectors, without building each of them."""
        scaled = (weights * self.scales.index_select(0, senses)).half()
        above = sum_rows(self.ancestries, self.ancestry_rows.index_select(0, senses), offsets, scaled)
        with_ancestors = above + sum_rows(self.glosses, senses, offsets, scaled)
        return torch.cat([sum_rows(self.glosses, senses, offsets, weights).float(), with_ancestors.float()], dim=1)
