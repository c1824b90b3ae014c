"""WordNet's kinds and parts, as flat arrays."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

DEPTH = 18
BREADTH_SCALE = 5


def breadth_of(kinds_below: int) -> float:
    """How general a sense is, at about unit size."""
    return math.log1p(kinds_below) / BREADTH_SCALE


class Taxonomy(nn.Module):
    """Each sense has a run of ancestors, nearest first. They are rows of `inner`, the senses that have a kind below."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.inner = nn.Buffer(tensors["inner"])
        self.starts = nn.Buffer(tensors["ancestor_starts"])
        self.ancestors = nn.Buffer(tensors["ancestors"])
        self.steps = nn.Buffer(tensors["ancestor_steps"])
        self.part_keys = nn.Buffer(tensors["part_keys"])  # sorted: part * senses + whole
        below = self.ancestors.int().bincount(minlength=len(self.inner))
        self.breadth = nn.Buffer(
            torch.zeros(len(self.starts) - 1).index_put((self.inner,), below.log1p() / BREADTH_SCALE)
        )
        self.tabulate()

    def lineage(self, senses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The senses' ancestors in one run, the steps up to each, and where each sense's begin."""
        first = self.starts[senses].long()
        counts = self.starts[senses + 1] - first
        offsets = counts.cumsum(0) - counts
        shifts = (first - offsets).repeat_interleave(counts)
        at = shifts + torch.arange(len(shifts), device=shifts.device)
        return self.ancestors[at].long(), self.steps[at].float(), offsets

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

    def correct(self, lineages: Tensor) -> None:
        """Replace some senses' rows of `above` and `heights`, given as (senses, 2, DEPTH)."""
        above, heights = lineages.unbind(1)
        self.above[above[:, 0]], self.heights[above[:, 0]] = above, heights.byte()

    def link_keys(self, senses1: Tensor, senses2: Tensor) -> Tensor:
        return senses1.long() * (len(self.starts) - 1) + senses2

    def lists(self, links: Tensor, senses1: Tensor, senses2: Tensor) -> Tensor:
        """Whether each pair of senses is among `links`, which are sorted keys."""
        keys = self.link_keys(senses1, senses2)
        return links[torch.searchsorted(links, keys).clamp(max=len(links) - 1)] == keys
