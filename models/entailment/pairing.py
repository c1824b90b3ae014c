"""How a pair of terms chooses its senses."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.entailment.features import (
    FEATURES,
    Paths,
    TermFeatures,
    TermTraits,
    path_features,
    scaled_log,
    sense_features,
)
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.lexicon import RARE_SENSES, SENSES_KEPT, Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.space import Terms

# A pair of senses scores by how usual each is, how alike they are, and whether the taxonomy links them.
PRIOR_WEIGHT = 0.5  # of a sense's log probability
HINTED_PRIOR_WEIGHT = 2.0  # the same, once a hint, a sentence or a modifier has spoken
ALIKE_WEIGHT = 6.0  # of the two senses' cosine
PATH_BONUS = 3.5
SAME_POS_BONUS = 2.0
RARE_ALIKE = 0.45  # assumed of linked senses that are too rare to be worth comparing
SENSES = SENSES_KEPT + RARE_SENSES
MOST_STEPS = 32
BLEND = 0.25  # the share of a term's other senses in what the network sees


class Pairing(NamedTuple):
    """Each has a row for the first words and one for the second."""

    slots: Tensor  # (2, pairs): the chosen senses
    candidates: Tensor  # the same, as the space numbers them
    features: Tensor  # (2, pairs, FEATURES)


class UsualSenses(NamedTuple):
    """The paper's setting: each term has one vector, and a pair's features are all 0."""

    terms: Terms

    def inputs(self, slots: Tensor) -> Tensor:
        return self.terms.vectors[slots // SENSES]

    def pair(self, rows1: Tensor, rows2: Tensor, *, taxonomy: bool = True) -> Pairing:
        rows = listed(rows1, rows2)
        return Pairing(
            rows * SENSES, self.terms.candidates[rows, 0], self.terms.weights.new_zeros(*rows.shape, FEATURES)
        )


def listed(rows1: Tensor, rows2: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(rows1, rows2)).flatten(1)


class SenseOptions:
    """The senses that a batch of terms can take in pairs. A slot is a term's row times SENSES, plus a column."""

    def __init__(self, terms: Terms, opposites: Tensor) -> None:
        lexicon = terms.space
        assert isinstance(lexicon, Lexicon)
        self.terms, self.lexicon, self.taxonomy, self.opposites = terms, lexicon, lexicon.taxonomy, opposites
        self.candidates, self.weights = lexicon.all_senses(terms)
        self.senses, self.pos = lexicon.rows(self.candidates), lexicon.pos.take(self.candidates)
        unlisted, hinted = upload([(not r.listed, r.needs_encoder) for r in terms.readings], self.pos.device).T
        self.usualness = torch.where(hinted > 0, HINTED_PRIOR_WEIGHT, PRIOR_WEIGHT)[:, None] * self.weights.log()

        # One sorted number for each path up from each sense, so that a search finds a term's likeliest first.
        rows, columns = self.weights.nonzero().T[..., None]
        senses = self.senses.take(rows * SENSES + columns)[:, 0]
        above, heights = (torch.embedding(table, senses) for table in (self.taxonomy.above, self.taxonomy.heights))
        keys = self.key(rows, above) + columns * MOST_STEPS + heights
        self.keys = F.pad(keys[above >= 0].sort().values, (0, 1), value=2**62)

        doubt = drift = torch.zeros_like(self.weights[:, 0])
        if terms.adjustment:
            usual, head = terms.sense_vectors[:, 0], lexicon.sense_vectors(self.senses[:, 0])
            doubt, drift = unlisted * (1 - usual.norm(dim=1)), unlisted * (1 - F.cosine_similarity(usual, head))
        traits = TermTraits(
            is_unlisted=unlisted,
            ambiguity=1 - self.weights[:, 0],
            log_senses=self.weights.count_nonzero(1).log() / 2,
            encoder_doubt=5 * doubt,
            drift_from_head=3 * drift,
        )
        self.traits = torch.stack(traits, dim=1)
        self.breadth = (self.weights * self.taxonomy.breadth[self.senses]).sum(1)

    def key(self, rows: Tensor, senses: Tensor) -> Tensor:
        return (rows * len(self.taxonomy.above) + senses) * (SENSES * MOST_STEPS)

    def inputs(self, slots: Tensor) -> Tensor:
        """What the network sees of each slot."""
        rows, vectors = slots // SENSES, self.lexicon.sense_vectors(self.senses.take(slots))
        if adjustment := self.terms.adjustment:
            vectors = torch.embedding(adjustment.shifts, rows).addcmul_(adjustment.kept[rows], vectors)
        return vectors.lerp_(torch.embedding(self.terms.blends, rows), BLEND)

    def pair(self, rows1: Tensor, rows2: Tensor, *, taxonomy: bool = True) -> Pairing:
        """Pair the terms at `rows1` with those at `rows2`. The two broadcast, so a column and a row give a grid."""
        vectors = self.terms.sense_vectors.flatten(1)
        sides = (torch.embedding(vectors, rows).unflatten(-1, (SENSES_KEPT, -1)) for rows in (rows1, rows2))
        alike, rows = torch.einsum("...kd,...ld->...kl", *sides).flatten(0, -3), listed(rows1, rows2)
        weights = torch.embedding(self.weights, rows)
        wanted = self.key(rows[..., None], torch.embedding(self.senses, rows.flip(0)))
        beyond = (self.keys.take(torch.searchsorted(self.keys, wanted)) - wanted).clamp_(max=SENSES * MOST_STEPS).int()
        found = (beyond < SENSES * MOST_STEPS) & (weights.flip(0) > 0) & taxonomy
        paths = Paths(found, (beyond // MOST_STEPS * found).long(), beyond % MOST_STEPS)

        columns, closeness = self.choose(rows, alike, paths)
        slots = rows * SENSES + columns
        candidates, weight, usual = self.candidates.take(slots), self.weights.take(slots), weights[..., :SENSES_KEPT]
        overall = (usual[0, :, :, None] * alike * usual[1, :, None]).sum((1, 2))
        features: list[Tensor] = [
            *TermFeatures(
                weight=weight,
                log_weight=scaled_log(weight),
                log_rank=self.lexicon.rank.take(candidates).clamp(min=1).log() / 2,
                is_verb=self.pos.take(slots) == POS_BITS["v"],
                sense_cosine=2 * closeness.expand_as(rows),
                mean_cosine=2 * overall.expand_as(rows),
            ),
            *torch.embedding(self.traits, rows).unbind(-1),
        ]
        if taxonomy:
            features += path_features(paths, weights, self.breadth.take(rows))
            features += sense_features(self.taxonomy, self.senses.take(slots), self.opposites)
        return Pairing(slots, candidates, F.pad(torch.stack(features, dim=2), (0, FEATURES - len(features))))

    def choose(self, rows: Tensor, alike: Tensor, paths: Paths) -> tuple[Tensor, Tensor]:
        """The best columns, among all pairs of usual senses and the two ends of each path, and how alike they are."""
        every = torch.arange(SENSES, device=rows.device)
        usual = torch.cartesian_prod(every[:SENSES_KEPT], every[:SENSES_KEPT]).T[:, None].expand(*rows.shape, -1)
        (up, down), ends = paths.columns, every.expand_as(paths.columns[0])
        options = torch.cat([usual, torch.stack([up, ends]), torch.stack([ends, down])], dim=2)
        slots, places = options + rows[..., None] * SENSES, options.clamp(max=SENSES_KEPT)
        alike = F.pad(alike, (0, 1, 0, 1), value=RARE_ALIKE).flatten(1)
        closeness = alike.gather(1, places[0] * (SENSES_KEPT + 1) + places[1])
        linked = F.pad(torch.where(torch.cat([*paths.found], dim=1), PATH_BONUS, -torch.inf), (SENSES_KEPT**2, 0))
        same_pos = torch.bitwise_and(*self.pos.take(slots)) > 0
        fit = self.usualness.take(slots).sum(0) + ALIKE_WEIGHT * closeness + linked + SAME_POS_BONUS * same_pos
        best = fit.argmax(1, keepdim=True)
        return options.gather(2, best.expand(2, -1, -1))[..., 0], closeness.gather(1, best)[:, 0]
