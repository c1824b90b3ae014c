"""What /similarity learns: common words' usage from the teacher, and a few mixing weights from rated pairs."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from wordfreq import top_n_list

from lexsem.models.attributes.config import Mix
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.similarity import compare
from lexsem.models.attributes.usage import USAGE_DIMENSIONS, UsageVectors, broad
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import pack_nibbles
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.algebra import principal_axes
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.data.similarity import Rated, men
from lexsem.training.teachers import embed

COMMON_WORDS = 20_000
SEMANTIC_COLUMN, VISUAL_COLUMN = 2, 3  # of our table of rated pairs
OUR_TOP_RATING, MEN_TOP_RATING = 10, 50
MEN_WEIGHT = 2.0  # against our own pairs


@torch.no_grad()
def usage_vectors(lexicon: Lexicon) -> UsageVectors:
    """The teacher's vectors of bare words, reduced, and the least-squares map to them from the lexicon's."""
    common = [word for word in top_n_list("en", 2 * COMMON_WORDS) if word in lexicon.index][:COMMON_WORDS]
    words = sorted(common, key=lexicon.index.__getitem__)
    vectors = embed(words)
    vectors = (vectors - vectors.mean(0)) @ principal_axes(vectors, USAGE_DIMENSIONS)
    known = torch.cat([broad(lexicon.terms(batch)) for batch in chunks(words, 2048)])
    layer = UsageVectors(len(words), lexicon.dimensions)
    layer.entries = torch.tensor([lexicon.index[word] for word in words], dtype=torch.int32)
    layer.codes, layer.steps = pack_nibbles(vectors)
    layer.projection = torch.linalg.solve(known.T @ known + 0.5 * torch.eye(lexicon.dimensions), known.T @ vectors).T
    return layer


def rated(column: int) -> list[Rated]:
    rows = (row for row in table("similarity") if len(row) > column)
    return [Rated(row[0], row[1], float(row[column]) / OUR_TOP_RATING) for row in rows]


def fit_mix(model: AttributeModel, lexicon: Lexicon, sets: Sequence[tuple[list[Rated], float]]) -> Mix:
    """Weights that suit every set, and are squares, so that none is negative. The first set fixes their scale."""
    examples = []
    for pairs, weight in sets:
        firsts, seconds, ratings = zip(*(pair for pair in pairs if held_out().allows_pair(*pair.words)), strict=True)
        with torch.no_grad():
            names, cosines, _ = compare(model, lexicon.terms(firsts + seconds))
        examples.append((cosines, torch.tensor(ratings), weight))
    roots = torch.full([len(names)], 0.7, requires_grad=True)
    scales, biases = torch.ones(len(sets), requires_grad=True), torch.zeros(len(sets), requires_grad=True)
    optimiser = torch.optim.LBFGS([roots, scales, biases], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = 1e-4 * (roots**4).sum() + (scales[0] - 1) ** 2
        for (inputs, ratings, weight), scale, bias in zip(examples, scales, biases, strict=True):
            value = value + weight * F.binary_cross_entropy_with_logits(scale * inputs @ roots**2 + bias, ratings)
        value.backward()
        return value

    optimiser.step(loss)
    weights = (round(weight, 3) for weight in (scales[0] * roots**2).tolist())
    return Mix(weights=dict(zip(names, weights, strict=True)), bias=round(biases[0].item(), 3))


def fit_mixes(model: AttributeModel, lexicon: Lexicon) -> None:
    related = [pair._replace(score=pair.score / MEN_TOP_RATING) for pair in men("dev")]
    model.configure(
        semantic=fit_mix(model, lexicon, [(rated(SEMANTIC_COLUMN), 1), (related, MEN_WEIGHT)]),
        visual=fit_mix(model, lexicon, [(rated(VISUAL_COLUMN), 1)]),
    )
