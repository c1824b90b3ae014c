"""Opposites have alike glosses and are used alike, so only the dictionary's links tell them from synonyms."""

from collections.abc import Iterable

import torch
from torch import Tensor

from lexsem.models.runtime.arrays import array, integers, library, tensor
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
        senses, weights, keys = array(both.rows.long()), array(both.weights), array(self.keys)
        xp, (first, second) = library(senses), senses.reshape(2, -1, senses.shape[1])
        wanted = first[:, :, None] << SENSE_BITS | second[:, None]
        is_opposite = keys[xp.searchsorted(keys[:-1], wanted)] == wanted
        counts1, counts2 = (weights / weights[:, :1] / COMMON_SHARE).clip(0, 1).reshape(2, *first.shape)
        strength = xp.amax(is_opposite * counts1[:, :, None] * counts2[:, None], (1, 2))
        is_listed = integers([reading.listed for reading in both.readings], senses).reshape(2, -1) > 0
        return tensor(1 - (1 - OPPOSITE_FACTOR) * strength * is_listed.all(0) * (first[:, 0] != second[:, 0]))
