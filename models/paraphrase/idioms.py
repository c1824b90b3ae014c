"""How literal a compound is, and what the dictionary says of it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.paraphrase.nouns import NounFeatures, Nouns, halves
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.ranking import rounded
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.space import Terms

BANDS = 5  # two vectors are compared in so many runs of their dimensions, which hold different things
MIN_SENSE_WEIGHT = 0.02  # a rarer sense does not count as the nearest
NEARNESS = 4  # the measures of how near one noun's senses are to the compound's
COMMON_FEATURES, LISTED_FEATURES = 1 + BANDS, 2 + 2 * (NEARNESS + BANDS + 2)


def nearness(parts: Terms, whole: Terms) -> Tensor:
    """Of a noun's nearest sense and then its usual ones, each by gloss and by ancestors.

    `parts` has the modifiers and then the heads. (compounds, 2 * NEARNESS), with the modifier's first.
    """
    senses, weights = parts.sense_vectors.unflatten(0, (2, -1)), parts.weights.unflatten(0, (2, -1))[..., None]
    views = zip(senses.chunk(2, -1), whole.vectors[:, None].chunk(2, -1), strict=True)
    closeness = torch.stack([F.cosine_similarity(view, meant, dim=-1) for view, meant in views], dim=-1)
    measures = torch.cat([(closeness * (weights > MIN_SENSE_WEIGHT)).amax(2), (closeness * weights).sum(2)], dim=2)
    return measures.transpose(0, 1).flatten(1)


class Literalness(nn.Module):
    """A logistic regression on the nouns and, if the compound is listed, on its sense and how near that is to theirs.

    Untrained, it takes an unlisted compound literally, and judges a listed one by its nouns' nearest senses.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.common = nn.Parameter(torch.zeros(COMMON_FEATURES + 2 * dimensions))
        self.listed = nn.Parameter(torch.zeros(LISTED_FEATURES + dimensions))
        by_nearest_sense = [4.0, 4.0, 0.0, 0.0]  # weights of one noun's `nearness`
        listed_bias = -10.0
        self.common.data[0] = 3  # the bias
        self.listed.data[: 1 + 2 * NEARNESS] = torch.tensor([listed_bias, *by_nearest_sense, *by_nearest_sense])
        self.bands = nn.Buffer(2.0 * F.one_hot(torch.arange(dimensions) * BANDS // dimensions), persistent=False)

    def common_features(self, modifiers: Tensor, heads: Tensor) -> Tensor:
        return torch.cat([heads.new_ones(len(heads), 1), (modifiers * heads) @ self.bands, modifiers, heads], dim=1)

    def listed_features(
        self, terms: Terms, vectors: Sequence[Tensor], featurise: NounFeatures
    ) -> tuple[dict[int, str | None], Tensor | None]:
        """The definition of each listed compound, by its row, and their features."""
        space, pairs = terms.space, zip(*halves(terms.readings), strict=True)
        readings = {
            row: space.read(form, h.context, "noun")
            for row, (m, h) in enumerate(pairs)
            if space.find(form := f"{m.form} {h.form}", POS_BITS["n"])[0]
        }
        if not readings:
            return {}, None
        rows, whole = list(readings), space.embed(list(readings.values()))
        glosses = space.glosses(whole.candidates[:, 0])
        whole_vectors = featurise(whole)
        nouns = torch.stack([*vectors], dim=1).index_select(0, upload(rows, whole_vectors.device))
        texts = [gloss or "" for gloss in glosses]
        features = [
            whole_vectors.new_ones(len(rows), 1),
            nearness(terms.take(rows + [row + len(vectors[0]) for row in rows]), whole),
            ((nouns * whole_vectors[:, None]) @ self.bands).flatten(1),
            featurise.mentions(texts, nouns) if isinstance(featurise, Nouns) else whole_vectors.new_zeros(len(rows), 4),
            whole.weights[:, :1],
            whole_vectors,
        ]
        return dict(zip(rows, glosses, strict=True)), torch.cat(features, dim=1)

    def forward(
        self, terms: Terms, vectors: Sequence[Tensor], featurise: NounFeatures
    ) -> list[tuple[float, str | None]]:
        logits = self.common_features(*vectors) @ self.common
        definitions, features = self.listed_features(terms, vectors, featurise)
        if features is not None:
            logits.index_add_(0, upload(list(definitions), logits.device), features @ self.listed)
        return [(literal, definitions.get(row)) for row, literal in enumerate(rounded(logits.sigmoid()))]
