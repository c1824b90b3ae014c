"""An inverted index of the stored norms: from a property to the senses that have it."""

from collections import defaultdict
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexsem.models.attributes.facts import PLACES
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.properties import content_stems
from lexsem.models.retrieval.vocabulary import RowIndex

LOST_PER_PLACE = 0.012  # norms list first what people would say first
BY_WORDS = 0.9  # the words of a property may be scattered over several features


class Listed(NamedTuple):
    senses: NDArray[np.int32]  # one may repeat
    scores: NDArray[np.float32]


NONE_LISTED = Listed(np.zeros(0, np.int32), np.zeros(0, np.float32))


class NormsIndex:
    def __init__(self, model: AttributeModel) -> None:
        self.facts = model.facts
        self.narrow, self.broad = model.implications.numpy()
        self.senses = self.facts.senses.numpy() if self.facts else NONE_LISTED.senses
        listed = self.facts.listed.numpy().ravel() if self.facts else NONE_LISTED.senses
        had, lacked = np.flatnonzero(listed > 0), np.flatnonzero(listed < 0)
        self.had, self.lacked = RowIndex(had, listed[had] - 1), RowIndex(lacked, -listed[lacked] - 1)

    @cached_property
    def senses_by_stem(self) -> dict[str, NDArray[np.int32]]:
        senses = defaultdict(list)
        if self.facts:
            for sense in self.facts.described_senses():
                for stem in set(self.facts.words(sense).true):
                    senses[stem].append(sense)
        return {stem: np.array(found, np.int32) for stem, found in senses.items()}

    def with_attribute(self, column: int, *, denied: bool) -> Listed:
        """The senses that are denied it, or else that list it or one that implies it: a fruit is edible."""
        if denied:
            senses = self.senses[self.lacked[column] // PLACES]
            return Listed(senses, np.ones(len(senses), np.float32))
        cells, _ = self.had.of_each(np.append(self.narrow[self.broad == column], column))
        rows, places = np.divmod(cells, PLACES)
        return Listed(self.senses[rows], (1 - LOST_PER_PLACE * places).astype(np.float32))

    def with_words(self, text: str) -> Listed:
        """The senses whose norms have every content word of a property."""
        each = [self.senses_by_stem.get(stem, NONE_LISTED.senses) for stem in content_stems(text)]
        senses = reduce(np.intersect1d, each) if each else NONE_LISTED.senses
        return Listed(senses, np.full(len(senses), BY_WORDS, np.float32))
