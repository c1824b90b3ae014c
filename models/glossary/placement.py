"""Where a new term belongs, given its meaning: the sense that it is a kind of, and its gloss vector."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.taxonomy import breadth_of

# A parent scores by how usual a sense of the genus it is, how near the definition, and how many kinds it has.
PRIOR_WEIGHT, AGREEMENT_WEIGHT, BREADTH_WEIGHT = 0.3, 20.0, 2.0
LATER_PHRASE_PENALTY = 1.0
UNNAMED_PENALTY = 6.0  # for a parent that is merely near the definition
LEAST_BREADTH = breadth_of(8)  # of such a parent
PARENT_WEIGHT = 0.4  # in a gloss vector, beside the definition's 1
NOISE_WEIGHT = 0.4  # of noise seeded by the name, without which terms that are defined alike would be synonyms


class Parents(NamedTuple):
    senses: Tensor
    scores: Tensor


class Placer:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        broad = (lexicon.taxonomy.breadth >= LEAST_BREADTH).nonzero()[:, 0].tolist()
        self.categories = torch.tensor([sense for sense in broad if ".n." in lexicon.sense_ids[sense]])
        self.category_vectors = lexicon.sense_vectors(self.categories)

    def best_senses(self, nouns: Sequence[Reading], meanings: Tensor) -> Parents:
        """Of each noun, the sense that best suits as the parent of a term with that meaning."""
        candidates, priors = self.lexicon.weigh(nouns, None)
        senses = self.lexicon.rows(candidates).long()
        rows, slots = priors.isfinite().nonzero(as_tuple=True)
        agreement = torch.linalg.vecdot(self.lexicon.sense_vectors(senses[rows, slots]), meanings[rows])
        scores = PRIOR_WEIGHT * priors + BREADTH_WEIGHT * self.lexicon.taxonomy.breadth[senses]
        scores, best = scores.index_put((rows, slots), AGREEMENT_WEIGHT * agreement, accumulate=True).max(1)
        return Parents(senses.gather(1, best[:, None])[:, 0], scores)

    def nearest_categories(self, meanings: Tensor) -> Parents:
        agreement = meanings @ self.category_vectors.T
        breadth = self.lexicon.taxonomy.breadth[self.categories]
        scores, best = (AGREEMENT_WEIGHT * agreement + BREADTH_WEIGHT * breadth).max(1)
        return Parents(self.categories[best], scores - UNNAMED_PENALTY)

    def parents(self, genera: Sequence[Sequence[Reading]], meanings: Tensor, stated: Sequence[bool]) -> list[int]:
        """Each term's parent, among the senses of the nouns that may be its genus.

        Unless the genus was `stated` as the term's kind, a category that lies much nearer the meaning may win.
        """
        chosen = []
        for rows in chunks(range(len(genera)), 512):
            fallback = self.nearest_categories(meanings[list(rows)])
            best = dict(zip(rows, zip(fallback.scores.tolist(), fallback.senses.tolist(), strict=True), strict=True))
            options = [(row, place, noun) for row in rows for place, noun in enumerate(genera[row]) if noun.listed]
            if options:
                owners, places, nouns = zip(*options, strict=True)
                found = self.best_senses(nouns, meanings[list(owners)])
                scores = found.scores - LATER_PHRASE_PENALTY * torch.tensor(places)
                for row, score, sense in zip(owners, scores.tolist(), found.senses.tolist(), strict=True):
                    best[row] = (score, sense) if stated[row] else max(best[row], (score, sense))
            chosen += [sense for _, sense in best.values()]
        return chosen

    def gloss_vectors(self, names: Sequence[str], meanings: Tensor, parents: Sequence[int]) -> Tensor:
        """(terms, dimensions / 2). A parent beyond the lexicon's senses is an earlier one of these terms."""
        first, width = len(self.lexicon.table), self.lexicon.dimensions // 2
        drawn = np.stack([np.random.default_rng(zlib.crc32(name.encode())).normal(size=width) for name in names])
        noise = NOISE_WEIGHT * F.normalize(torch.from_numpy(drawn).float()) * meanings.any(1, keepdim=True)
        vectors = F.normalize(meanings[:, :width])
        stored = self.lexicon.gloss_vectors(torch.tensor(parents).clamp(max=first - 1))
        for row, parent in enumerate(parents):
            above = stored[row] if parent < first else vectors[parent - first]
            vectors[row] = F.normalize(vectors[row] + PARENT_WEIGHT * above, dim=0)
        return F.normalize(vectors + noise)
