"""How a pair of terms chooses its senses, and what the dictionary says about those senses."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.lexicon import Lexicon
from lexsem.models.space import Terms

# A pair of senses scores by how usual each is, how alike they are, and whether the taxonomy links them.
USUAL, HINTED, ALIKE, LINKED, SAME_POS = 0.5, 2.0, 6.0, 3.5, 2.0
BLEND = 0.25  # the share of a term's other senses in what the network sees
OF_TERMS, OF_TAXONOMY = 8, 7
FEATURES = OF_TERMS + OF_TAXONOMY  # for each direction


class Side(NamedTuple):
    """What pairing needs of a batch of terms. All but `traits` have a column for each sense."""

    vectors: Tensor
    weights: Tensor
    usualness: Tensor
    pos: Tensor
    senses: Tensor
    above: Tensor
    steps: Tensor
    traits: Tensor  # being unlisted, ambiguity, the encoder's doubt, and a phrase's distance from its head

    @classmethod
    def of(cls, terms: Terms) -> "Side":
        lexicon, weights = terms.space, terms.weights
        assert isinstance(lexicon, Lexicon)
        flags = [(not r.listed, HINTED if r.needs_encoder else USUAL) for r in terms.readings]
        unlisted, firmness = weights.new_tensor(flags).T
        senses = lexicon.sense[terms.candidates]
        vectors = terms.sense_vectors
        doubt, drift = 1 - vectors[:, 0].norm(dim=1), torch.zeros_like(unlisted)
        if unlisted.any():
            drift = unlisted * (1 - F.cosine_similarity(vectors[:, 0], lexicon.sense_vectors(senses[:, 0])))
        traits = torch.stack([unlisted, 1 - weights[:, 0], 5 * doubt, 3 * drift], dim=1)
        usualness = firmness[:, None] * weights.log()
        return cls(
            vectors, weights, usualness, lexicon.pos[terms.candidates], senses, *lexicon.taxonomy.above(senses), traits
        )

    def take(self, rows: Tensor) -> "Side":
        if rows.numel() == len(self.weights) and torch.equal(
            rows.flatten(), torch.arange(rows.numel(), device=rows.device)
        ):
            return Side(*(column.unflatten(0, rows.shape) for column in self))  # every row in order needs no copy
        return Side(*(column[rows] for column in self))


class Pairing(NamedTuple):
    """`slots` are each side's chosen sense, counted over all its terms' senses. `features` are (pairs, 2, FEATURES)."""

    slots1: Tensor
    slots2: Tensor
    features: Tensor


def sense_inputs(terms: Terms, slots: Tensor) -> Tensor:
    senses = terms.sense_vectors.flatten(0, 1)[slots]
    return senses.lerp(terms.blends[slots // terms.weights.shape[1]], BLEND)


def pair(
    lexicon: Lexicon, first: Side, second: Side, rows1: Tensor, rows2: Tensor, *, taxonomy: bool = True
) -> Pairing:
    """Pair the terms at `rows1` with those at `rows2`. The two broadcast, so a column and a row give a grid."""
    a, b = first.take(rows1), second.take(rows2)
    width = a.weights.shape[-1]
    alike = torch.einsum("...kd,...ld->...kl", a.vectors, b.vectors)
    up = (a.above[..., :, None, :] == b.senses[..., None, :, None]).any(-1) & taxonomy
    down = (b.above[..., None, :, :] == a.senses[..., :, None, None]).any(-1) & taxonomy
    fit = ALIKE * alike + LINKED * (up | down) + SAME_POS * (a.pos[..., :, None] & b.pos[..., None, :] > 0)
    best = (a.usualness[..., :, None] + b.usualness[..., None, :] + fit).flatten(-2).argmax(-1)
    slots1, slots2 = (rows1 * width + best // width).flatten(), (rows2 * width + best % width).flatten()
    chances = a.weights[..., :, None] * b.weights[..., None, :]
    closeness = alike.flatten(-2).gather(-1, best[..., None]).flatten()
    overall = (chances * alike).sum((-2, -1)).flatten()
    above1, above2 = first.above.flatten(0, 1)[slots1], second.above.flatten(0, 1)[slots2]
    shared = (above1[:, :, None] == above2[:, None, :]) & (above1[:, :, None] >= 0)

    def features(side: Side, slots: Tensor, above: Tensor, other: Tensor, common: Tensor, linked: Tensor) -> Tensor:
        weights, steps = side.weights.flatten()[slots], side.steps.flatten(0, 1)[slots]
        is_other = (above == other[:, :1]) & common
        to_other, to_common = (torch.where(found, 1 / (1 + steps), 0).amax(1) for found in (is_other, common))
        of_taxonomy = [
            torch.ones_like(weights),
            is_other.any(1),
            to_other,
            to_common,
            (above >= 0).sum(1) / 10,
            (chances * linked).sum((-2, -1)).flatten(),
            (lexicon.taxonomy.is_part(above[:, :3], other[:, :1]) & (other[:, :1] >= 0)).any(1),
        ]
        of_terms = [
            weights,
            weights.clamp(min=1e-5).log() / 5,
            *side.traits[slots // width].T,
            2 * closeness,
            2 * overall,
        ]
        return F.pad(torch.stack(of_terms + of_taxonomy * taxonomy, dim=1), (0, OF_TAXONOMY * (not taxonomy)))

    ways = (
        features(first, slots1, above1, above2, shared.any(2), up),
        features(second, slots2, above2, above1, shared.any(1), down),
    )
    return Pairing(slots1, slots2, torch.stack(ways, dim=1))
