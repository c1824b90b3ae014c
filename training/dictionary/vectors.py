"""Gloss vectors for new entries. The lexicon's teacher is slow, so it embeds only the commonest terms.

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

COMMON_FREQUENCY = 2.3  # Zipf
PENALTY = 1.0
SCORED_ENTRIES = 1000  # of those that the teacher embeds, which the regression is not fitted on


def is_taught(lexicon: Lexicon, entry: Entry) -> bool:
    if entry.origin == "labels":
        return not entry.definition.startswith(UNDEFINED) or entry.frequency >= COMMON_FREQUENCY
    return entry.origin == "wiktionary" and entry.frequency >= COMMON_FREQUENCY and not lexicon.find(entry.form)[0]


class GlossVectors:
    def __init__(self, lexicon: Lexicon, entries: Sequence[Entry]) -> None:
        self.small = embed([entry.text for entry in entries], SMALL_EMBEDDER)
        self.taught = torch.tensor([row for row, entry in enumerate(entries) if is_taught(lexicon, entry)])
        self.targets = reduce(embed([entries[row].text for row in self.taught.tolist()]), lexicon.tensors)

    def predicted(self, *features: Tensor) -> tuple[Tensor, Score]:
        """Each entry's vector. `features` are further inputs to the regression, such as each one's parent's vector."""
        inputs = torch.cat([self.small, *features], dim=1)
        order = torch.randperm(len(self.taught), generator=torch.Generator().manual_seed(0))
        checked, fitted = order[:SCORED_ENTRIES], order[SCORED_ENTRIES:]
        weights = ridge(inputs[self.taught[fitted]], self.targets[fitted], PENALTY)
        vectors = F.normalize(inputs @ weights[:-1] + weights[-1])
        cosine = torch.linalg.vecdot(vectors[self.taught[checked]], self.targets[checked]).mean()
        vectors[self.taught] = self.targets
        return vectors, Score("Gloss vectors from the small model, cosine with the teacher's", float(cosine))
