"""WordNet's kinds and parts, as flat arrays."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.arrays import Array, array, library, swapped

DEPTH = 18
BREADTH_SCALE = 5


def breadth_of(kinds_below: int) -> float:
    """How general a sense is, at about unit size."""
    return math.log1p(kinds_below) / BREADTH_SCALE


class Lineages(NamedTuple):
    """The ancestors of some senses, in runs. Siblings share a run."""

    of_sense: Tensor  # (senses): the number of each one's run
    ancestors: Tensor  # all the runs, end to end
    steps: Tensor  # up to each of those
    offsets: Tensor  # where each run begins


def grouped(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Number the distinct keys. This gives each key's number, and for each number the place of one such key."""
    distinct, numbers = keys.unique(return_inverse=True)
    return numbers, numbers.new_empty(len(distinct)).scatter_(0, numbers, torch.arange(len(keys)))


class Taxonomy(nn.Module):
    """A stored sense has a run of ancestors, nearest first. They are rows of `inner`, the senses with a kind below."""

    above: Tensor
    heights: Tensor
    breadth: Tensor
    is_closed: Tensor | None  # by sense, once any is: whether its only kinds are those that stand below it here

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.inner = nn.Buffer(tensors["inner"])
        self.starts = nn.Buffer(tensors["ancestor_starts"])
        self.ancestors = nn.Buffer(tensors["ancestors"])
        self.steps = nn.Buffer(tensors["ancestor_steps"])
        self.part_keys = nn.Buffer(tensors["part_keys"])  # sorted: part * stored senses + whole
        below = self.ancestors.int().bincount(minlength=len(self.inner))
        self.breadth = nn.Buffer(
            torch.zeros(len(self.starts) - 1).index_put((self.inner,), below.log1p() / BREADTH_SCALE)
        )
        self.register_buffer("is_closed", None)
        self.tabulate()

    def stored_lineages(self) -> Lineages:
        """Those of the stored senses, uncorrected and at full length. A sense with several parents shares with none."""
        stored = len(self.starts) - 1
        parents = F.pad((self.steps == 1).cumsum(0, dtype=torch.int32), (1, 0))[self.starts].diff()
        nearest = F.pad(self.ancestors, (0, 1))[self.starts[:-1]].where(parents > 0, -1)
        of_sense, senses = grouped(torch.where(parents > 1, stored + torch.arange(stored), nearest))
        first = self.starts[senses].long()
        counts = self.starts[senses + 1] - first
        offsets = counts.cumsum(0) - counts
        shifts = (first - offsets).repeat_interleave(counts)
        at = shifts + torch.arange(len(shifts))
        return Lineages(of_sense, self.inner[self.ancestors[at].long()], self.steps[at].float(), offsets)

    def tabulate(self) -> None:
        """For each sense: itself and then its nearest ancestors, padded with -1, and the steps up to each."""
        senses, counts = torch.arange(len(self.starts) - 1, dtype=torch.int32), self.starts.diff()
        self.above = nn.Buffer(F.pad(senses[:, None], (0, DEPTH - 1), value=-1))
        self.heights = nn.Buffer(torch.zeros_like(self.above, dtype=torch.uint8))
        self.above[-1] = -1
        for place in range(DEPTH - 1):
            rows = (counts > place).nonzero()[:, 0]
            at = self.starts[rows] + place
            self.above[rows, place + 1] = self.inner[self.ancestors[at].int()].int()
            self.heights[rows, place + 1] = self.steps[at]

    def ancestors_of(self, sense: int) -> dict[int, int]:
        """The senses above any one, nearest first, with the steps up to each."""
        above, heights = self.above[sense, 1:].tolist(), self.heights[sense, 1:].tolist()
        return {ancestor: steps for ancestor, steps in zip(above, heights, strict=True) if ancestor >= 0}

    def correct(self, lineages: Tensor) -> None:
        """Replace some senses' rows of `above` and `heights`, given as (senses, 2, DEPTH)."""
        above, heights = lineages.unbind(1)
        self.above[above[:, 0]], self.heights[above[:, 0]] = above, heights.byte()

    def append(self, parents: Tensor) -> Lineages:
        """Add a sense below each parent, which may be another of these. No other sense's breadth changes."""
        first = len(self.above)
        self.above, self.heights = (F.pad(table, (0, 0, 0, len(parents))) for table in (self.above, self.heights))
        ancestors = torch.arange(first, len(self.above))
        for height in range(DEPTH):  # climb until the lexicon's own senses, whose rows give the rest
            rows = (ancestors >= first).nonzero()[:, 0]
            self.above[first + rows, height], self.heights[first + rows, height] = ancestors[rows].int(), height
            ancestors[rows] = parents[ancestors[rows] - first]
            arrived = rows[ancestors[rows] < first]
            above, heights = (table[ancestors[arrived], : DEPTH - height - 1] for table in (self.above, self.heights))
            self.above[first + arrived, height + 1 :] = above
            self.heights[first + arrived, height + 1 :] = (heights + height + 1) * (above >= 0)
        new_ancestors = self.above[first:, 1:] - first
        below = new_ancestors[new_ancestors >= 0].bincount(minlength=len(parents))
        self.breadth = torch.cat([self.breadth, below.log1p() / BREADTH_SCALE])
        of_sense, siblings = grouped(parents)
        above, heights = self.above[first + siblings, 1:], self.heights[first + siblings, 1:]
        is_real = above >= 0
        counts = is_real.sum(1)
        return Lineages(of_sense, above[is_real].long(), heights[is_real].float(), counts.cumsum(0) - counts)

    def close(self, senses: list[int]) -> None:
        self.is_closed = torch.zeros(len(self.above), dtype=torch.bool)
        self.is_closed[senses] = True

    def rules_out(self, senses: Array) -> Array:
        """(2, pairs): whether each sense cannot be a kind of its partner, which is closed."""
        assert self.is_closed is not None
        others = swapped(senses)
        return array(self.is_closed)[others] & (array(self.above)[senses] != others[..., None]).all(2)

    def link_keys(self, senses1: Array, senses2: Array) -> Array:
        """Bundles hold these, so they count stored senses alone. A second sense beyond those is the empty one."""
        xp, stored = library(senses1), self.starts.shape[0] - 1
        return xp.asarray(senses1, dtype=xp.int64) * stored + xp.where(senses2 < stored, senses2, stored - 1)

    def lists(self, links: Array, senses1: Array, senses2: Array) -> Array:
        """Whether each pair of senses is among `links`, which are sorted keys."""
        keys = self.link_keys(senses1, senses2)
        return links[library(links).searchsorted(links[:-1], keys)] == keys
