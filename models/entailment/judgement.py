"""What is known of some pairs, and how the pair network's logits become that."""

from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor

from lexsem.models.api.results import DECIMALS, Relation
from lexsem.models.entailment.composition import BothWays, Composer, Pair
from lexsem.models.entailment.degree import DegreeInputs
from lexsem.models.entailment.pairing import SENSES, Pairing
from lexsem.models.entailment.people import PeopleGuard
from lexsem.models.entailment.rival_groups import are_rivals, groups_of
from lexsem.models.runtime.arrays import Array, array, integers, library, side_by_side, swapped, tensor
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import Terms

RELATIONS: tuple[Relation, ...] = get_args(Relation)
HYPERNYM, HYPONYM, SYNONYM, UNRELATED = map(RELATIONS.index, ("hypernym", "hyponym", "synonym", "unrelated"))
KINDS = [HYPERNYM, HYPONYM, SYNONYM]
NO_KINDS = np.array([at for at in range(len(RELATIONS)) if at not in KINDS])
PARTS_AT_ONCE = 2048  # pairs of phrases' parts, which bounds the memory
SURE_LENGTH = 0.8  # the length of a vector that the encoder is sure of. A guess has a shorter one
IDENTITY_LOGIT = 60  # outweighs any output of the network, so that a sense is always its own synonym
ABSENT_LOGIT = -30  # for a relation that cannot hold, or that a network was not trained to tell


class Judgement(NamedTuple):
    pairing: Pairing
    probabilities: Tensor  # (pairs, relations)
    evidence: DegreeInputs
    same: Tensor  # whether the two are one word in one sense
    allowed: Tensor  # the share of `entails` that the rules let stand, from 0 to 1
    is_composed: Tensor | None = None  # whether the answer was put together from those for a phrase's parts

    @property
    def entails(self) -> Tensor:
        return self.probabilities[:, HYPERNYM] + self.probabilities[:, SYNONYM]


Judge = Callable[[Tensor, Tensor], Judgement]


def verdicts(probabilities: Tensor) -> tuple[Tensor, Tensor]:
    """On the CPU: the relation and `entails`, decided together so that they cannot disagree."""
    chances = probabilities.numpy()
    up, down = ((chances[:, at] + chances[:, SYNONYM]).astype(float).round(DECIMALS) for at in (HYPERNYM, HYPONYM))
    kinds = np.where(up > 0.5, np.where(down > 0.5, SYNONYM, HYPERNYM), HYPONYM)
    others = NO_KINDS[chances[:, NO_KINDS].argmax(1)]
    return tensor(np.where(np.maximum(up, down) > 0.5, kinds, others)), tensor(up)


def by_relation(upward: Array, downward: Array) -> Array:
    """(pairs, relations), from the allowances of the two directions. Any relation but those two needs both."""
    both = library(upward).minimum(upward, downward)
    return side_by_side([{"hypernym": upward, "hyponym": downward}.get(name, both) for name in RELATIONS])


class Rules:
    """What overrules the network, for pairs within a batch: identity, closed or rival groups, roles, misreadings."""

    def __init__(self, terms: Terms, *, needs_guard: bool, doubts_encoder: bool) -> None:
        self.space, like = terms.space, array(terms.weights)
        self.guard = PeopleGuard(terms) if needs_guard and terms.space.roles else None
        # Added to candidates, these keep an unlisted term apart from its head, and from others with that head.
        self.spellings = integers([0 if r.listed else hash(r.form.lower()) >> 2 for r in terms.readings], like)
        self.groups = None  # (2, terms): each term's continents and faiths, as a member and as a category
        if isinstance(self.space, Lexicon) and any(groups := groups_of(self.space, terms.readings)):
            # An unlisted category may only mention one: a Brazilian chef may be an Italian restaurant worker.
            as_categories = [bits * reading.listed for bits, reading in zip(groups, terms.readings, strict=True)]
            self.groups = integers([groups, as_categories], like)
        self.misread = None  # the chance that the encoder has misread each term, if any has no listed head
        if doubts_encoder and any(headless := [not reading.entry for reading in terms.readings]):
            self.misread = (SURE_LENGTH - array(terms.blends.norm(dim=1))).clip(0, None) * integers(headless, like)

    def ruled_out(self, pairing: Pairing, rows: Array) -> Array | None:
        """(2, pairs): whether each term cannot be a kind of the other, which is closed or of a rival group."""
        found = None if self.groups is None else are_rivals(self.groups[0][rows], self.groups[1][swapped(rows)])
        if isinstance(self.space, Lexicon) and self.space.taxonomy.is_closed is not None:
            is_outside = self.space.taxonomy.rules_out(array(self.space.sense).take(pairing.candidates))
            found = is_outside if found is None else found | is_outside
        return found

    def apply(self, pairing: Pairing, logits: Array, evidence: DegreeInputs) -> Judgement:
        xp, rows = library(logits), pairing.slots // SENSES
        one, other = pairing.candidates + self.spellings[rows]
        same = one == other
        logits[:, SYNONYM] += IDENTITY_LOGIT * same
        ruled_out = self.ruled_out(pairing, rows)
        if ruled_out is not None:
            logits[:, HYPERNYM] += ABSENT_LOGIT * ruled_out[0]
            logits[:, HYPONYM] += ABSENT_LOGIT * ruled_out[1]
            logits[:, SYNONYM] += ABSENT_LOGIT * ruled_out.any(0)
        probabilities, kept = array(tensor(logits).softmax(1)), xp.ones_like(logits)
        if self.guard:
            allowed, shown = self.guard.allowances(pairing)
            pairing, kept = pairing._replace(candidates=shown), by_relation(*allowed)
        upward = kept[:, HYPERNYM] if ruled_out is None else kept[:, HYPERNYM] * ~ruled_out[0]
        if self.misread is not None:
            kept = kept * (1 - xp.amax(self.misread[rows], 0))[:, None]
        lost = probabilities * (1 - kept) * ~same[:, None]
        probabilities -= lost
        probabilities[:, UNRELATED] += lost.sum(1)
        return Judgement(pairing, tensor(probabilities), evidence, tensor(same), tensor(upward))


def both_ways(probabilities: Tensor) -> BothWays:
    return (probabilities[:, [HYPERNYM, HYPONYM]] + probabilities[:, SYNONYM, None]).tolist()


def composed(found: Judgement, composer: Composer, whole: Judge) -> Judgement:
    """Replace the answers for phrases that join or deny. Other relations share the remaining probability."""
    rows = found.pairing.slots // SENSES
    is_composed = tensor(library(rows).isin(rows, integers(composer.composed, rows)).any(0)) & ~found.same
    if not (pairs := tensor(rows).T[is_composed].tolist()):
        return found

    def network(asked: list[Pair]) -> BothWays:
        slices = [whole(*upload(some, is_composed.device).T).probabilities for some in chunks(asked, PARTS_AT_ONCE)]
        return both_ways(torch.cat(slices))

    others = found.probabilities[is_composed]
    scores = composer.judge(list(map(tuple, pairs)), both_ways(others), network)
    up, down = others.new_tensor(scores).clamp(0, 1).T
    others[:, KINDS] = 0
    others[:, UNRELATED] += 1e-3  # so that the sum is never 0, even where the network was sure of a kind
    shares, both = others / others.sum(1, keepdim=True) * (1 - up.maximum(down))[:, None], up.minimum(down)
    shares[:, KINDS] = torch.stack([up - both, down - both, both], dim=1)
    found.probabilities[is_composed] = shares
    return found._replace(is_composed=is_composed)
