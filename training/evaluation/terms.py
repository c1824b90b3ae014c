"""How well modern terms are understood."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.engine import LexSem
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data.labels import table
from lexsem.training.evaluation.metrics import share
from lexsem.training.recipe import Score

Part = Literal["dev", "test"]


def modern_terms(lexicon: Lexicon, part: Part) -> list[Score]:
    """All of them, then the listed and the unlisted apart.

    By the cosine between a term's vector and each category's: the mean of the WordNet senses under it.
    """
    terms, gold = zip(*table(f"modern_{part}"), strict=True)
    categories = sorted({category for _, category in table("modern_dev")})
    above = lexicon.taxonomy.above[: len(lexicon.codes)]
    tops = lexicon.sense[lexicon.terms(categories, "noun").candidates[:, 0]]
    centres = torch.stack([lexicon.sense_vectors((above == top).any(1).nonzero()[:, 0]).mean(0) for top in tops])

    def hits(vectors: Tensor) -> list[bool]:
        best, nearest = (vectors @ F.normalize(centres).T).max(1)
        rows = zip(best.tolist(), nearest.tolist(), gold, strict=True)
        return [score > 0 and categories[at] == right for score, at, right in rows]

    readings = [lexicon.read(term) for term in terms]
    ours, heads = hits(lexicon.embed(readings).vectors), hits(lexicon.combine(readings, None).vectors)
    measure = "Modern terms nearest their broad category, of 18 (model-labelled)"
    found = [Score(measure, share(ours), "without the encoder", share(heads))]
    for name, listed in ("listed", True), ("unlisted", False):
        if among := [hit for hit, reading in zip(ours, readings, strict=True) if reading.listed == listed]:
            found.append(Score(f"The same, for the {len(among)} that are {name}", share(among)))
    return found


@torch.no_grad()
def scores(engine: LexSem) -> Iterator[Score]:
    if isinstance(engine.networks.space, Lexicon):
        yield from modern_terms(engine.networks.space, "test")
