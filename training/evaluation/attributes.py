"""The measures of attributes and similarity."""

from collections.abc import Callable, Iterator, Sequence

import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.results import Similarity
from lexsem.models.engine import LexSem
from lexsem.models.terms.space import Space
from lexsem.training.data import similarity
from lexsem.training.evaluation import properties
from lexsem.training.recipe import Score


def rated_pairs() -> dict[str, list[similarity.Rated]]:
    return {
        "SemSim": similarity.semsim(),
        "VisSim": similarity.vissim(),
        "MEN test nouns": similarity.men("test"),
        "SimLex nouns": similarity.simlex(),
    }


def spearman(scores: Sequence[float], pairs: Sequence[similarity.Rated]) -> float:
    return float(spearmanr(scores, [pair.score for pair in pairs]).statistic)


@torch.no_grad()
def by_attribute_cosine(space: Space, layer: Callable[[Tensor], Tensor]) -> dict[str, float]:
    """Section 5.1's measure."""
    found = {}
    for name, pairs in rated_pairs().items():
        row = {word: at for at, word in enumerate({word: 0 for pair in pairs for word in pair.words})}
        attributes = layer(space.terms(row, "noun").vectors).sigmoid()
        sides = attributes[torch.tensor([[row[pair.word1], row[pair.word2]] for pair in pairs]).T]
        found[name] = spearman(F.cosine_similarity(*sides).tolist(), pairs)
    return found


def scores(engine: LexSem) -> Iterator[Score]:
    model = engine.networks.attributes
    alone = by_attribute_cosine(engine.networks.space, model.attribute_layer)
    for name, pairs in rated_pairs().items():
        answers = engine.similarity([pair.words for pair in pairs], pos="noun")
        found = [(a.visual if name == "VisSim" else a.semantic) if isinstance(a, Similarity) else 0 for a in answers]
        value = spearman([score or 0 for score in found], pairs)
        yield Score(f"{name}, Spearman of /similarity", value, "attribute cosine alone", alone[name])
    yield from properties.scores(engine)
