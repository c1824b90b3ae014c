"""Gloss vectors for new entries. The lexicon's teacher is slow, so it embeds only the terms that people meet most.

A small model embeds them all, and a regression learns from the first kind to turn its vectors into the teacher's.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.algebra import ridge
from lexsem.training.dictionary.entries import UNDEFINED, Entry
from lexsem.training.recipe import Score
from lexsem.training.teachers import SMALL_EMBEDDER, embed
from lexsem.training.terms.lexicon import reduce

OFTEN_MET = 2.3  # Zipf
PENALTY = 1.0
CHECKED = 1000  # taught entries on which the regression is scored


def is_taught(lexicon: Lexicon, entry: Entry) -> bool:
    if entry.origin == "labels":
        return not entry.definition.startswith(UNDEFINED) or entry.frequency >= OFTEN_MET
    return entry.origin == "wiktionary" and entry.frequency >= OFTEN_MET and not lexicon.find(entry.form)[0]


class GlossVectors:
    def __init__(self, lexicon: Lexicon, entries: Sequence[Entry]) -> None:
        self.small = embed([entry.text for entry in entries], SMALL_EMBEDDER)
        self.taught = torch.tensor([row for row, entry in enumerate(entries) if is_taught(lexicon, entry)])
        self.targets = reduce(embed([entries[row].text for row in self.taught.tolist()]), lexicon.tensors)

    def predicted(self, *clues: Tensor) -> tuple[Tensor, Score]:
        """Each entry's vector. `clues` have a row for each, such as its parent's vector, that helps the regression."""
        inputs = torch.cat([self.small, *clues], dim=1)
        order = torch.randperm(len(self.taught), generator=torch.Generator().manual_seed(0))
        checked, fitted = order[:CHECKED], order[CHECKED:]
        weights = ridge(inputs[self.taught[fitted]], self.targets[fitted], PENALTY)
        vectors = F.normalize(inputs @ weights[:-1] + weights[-1])
        cosine = torch.linalg.vecdot(vectors[self.taught[checked]], self.targets[checked]).mean()
        vectors[self.taught] = self.targets
        return vectors, Score("Gloss vectors from the small model, cosine with the teacher's", float(cosine))
