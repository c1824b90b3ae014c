"""The default list of attributes: a few that are likely, informative and varied."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lexsem.models.api.results import DECIMALS, Scored
from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.attributes.facts import LAST_FACT, Found
from lexsem.models.runtime.devices import download

MOST_CONSIDERED = 32  # the most attributes that are considered for one list
LIST_LENGTH, SHORT_LIST = 10, 6
LEAST_FILLER_SCORE = 0.5  # the least score of an attribute that fills up a list shorter than SHORT_LIST
PER_TYPE = 3  # the most attributes of one type in a varied list
RARITY_POWER, SALIENCE_POWER = 0.25, 0.5  # how far those count beside an attribute's probability
COLOUR_WEIGHT = 2  # people name a colour early, where a thing has one
HEAD_FACT_BONUS = 1.5  # in a phrase, whose own words may tell more
FACT_BONUS = 100  # which puts what people list for this very sense first, and in their order


def scores_above(scores: Tensor, floors: Tensor) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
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
        self.is_minor, self.threshold = np.isin(self.names, config.minor), config.threshold
        self.informativeness = (rarities**RARITY_POWER * torch.tensor(config.salience or 1.0) ** SALIENCE_POWER).numpy()
        if config.salience:
            self.informativeness[[kind == "colour" for kind in self.kinds]] *= COLOUR_WEIGHT
        self.fills_up = config.facts is not None  # an older network is too often wrong below its threshold
        self.floors = nn.Buffer(
            torch.full_like(rarities, LEAST_FILLER_SCORE if self.fills_up else self.threshold), persistent=False
        )

    def forward(
        self, scores: Tensor, length: int = LIST_LENGTH, *, varied: bool = True, facts: Found | None = None
    ) -> list[list[Scored]]:
        """The likely attributes, most informative first and no two of them rivals.

        `varied` lists mix types. What is obvious or less sure only fills up a list that would be short.
        """
        places, values = scores_above(scores, self.floors)
        rows, columns = np.divmod(places, scores.shape[1])
        priorities, is_listed = values * self.informativeness[columns], np.zeros(len(places), bool)
        if facts:
            listed, floors = (each.numpy()[rows] for each in download(facts.columns, facts.floors))
            floor = (floors * (listed == columns[:, None])).max(1, initial=0)
            is_listed = floor > 0
            priorities = np.maximum(priorities, floor * np.where(floor >= LAST_FACT, FACT_BONUS, HEAD_FACT_BONUS))
        is_filler = (values < self.threshold) | (self.is_minor[columns] & varied)
        order = np.lexsort((-np.where(is_filler, values, priorities), is_filler, rows))
        rounded = values[order].astype(float).round(DECIMALS)
        fields = columns[order], rounded, is_listed[order], is_filler[order]
        likely = list(zip(*(field.tolist() for field in fields), strict=True))
        bounds = rows.searchsorted(np.arange(len(scores) + 1)).tolist()
        per_type = PER_TYPE if varied else length
        return [
            self.shortlist(likely[start:end][:MOST_CONSIDERED], length, per_type) for start, end in pairwise(bounds)
        ]

    def shortlist(self, likely: Iterable[tuple[int, float, bool, bool]], length: int, per_type: int) -> list[Scored]:
        """`likely` has each attribute's column and score, whether it is a stored fact, and whether it only fills."""
        names, kinds, rivals = self.names, self.kinds, self.rivals
        filled_length = SHORT_LIST if self.fills_up and length == LIST_LENGTH else 0
        best: list[Scored] = []
        listed_kinds: list[str] = []
        excluded: set[int] = set()
        for column, score, is_listed, is_filler in likely:
            if len(best) >= (filled_length if is_filler else length):
                break
            is_repeated = column in excluded and not (is_listed and kinds[column] == "colour")  # a thing may have two
            if not is_repeated and (is_listed or is_filler or listed_kinds.count(kinds[column]) < per_type):
                listed_kinds.append(kinds[column])
                best.append(Scored(names[column], score))
            excluded |= rivals[column]
        return best
