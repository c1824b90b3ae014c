"""Opposites have alike glosses and are used alike, so only the dictionary's links tell them from synonyms."""

from collections.abc import Iterable

import torch
from torch import Tensor

from lexsem.models.runtime.devices import upload
from lexsem.models.terms.space import Terms

SENSE_BITS = 32
COMMON_SHARE = 0.2  # a sense counts in full if it is this likely, beside the term's likeliest
OPPOSITE_FACTOR = 0.5  # scales two opposites' similarity. They still have more in common than unrelated words


class Opposites:
    def __init__(self, senses: Iterable[tuple[int, int]], device: torch.device) -> None:
        first, second = torch.tensor(list(senses)).T
        self.keys = torch.cat([first << SENSE_BITS | second, second << SENSE_BITS | first]).unique().to(device)

    def kept(self, both: Terms) -> Tensor:
        """What is left of the similarity of each pair between the halves of a batch."""
        first, second = both.rows.long().chunk(2)
        wanted = first[:, :, None] << SENSE_BITS | second[:, None]
        is_opposite = self.keys[torch.searchsorted(self.keys, wanted).clamp(max=len(self.keys) - 1)] == wanted
        counts1, counts2 = (both.weights / both.weights[:, :1] / COMMON_SHARE).clamp(max=1).chunk(2)
        strength = (is_opposite * counts1[:, :, None] * counts2[:, None]).amax((1, 2))
        is_listed = upload([reading.listed for reading in both.readings], first.device).view(2, -1).amin(0)
        kept: Tensor = 1 - (1 - OPPOSITE_FACTOR) * strength * is_listed * (first[:, 0] != second[:, 0])
        return kept
