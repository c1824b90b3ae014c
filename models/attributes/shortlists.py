"""The default list of attributes: a few that are likely, telling and varied."""

from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lexsem.models.api.results import DECIMALS, Scored
from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.runtime.devices import download

CONTENDERS = 24  # the attributes that compete for a short list
LIST_LENGTH = 10
PER_TYPE = 3
RARITY_POWER = 0.25  # how far an attribute's rarity counts beside its probability
SCORE = attrgetter("score")


def reaching(scores: Tensor, floors: Tensor) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The flat places and the values of the few scores that reach their column's floor. Only those leave a GPU."""
    if scores.is_cpu:  # NumPy scans a sparse mask ten times as fast as PyTorch
        places = np.flatnonzero(scores.numpy() >= floors.numpy())
        return places, scores.numpy().take(places)
    found = (scores >= floors).flatten().nonzero()[:, 0]
    found, values = download(found, scores.take(found))
    return found.numpy(), values.numpy()


class Shortlister(nn.Module):
    def __init__(self, config: AttributeConfig, rarities: Tensor) -> None:
        super().__init__()
        self.names, self.kinds = list(config.types), list(config.types.values())
        column = {name: at for at, name in enumerate(self.names)}
        self.rivals: list[set[int]] = [set() for _ in column]
        for name, others in config.rivals.items():
            for other in others:
                self.rivals[column[name]].add(column[other])
                self.rivals[column[other]].add(column[name])
        minor = set(config.minor)
        self.telling = (rarities**RARITY_POWER).numpy()
        self.floors = nn.Buffer(torch.full_like(rarities, config.threshold), persistent=False)
        self.major_floors = nn.Buffer(self.floors + torch.tensor([name in minor for name in column]), persistent=False)

    def forward(self, scores: Tensor, length: int = LIST_LENGTH, *, varied: bool = True) -> list[list[Scored]]:
        """The most telling of the likely attributes, no two of them rivals. `varied` lists mix types, and are major."""
        places, values = reaching(scores, self.major_floors if varied else self.floors)
        rows, columns = np.divmod(places, scores.shape[1])
        order = np.lexsort((-values * self.telling[columns], rows))
        likely = list(zip(columns[order].tolist(), values[order].astype(float).round(DECIMALS).tolist(), strict=True))
        bounds, per_type = rows.searchsorted(np.arange(len(scores) + 1)).tolist(), PER_TYPE if varied else length
        return [self.shortlist(likely[start:end][:CONTENDERS], length, per_type) for start, end in pairwise(bounds)]

    def shortlist(self, likely: Iterable[tuple[int, float]], length: int, per_type: int) -> list[Scored]:
        names, kinds, rivals = self.names, self.kinds, self.rivals
        best: list[Scored] = []
        taken: list[str] = []
        beaten: set[int] = set()
        for column, score in likely:
            if column not in beaten and taken.count(kinds[column]) < per_type:
                taken.append(kinds[column])
                best.append(Scored(names[column], score))
            beaten |= rivals[column]
        return sorted(best[:length], key=SCORE, reverse=True)
