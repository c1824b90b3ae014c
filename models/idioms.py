"""How literal a compound is, and what the dictionary says of it."""

import re

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.network import rounded
from lexsem.models.space import POS_BITS, Terms

CLUES = 5  # for each noun of a listed compound


def clues(part: Terms, whole: Terms, glosses: list[str | None]) -> Tensor:
    """How far one noun's senses account for the compound's, (compounds, CLUES)."""
    halves = [  # in the lexicon, a sense's gloss and its ancestors
        F.cosine_similarity(senses, meant[:, None], dim=2)
        for senses, meant in zip(part.sense_vectors.chunk(2, 2), whole.vectors.chunk(2, 1), strict=False)
    ]
    nearest = [(closeness * (part.weights > 0.02)).amax(1) for closeness in halves]
    usual = [(closeness * part.weights).sum(1) for closeness in halves]
    stems = (reading.form.lower()[: max(4, len(reading.form) - 3)] for reading in part.readings)
    named = [
        any(word.startswith(stem) for word in re.findall(r"\w+", (gloss or "").lower()))
        for stem, gloss in zip(stems, glosses, strict=True)
    ]
    return torch.stack([*nearest, *usual, part.weights.new_tensor(named)], dim=1)


class Literalness(nn.Module):
    """A logistic regression on the nouns' vectors and, if the compound is listed, on how near its sense is to theirs.

    Untrained, it takes an unlisted compound literally, and judges a listed one by its nouns' nearest senses.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        nearest = [4.0, 4.0] + [0.0] * (CLUES - 2)
        self.weights = nn.Parameter(torch.tensor([3.0, -10.0, 0.0, *nearest * 2] + [0.0] * 2 * dimensions))

    @staticmethod
    def features(modifiers: Terms, heads: Terms) -> tuple[Tensor, list[str | None]]:
        """A row for each compound, and its definition."""
        space, pairs = heads.space, list(zip(modifiers.readings, heads.readings, strict=True))
        rows = [row for row, (m, h) in enumerate(pairs) if space.find(f"{m.form} {h.form}", POS_BITS["n"])[0]]
        definitions: list[str | None] = [None] * len(pairs)
        evidence = heads.weights.new_zeros(len(pairs), 3 + 2 * CLUES)
        evidence[:, 0] = 1
        evidence[:, 2] = F.cosine_similarity(modifiers.blends, heads.blends)
        if rows:
            listed = (pairs[row] for row in rows)
            whole = space.embed([space.read(f"{m.form} {h.form}", h.context, "noun") for m, h in listed])
            glosses = space.glosses(whole.candidates[:, 0])
            evidence[rows, 1] = 1
            evidence[rows, 3:] = torch.cat([clues(part.take(rows), whole, glosses) for part in (modifiers, heads)], 1)
            for row, gloss in zip(rows, glosses, strict=True):
                definitions[row] = gloss
        return torch.cat([evidence, modifiers.blends, heads.blends], dim=1), definitions

    def forward(self, modifiers: Terms, heads: Terms) -> list[tuple[float, str | None]]:
        features, definitions = self.features(modifiers, heads)
        return list(zip(rounded((features @ self.weights).sigmoid()), definitions, strict=True))
