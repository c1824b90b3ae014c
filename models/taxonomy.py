"""WordNet's kinds and parts, as flat arrays."""

import torch
from torch import Tensor, nn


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
