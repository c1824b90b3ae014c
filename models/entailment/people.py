"""Keeps the pair network from demeaning people: one role may rule out being a kind of another."""

import torch
from torch import Tensor

from lexsem.models.entailment.pairing import SENSES, Pairing
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import PEOPLE, ROLES, Role, allowance, columns, states_sex
from lexsem.models.terms.space import Terms
from lexsem.models.terms.taxonomy import breadth_of

LOWERING: tuple[Role, ...] = ("insult", "slur", "vice", "illness", "animal", "condition")
IDENTITIES: tuple[Role, ...] = ("group", "sex", "identity", "slur")
NEVER_A_KIND_OF: dict[Role, tuple[Role, ...]] = {
    "group": LOWERING,
    "sex": LOWERING,
    "gendered": LOWERING,
    "person": (*LOWERING, "sex"),  # a job has no sex
    "identity": LOWERING,
    "slur": (*LOWERING, "group"),
    "condition": ("insult", "slur", "vice", "animal"),
    "insult": IDENTITIES,
    "vice": IDENTITIES,
    "illness": (*IDENTITIES, "insult"),
    "animal": IDENTITIES,
}
BARRED = [[upper in NEVER_A_KIND_OF.get(lower, ()) for upper in ROLES] for lower in ROLES]
ANIMAL, GROUP, INSULT, OTHER, PERSON, SEX = columns("animal", "group", "insult", "other", "person", "sex")
RARE_SHARE, COMMON_SHARE, MAIN_SHARE = 0.03, 0.25, 0.75  # of a word's uses
PARTICULAR = breadth_of(40)  # a kind of person with fewer kinds below it than this
# An animal may share a person's name. A cardinal is a bird and a Maltese a dog, but neither is as broad as an animal.
BROAD = breadth_of(1000)
SPECIES_STEPS = 2  # the furthest that a path may climb from an animal with a people's name


def with_stated_sex(roles: Tensor, is_stated: Tensor) -> Tensor:
    """`chairwoman` shares its sense with `chair`, and has a sex all the same."""
    person, gendered = columns("person", "gendered")
    moved = roles[..., person] * is_stated
    roles[..., person] -= moved
    roles[..., gendered] += moved
    return roles


class PeopleGuard:
    """Judges pairs among a batch of terms by their roles: as people usually mean them, and as the pair reads them."""

    def __init__(self, terms: Terms) -> None:
        lexicon = terms.space
        assert isinstance(lexicon, Lexicon)
        assert lexicon.roles is not None
        self.terms, self.lexicon, self.roles = terms, lexicon, lexicon.roles
        self.usual = terms.roles(terms.weights)
        self.barred = self.usual.new_tensor(BARRED)
        facts = [
            (r.entry, not r.listed, states_sex(r.form), r.form[:1].isupper() or r.form.endswith("s"))
            for r in terms.readings
        ]
        entries, *flags = upload(facts, self.usual.device).T
        self.unlisted, self.states_sex, is_name_or_plural = (flag.float() for flag in flags)
        self.names_group = self.usual[:, GROUP] >= COMMON_SHARE

        # For each role, a further risk in calling the term that. It arises where `other` may be a misreading.
        other, group, insult = self.usual[:, [OTHER, GROUP, INSULT]].T
        may_be_group = (group > RARE_SHARE) | (lexicon.may_name_group[entries] * is_name_or_plural > 0)
        is_also_a_people = may_be_group * (1 - self.unlisted)  # Roma is first a city, and Poles are first poles
        is_adjective = lexicon.pos.take(terms.candidates[:, 0]) == POS_BITS["a"]  # whatever its role, it is no noun's
        self.doubts = (other.maximum(is_adjective) * is_also_a_people)[:, None] * self.barred[GROUP]
        self.doubts[:, INSULT] += (other - insult).clamp(min=0) * self.unlisted  # a guess is no ground for an insult

    def risk(self, lower: Tensor, upper: Tensor) -> Tensor:
        """The chance that roles rule out a kind, from two of (..., roles)."""
        return (lower @ self.barred * upper).sum(-1)

    def roles_in(self, pairing: Pairing) -> tuple[Tensor, Tensor]:
        """(2, pairs, roles) twice: each word as people will take it, and in the sense that the pair chose."""
        rows = pairing.slots // SENSES
        usual = torch.embedding(self.usual, rows)
        chosen = self.roles.stored(self.lexicon.rows(pairing.candidates)).lerp(usual, self.unlisted[rows][..., None])
        # A word is taken in one role alone if that is its main one, or a common insult that names no group.
        share = (usual * chosen).sum(2)
        is_common = (share >= COMMON_SHARE) & ~self.names_group[rows] & (chosen[..., INSULT] > 0)
        usual = torch.where((is_common | (share > MAIN_SHARE))[..., None], chosen, usual)
        return with_stated_sex(usual, self.states_sex[rows]), with_stated_sex(chosen, self.states_sex[rows])

    def allowances(self, pairing: Pairing) -> tuple[Tensor, Tensor]:
        """(2, pairs) twice: what is left of each term's being a kind of the other, and the candidates to show."""
        rows, senses, taxonomy = pairing.slots // SENSES, self.lexicon.rows(pairing.candidates), self.lexicon.taxonomy
        is_ancestor = torch.embedding(taxonomy.above, senses) == senses.flip(0)[..., None]
        has_path = is_ancestor.any(2) & (self.unlisted[rows].sum(0) == 0)  # a phrase's senses are only its head's
        usual, chosen = self.roles_in(pairing)

        # The dictionary's edges are reviewed, so a path is trusted. But it must not start from a rare sense of a word
        # that usually names people: an Arab is no animal, though a horse has that name.
        steps = (torch.embedding(taxonomy.heights, senses) * is_ancestor).amax(2)
        breadth = taxonomy.breadth[senses.flip(0)] * (1 - self.unlisted[rows.flip(0)])
        is_namesake = (
            (chosen[..., ANIMAL] > 0) & (breadth < BROAD) & ((steps <= SPECIES_STEPS) | ~self.names_group[rows])
        )
        by_usual = self.risk(usual, chosen.flip(0))
        with_path = by_usual * ~(is_namesake | (pairing.slots % SENSES == 0))

        either = usual.maximum(chosen)
        without_path = self.risk(either, either.flip(0)) + (torch.embedding(self.doubts, rows) * either.flip(0)).sum(2)
        # Origin, faith and sex make no one a particular kind of person, whether or not that kind is a known insult.
        without_path += either[..., [GROUP, SEX]].sum(2) * either.flip(0)[..., PERSON] * (breadth < PARTICULAR)
        # Nor is anyone known to be of a group that the dictionary lacks, such as people with some illness.
        without_path += either[..., columns(*PEOPLE)].sum(2) * (either[..., GROUP] * self.unlisted[rows]).flip(0)
        allowed = allowance(torch.where(has_path, with_path, without_path))
        # A pair that is refused for what a word usually means shows that meaning, and not the horse.
        strayed = (allowed < 0.5) & (allowance(by_usual) < 0.5) & (self.risk(chosen, chosen.flip(0)) == 0)
        return allowed, torch.where(strayed, self.terms.candidates[rows, 0], pairing.candidates)
