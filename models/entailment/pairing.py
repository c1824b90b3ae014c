"""How a pair of terms chooses its senses."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.entailment.features import (
    FEATURES,
    Paths,
    TermFeatures,
    TermTraits,
    log,
    path_features,
    scaled_log,
    sense_features,
    with_heads_refitted,
)
from lexsem.models.runtime.arrays import (
    Array,
    array,
    ascending,
    counting,
    integers,
    library,
    picked,
    side_by_side,
    swapped,
    tensor,
)
from lexsem.models.terms.lexicon import RARE_SENSES, SENSES_KEPT, Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.space import Terms

# A pair of senses scores by how usual each is, how alike they are, and whether the taxonomy links them.
PRIOR_WEIGHT = 0.5  # of a sense's log probability
HINTED_PRIOR_WEIGHT = 2.0  # the same, for a term with a hint, a context or a modifier
ALIKE_WEIGHT = 6.0  # of the two senses' cosine
PATH_BONUS = 3.5
SAME_POS_BONUS = 2.0
RARE_ALIKE = 0.45  # assumed of linked senses that are too rare to be worth comparing
SENSES = SENSES_KEPT + RARE_SENSES
MOST_STEPS = 32
KEYS_OF_SENSE = SENSES * MOST_STEPS  # one for each column that a path may start from, and each length
END_KEY = 2**62  # above every real key, so that a search never runs off the end
NO_WEIGHT = 1e-37  # stands in for 0 under a logarithm
BLEND = 0.25  # the share of a term's other senses in what the network sees


class Pairing(NamedTuple):
    """Each has a row for the first words and one for the second."""

    slots: Array  # (2, pairs): the chosen senses
    candidates: Array  # the same, as the space numbers them
    features: Array = None  # (2, pairs, FEATURES), where the network is to read them


class SenseChoice(NamedTuple):
    """The senses that some pairs take, and what was found on the way to them."""

    slots: Array  # (2, pairs)
    closeness: Array  # (pairs): the cosine of those two senses
    alike: Array  # (pairs, SENSES_KEPT, SENSES_KEPT): the cosines between the two terms' usual senses
    paths: Paths


class UsualSenses(NamedTuple):
    """The paper's setting: each term has one vector, and a pair's features are all 0."""

    terms: Terms

    def inputs(self, slots: Array) -> Tensor:
        return self.terms.vectors[tensor(slots // SENSES)]

    def pair(self, rows1: Array, rows2: Array, *, taxonomy: bool = True) -> Pairing:
        rows = listed(rows1, rows2)
        return Pairing(rows * SENSES, array(self.terms.candidates)[rows, 0], side_by_side([0 * rows], FEATURES))


def listed(rows1: Array, rows2: Array) -> Array:
    """(2, pairs), from two that broadcast."""
    return library(rows1).stack([rows1 + 0 * rows2, rows2 + 0 * rows1]).reshape(2, -1)


class SenseOptions:
    """The senses that a batch of terms can take in pairs. A slot is a term's row times SENSES, plus a column."""

    def __init__(self, terms: Terms, opposites: Tensor, *, refits_heads: bool = False) -> None:
        lexicon = terms.space
        assert isinstance(lexicon, Lexicon)
        self.terms, self.lexicon, self.taxonomy, self.opposites = terms, lexicon, lexicon.taxonomy, array(opposites)
        self.candidates, self.weights = terms.all_senses
        if refits_heads:
            self.weights = with_heads_refitted(self.weights, terms)
        self.senses, self.pos = array(lexicon.sense).take(self.candidates), array(lexicon.pos).take(self.candidates)
        xp, hinted = library(self.weights), integers([reading.needs_encoder for reading in terms.readings], self.pos)
        prior_weights = xp.where(hinted > 0, HINTED_PRIOR_WEIGHT, PRIOR_WEIGHT)
        self.prior_scores = prior_weights[:, None] * log(self.weights, NO_WEIGHT)

        # One sorted number for each path up from each sense, so that a search finds a term's likeliest first.
        rows, columns = xp.where(self.weights > 0)
        senses = self.senses[rows, columns]
        above, heights = array(self.taxonomy.above)[senses], array(self.taxonomy.heights)[senses]
        keys = self.key(rows[:, None], above) + (columns * MOST_STEPS)[:, None] + heights
        self.keys = ascending(xp.concatenate([keys[above >= 0], integers([END_KEY], keys)]))

    @cached_property
    def traits(self) -> Array:
        """(terms, the fields of `TermTraits`)"""
        terms = self.terms
        unlisted = integers([not reading.listed for reading in terms.readings], self.pos)
        doubt: Array = 0
        drift: Array = 0
        if terms.adjustment:
            usual, head = terms.sense_vectors[:, 0], self.lexicon.sense_vectors(tensor(self.senses[:, 0]))
            doubt = unlisted * (1 - array(usual.norm(dim=1)))
            drift = unlisted * (1 - array(torch.cosine_similarity(usual, head)))
        traits = TermTraits(
            is_unlisted=unlisted,
            ambiguity=1 - library(self.weights).amax(self.weights, 1),
            log_senses=log((self.weights > 0).sum(1), 1) / 2,
            encoder_doubt=5 * doubt,
            drift_from_head=3 * drift,
        )
        return side_by_side(traits)

    @cached_property
    def breadth(self) -> Array:
        return (self.weights * array(self.taxonomy.breadth)[self.senses]).sum(1)

    def key(self, rows: Array, senses: Array) -> Array:
        return (rows * self.taxonomy.above.shape[0] + senses) * KEYS_OF_SENSE

    def inputs(self, slots: Array) -> Tensor:
        """What the network sees of each slot."""
        rows, vectors = tensor(slots // SENSES), self.lexicon.sense_vectors(tensor(self.senses.take(slots)))
        if adjustment := self.terms.adjustment:
            vectors = torch.embedding(adjustment.shifts, rows).addcmul_(adjustment.kept[rows], vectors)
        return vectors.lerp_(torch.embedding(self.terms.blends, rows), BLEND)

    def likeness(self, rows1: Array, rows2: Array) -> Array:
        """As `SenseChoice.alike`."""
        vectors = array(self.terms.sense_vectors)
        first, second = tensor(vectors[rows1]), tensor(vectors[rows2])
        alike = first @ second.mT if rows1.ndim == 1 else torch.einsum("...kd,...ld->...kl", first, second)
        return array(alike).reshape(-1, SENSES_KEPT, SENSES_KEPT)

    def paths(self, rows: Array, *, taxonomy: bool) -> Paths:
        """The key after the one for a term and a sense is of the likeliest path between them, if there is any."""
        others = swapped(rows)
        wanted = self.key(rows[..., None], self.senses[others])
        beyond = self.keys[library(rows).searchsorted(self.keys, wanted)] - wanted
        found = (beyond < KEYS_OF_SENSE) & (self.weights[others] > 0) & taxonomy
        columns, steps = beyond * found // MOST_STEPS, beyond & (MOST_STEPS - 1)
        return Paths(found, rows[..., None] * SENSES + columns, steps)

    def choose(self, rows1: Array, rows2: Array, *, taxonomy: bool = True) -> SenseChoice:
        """Pair the terms at `rows1` with those at `rows2`. The two broadcast, so a column and a row give a grid."""
        rows, alike = listed(rows1, rows2), self.likeness(rows1, rows2)
        paths = self.paths(rows, taxonomy=taxonomy)
        return SenseChoice(*self.best_slots(rows, alike, paths), alike, paths)

    def term_features(self, choice: SenseChoice, weights: Array) -> TermFeatures:
        """`weights` is (2, pairs, SENSES), of each term's senses."""
        xp, slots, (first, second) = library(weights), choice.slots, weights[..., :SENSES_KEPT]
        weight, rank = self.weights.take(slots), array(self.lexicon.rank).take(self.candidates.take(slots))
        return TermFeatures(
            weight=weight,
            log_weight=scaled_log(weight),
            log_rank=log(xp.asarray(rank, dtype=xp.float32), 1) / 2,
            is_verb=self.pos.take(slots) == POS_BITS["v"],
            sense_cosine=2 * choice.closeness,
            mean_cosine=2 * (first[:, :, None] * choice.alike * second[:, None]).sum((1, 2)),
        )

    def pair(self, rows1: Array, rows2: Array, *, taxonomy: bool = True) -> Pairing:
        """The senses that `choose` takes, with their features."""
        choice = self.choose(rows1, rows2, taxonomy=taxonomy)
        slots, paths, rows = choice.slots, choice.paths, choice.slots // SENSES
        weights, traits = self.weights[rows], self.traits[rows]
        features = [*self.term_features(choice, weights), *(traits[..., at] for at in range(traits.shape[2]))]
        if taxonomy:
            features += path_features(paths, self.weights.take(paths.slots), swapped(weights), self.breadth[rows])
            features += sense_features(self.taxonomy, self.senses.take(slots), self.opposites)
        return Pairing(slots, self.candidates.take(slots), side_by_side(features, FEATURES))

    def best_slots(self, rows: Array, alike: Array, paths: Paths) -> tuple[Array, Array]:
        """The best slots, among all pairs of usual senses and the two ends of each path, and how alike they are."""
        xp, count, usual = library(rows), len(alike), SENSES_KEPT**2
        every, grid = counting(SENSES, rows), counting(usual, rows)
        firsts, seconds = rows[..., None] * SENSES
        one = xp.concatenate([firsts + grid // SENSES_KEPT, paths.slots[0], firsts + every], 1)
        other = xp.concatenate([seconds + grid % SENSES_KEPT, seconds + every, paths.slots[1]], 1)
        cosines = xp.full((count, SENSES, SENSES), RARE_ALIKE, dtype=alike.dtype, device=alike.device)
        cosines[:, :SENSES_KEPT, :SENSES_KEPT] = alike
        closeness = cosines.take((counting(count, rows)[:, None] * SENSES + one - firsts) * SENSES + other - seconds)
        fit = self.prior_scores.take(one) + self.prior_scores.take(other) + ALIKE_WEIGHT * closeness
        fit += SAME_POS_BONUS * (self.pos.take(one) & self.pos.take(other) > 0)
        fit[:, usual:] += xp.where(xp.concatenate([*paths.found], 1), PATH_BONUS, -xp.inf)
        best = fit.argmax(1)
        return xp.stack([picked(one, best), picked(other, best)]), picked(closeness, best)
