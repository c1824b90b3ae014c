"""WordNet's kinds and parts, as flat arrays."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

DEPTH = 18


class Taxonomy(nn.Module):
    """Each sense has a run of ancestors, nearest first. They are rows of `inner`, the senses that have a kind below."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        self.inner = nn.Buffer(tensors["inner"])
        self.starts = nn.Buffer(tensors["ancestor_starts"])
        self.ancestors = nn.Buffer(tensors["ancestors"])
        self.steps = nn.Buffer(tensors["ancestor_steps"])
        self.part_keys = nn.Buffer(tensors["part_keys"])  # sorted: part * senses + whole

    def lineage(self, senses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The senses' ancestors in one run, the steps up to each, and where each sense's begin."""
        first = self.starts[senses].long()
        counts = self.starts[senses + 1] - first
        offsets = counts.cumsum(0) - counts
        shifts = (first - offsets).repeat_interleave(counts)
        at = shifts + torch.arange(len(shifts), device=shifts.device)
        return self.ancestors[at].long(), self.steps[at].float(), offsets

    def above(self, senses: Tensor) -> tuple[Tensor, Tensor]:
        """Each sense and then its nearest ancestors, padded with -1, and the steps up to each. (..., DEPTH)"""
        at = self.starts[senses][..., None] + torch.arange(DEPTH - 1, device=senses.device)
        real = at < self.starts[senses + 1][..., None]
        at = at * real
        ancestors = torch.cat([senses[..., None], torch.where(real, self.inner[self.ancestors[at].int()], -1)], dim=-1)
        empty = (senses == len(self.starts) - 2)[..., None]
        return ancestors.int().masked_fill(empty, -1), F.pad(self.steps[at], (1, 0))

    def is_part(self, parts: Tensor, wholes: Tensor) -> Tensor:
        keys = parts.long() * (len(self.starts) - 1) + wholes
        return self.part_keys[torch.searchsorted(self.part_keys, keys).clamp(max=len(self.part_keys) - 1)] == keys
