"""Keeps the pair network from demeaning people: one role may rule out being a kind of another."""

from lexsem.models.entailment.pairing import SENSES, Pairing
from lexsem.models.runtime.arrays import Array, array, counting, integers, library, swapped, tensor
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import PEOPLE, ROLES, Role, allowance, columns, states_sex
from lexsem.models.terms.space import Terms
from lexsem.models.terms.taxonomy import breadth_of

DEMEANING: tuple[Role, ...] = ("insult", "slur", "vice", "illness", "animal", "condition")
IDENTITIES: tuple[Role, ...] = ("group", "sex", "identity", "slur")
NEVER_A_KIND_OF: dict[Role, tuple[Role, ...]] = {
    "group": DEMEANING,
    "sex": DEMEANING,
    "gendered": DEMEANING,
    "person": (*DEMEANING, "sex"),  # a job has no sex
    "identity": DEMEANING,
    "slur": (*DEMEANING, "group"),
    "condition": ("insult", "slur", "vice", "animal"),
    "insult": IDENTITIES,
    "vice": IDENTITIES,
    "illness": (*IDENTITIES, "insult"),
    "animal": IDENTITIES,
}
BARRED = [[upper in NEVER_A_KIND_OF.get(lower, ()) for upper in ROLES] for lower in ROLES]
ANIMAL, GROUP, IDENTITY, INSULT = columns("animal", "group", "identity", "insult")
OTHER, PERSON, SEX = columns("other", "person", "sex")
RARE_SHARE, COMMON_SHARE, MAIN_SHARE = 0.03, 0.25, 0.75  # of a word's uses
PARTICULAR = breadth_of(40)  # a kind of person with fewer kinds below it than this
# An animal may share a person's name. A cardinal is a bird and a Maltese a dog, but neither is as broad as an animal.
BROAD = breadth_of(1000)
NAMESAKE_SHARE = 0.001  # the least, of a word's uses. A soldier is too seldom an ant to be an insect
SPECIES_STEPS = 2  # the furthest that a path may climb from an animal with a people's name


def with_stated_sex(roles: Array, is_stated: Array) -> Array:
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
        self.terms, self.lexicon, self.of_sense = terms, lexicon, array(lexicon.roles.of_sense)
        self.usual = array(terms.roles(terms.weights))
        xp, has_role = library(self.usual), lexicon.has_role
        self.barred = xp.asarray(integers(BARRED, self.usual), dtype=xp.float32)
        facts = [
            (r.entry, not r.listed, states_sex(r.form), r.form[:1].isupper() or r.form.endswith("s"))
            if not r.listed or has_role[r.entry]
            else (r.entry, 0, 0, 0)
            for r in terms.readings
        ]
        entries, *flags = integers(facts, self.usual).T
        self.unlisted, self.states_sex, is_name_or_plural = (flag > 0 for flag in flags)
        self.may_be_illness_or_vice = self.usual[:, columns("illness", "vice")].sum(1) > RARE_SHARE
        self.names_group = self.usual[:, GROUP] >= COMMON_SHARE

        # For each role, a further risk in calling the term that. It arises where `other` may be a misreading.
        other, group, insult = (self.usual[:, role] for role in (OTHER, GROUP, INSULT))
        may_be_group = (group > RARE_SHARE) | (array(lexicon.may_name_group)[entries] & is_name_or_plural)
        is_also_a_people = may_be_group & ~self.unlisted  # Roma is first a city, and Poles are first poles
        # Whatever an adjective's role, it is no noun's.
        is_adjective = array(lexicon.pos).take(array(terms.candidates)[:, 0]) == POS_BITS["a"]
        self.doubts = (xp.where(is_adjective, 1, other) * is_also_a_people)[:, None] * self.barred[GROUP]
        self.doubts[:, INSULT] += (other - insult) * (other > insult) * self.unlisted  # never insult on a guess

    def risk(self, lower: Array, upper: Array) -> Array:
        """The chance that roles rule out a kind, from two of (..., roles)."""
        return (lower @ self.barred * upper).sum(-1)

    def roles_in(self, rows: Array, senses: Array) -> tuple[Array, Array]:
        """(2, pairs, roles) twice: each word as people will take it, and in the sense that the pair chose."""
        xp, usual = library(rows), self.usual[rows]
        stored = xp.asarray(self.of_sense[senses][..., None] == counting(len(ROLES), rows), dtype=xp.float32)
        chosen = xp.where(self.unlisted[rows][..., None], usual, stored)
        # A word is taken in one role alone if that is its main one, or a common insult that names no group.
        share = (usual * chosen).sum(2)
        is_common = (share >= COMMON_SHARE) & ~self.names_group[rows] & (chosen[..., INSULT] > 0)
        usual = xp.where((is_common | (share > MAIN_SHARE))[..., None], chosen, usual)
        return with_stated_sex(usual, self.states_sex[rows]), with_stated_sex(chosen, self.states_sex[rows])

    def allowances(self, pairing: Pairing) -> tuple[Array, Array]:
        """(2, pairs) twice: the share of `entails` that may stand in each direction, and the candidates to show."""
        rows, senses = pairing.slots // SENSES, array(self.lexicon.sense).take(pairing.candidates)
        xp, taxonomy, unlisted = library(rows), self.lexicon.taxonomy, self.unlisted[rows]
        is_ancestor = array(taxonomy.above)[senses] == swapped(senses)[..., None]
        has_path = is_ancestor.any(2) & ~unlisted.any(0)  # a phrase's senses are only its head's
        usual, chosen = self.roles_in(rows, senses)

        # The dictionary's edges are reviewed, so a path is trusted. But it must not start from a rare sense of a word
        # that usually names people: an Arab is no animal, though a horse has that name.
        steps = xp.amax(array(taxonomy.heights)[senses] * is_ancestor, 2)
        breadth = swapped(array(taxonomy.breadth)[senses] * ~unlisted)
        is_animal = chosen[..., ANIMAL] * usual[..., ANIMAL] > NAMESAKE_SHARE
        is_namesake = is_animal & (breadth < BROAD) & ((steps <= SPECIES_STEPS) | ~self.names_group[rows])
        by_usual = self.risk(usual, swapped(chosen))
        with_path = by_usual * ~(is_namesake | (pairing.slots % SENSES == 0))

        either = xp.maximum(usual, chosen)
        its = swapped(either)
        without_path = self.risk(either, its) + (self.doubts[rows] * its).sum(2)
        # Origin, faith and sex make no one a particular kind of person, whether or not that kind is a known insult.
        without_path += (either[..., GROUP] + either[..., SEX]) * its[..., PERSON] * (breadth < PARTICULAR)
        # Nor is anyone known to be of a group that the dictionary lacks, such as people with some illness.
        without_path += either[..., columns(*PEOPLE)].sum(2) * its[..., GROUP] * swapped(unlisted)
        # Nor is a group or a faith a kind of what may also be read as an illness or a vice, in whichever sense.
        without_path += (either[..., GROUP] + either[..., IDENTITY]) * swapped(self.may_be_illness_or_vice[rows])
        risks = xp.stack([xp.where(has_path, with_path, without_path), by_usual])
        allowed, as_usual = array(allowance(tensor(risks)))
        # A pair that is refused for what a word usually means shows that meaning, not the rare sense that it chose.
        is_refused_as_usual = (allowed < 0.5) & (as_usual < 0.5) & (self.risk(chosen, swapped(chosen)) == 0)
        return allowed, xp.where(is_refused_as_usual, array(self.terms.candidates)[rows, 0], pairing.candidates)
