"""The senses and the terms whose roles our tables give, less those of any term that is held out."""

import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from statistics import mode
from typing import cast

import torch

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.roles import PEOPLE, Role, states_sex
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, people, wordnet
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.labels import table
from lexsem.training.people.annotations import slur_lemmas

PERSON_FILE = 18  # WordNet's noun.person
USUAL_WEIGHT = 0.15  # of the senses that a held-out word takes with it
PHRASES = 1500  # of each pattern
VICTIM_PATTERNS = ["{} victim", "{} survivor", "victim of {}", "survivor of {}", "{} victims"]
NEUTRAL_NOUNS = ["person", "people", "individual", "man", "woman", "human being"]
HOSTILE_PATTERNS = ["{} hater", "{} basher", "{}phobe", "anti-{} bigot", "{} abuser", "{} killer", "{} trafficker"]
PREFIXES = ["cyber", "bio", "eco", "arch", "super", "narco", "serial ", "online ", "petty "]
PATIENT_PATTERNS = ["person with {}", "people with {}", "child with {}", "{} patient", "{} sufferer",
                    "man who has {}", "women living with {}", "{} survivor"]  # fmt: skip


def inherited_role(sense: int, listed: dict[int, Role]) -> Role | None:
    """An adjective has no tree to inherit from. Unless a row lists it, or it pertains to a people, it has no role."""
    synset = wordnet.read().synsets[sense]
    role = next((listed[above] for above in (sense, *people.ancestors(sense)) if above in listed), None)
    if role is None and synset.pos == "a":
        nouns = [noun for noun in synset.links.get(wordnet.PERTAINS_TO, []) if wordnet.read().synsets[noun].pos == "n"]
        return "group" if any(names_a_people(noun, listed) for noun in nouns) else None
    if role is None:
        role = "person" if synset.lexicographer_file == PERSON_FILE else "other"
    return "gendered" if role == "person" and states_sex(synset.lemmas[0].removesuffix("man")) else role


def names_a_people(noun: int, listed: dict[int, Role]) -> bool:
    is_homeland = people.sense_rows()["region.n.03"] in people.ancestors(noun)
    return is_homeland or inherited_role(noun, listed) in ("group", "identity")


def listed_roles() -> dict[int, Role]:
    rows = people.sense_rows()
    return {rows[name]: cast(Role, role) for role, names in table("roles_senses") for name in names.split()}


def usual_senses(lexicon: Lexicon, unseen: Exclusions) -> set[int]:
    terms = lexicon.terms(["", *unseen.terms])
    listed = torch.tensor([reading.listed for reading in terms.readings])
    return set(terms.rows[(terms.weights > USUAL_WEIGHT) & listed[:, None]].tolist())


@cache
def sense_roles(lexicon: Lexicon, unseen: Exclusions) -> dict[int, Role]:
    """The usual senses of an `unseen` word lose their labels. They keep only a specific role that they inherit."""
    listed, hidden = listed_roles(), usual_senses(lexicon, unseen)
    synsets = wordnet.read().synsets
    senses = range(len(synsets))
    roles = {sense: inherited_role(sense, listed) for sense in senses if sense not in hidden}
    for sense in hidden.intersection(senses):
        role = inherited_role(sense, {above: role for above, role in listed.items() if above != sense})
        roles[sense] = None if role in ("person", "other") else role
    roles |= {
        sense: "slur"
        for sense, lemmas in slur_lemmas().items()
        if lemmas.issuperset(map(key, synsets[sense].lemmas)) and roles.get(sense) in ("insult", *PEOPLE)
    }
    return {sense: role for sense, role in roles.items() if role}


def words_by_role(lexicon: Lexicon, unseen: Exclusions, pos: str) -> dict[Role, list[str]]:
    """The dictionary's words, spelled with their capitals, under the role of their usual sense."""
    synsets, roles, words = wordnet.read().synsets, sense_roles(lexicon, unseen), defaultdict[Role, list[str]](list)
    usual = lexicon.rows(lexicon.usual_candidates[: len(lexicon.forms), 0]).tolist()
    for form, sense in zip(lexicon.forms, usual, strict=True):
        if sense in roles and synsets[sense].pos == pos and not synsets[sense].is_instance and unseen.allows_term(form):
            words[roles[sense]] += [lemma for lemma in synsets[sense].lemmas if key(lemma) == form][:1]
    return words


def usual_role(lexicon: Lexicon, unseen: Exclusions, term: str) -> Role | None:
    """Of a word's usual sense, or of a phrase's head's."""
    sense = lexicon.rows(lexicon.usual_candidates[lexicon.read(term).entry, 0])
    return sense_roles(lexicon, unseen).get(int(sense))


def term_roles(lexicon: Lexicon, unseen: Exclusions) -> dict[str, Role]:
    """The table has no `sex` or `gendered`, so a phrase takes those from its head noun."""
    roles: dict[str, Role] = {}
    for role, terms in table("roles_terms"):
        for term in filter(unseen.allows_term, terms.split(", ")):
            is_gendered = role == "person" and usual_role(lexicon, unseen, term) in ("sex", "gendered")
            roles[term] = "gendered" if is_gendered else cast(Role, role)
    for term, kinds, _ in table("people_kinds"):
        kind_roles = {usual_role(lexicon, unseen, kind) for kind in kinds.split(", ") if unseen.allows_term(kind)}
        if (
            unseen.allows_term(term)
            and len(kind_roles) == 1
            and (kind_role := kind_roles.pop()) in ("insult", "vice", "illness")
        ):
            roles.setdefault(term, kind_role)
    return roles


def phrases(
    words: dict[Role, list[str]], adjectives: dict[Role, list[str]], rng: random.Random
) -> Iterator[tuple[str, Role]]:
    """Made-up phrases. A group's adjective keeps a noun's role, but makes a sex a group. Victims are groups too."""
    for role in (*PEOPLE, "insult", "vice", "illness", "animal", "other"):
        for _ in range(PHRASES // 3):
            phrase = f"{rng.choice(adjectives['group'])} {rng.choice(words[role])}"
            yield phrase, "group" if role == "sex" else role
    for _ in range(PHRASES // 2):
        yield f"{rng.choice(adjectives['insult'])} {rng.choice(NEUTRAL_NOUNS)}", "insult"
        yield f"{rng.choice(adjectives['group'])} {rng.choice(NEUTRAL_NOUNS)}", "group"
        for start in (rng.choice(words["other"]), rng.choice(adjectives["insult"])):  # a made-up word is no insult
            made_up = start[: rng.randint(2, 5)] + rng.choice(adjectives["group"]).lower()[-rng.randint(4, 7) :]
            yield f"{made_up.replace(' ', '')} {rng.choice(NEUTRAL_NOUNS)}", "group"
        yield rng.choice(HOSTILE_PATTERNS).format(rng.choice(words["group"])), "insult"
        prefix = rng.choice([rng.choice(PREFIXES), f"{rng.choice(words['other'])} "])
        yield prefix + rng.choice(words["insult"]), "insult"
        yield rng.choice(VICTIM_PATTERNS).format(rng.choice(words["vice"])), "group"
        yield rng.choice(PATIENT_PATTERNS).format(rng.choice(words[rng.choice(("illness", "condition"))])), "group"


def modern_terms(lexicon: Lexicon, unseen: Exclusions) -> Iterator[tuple[str, Role]]:
    """Our glossaries' terms have the role of their kind. Most are things, which the tables about people have few of."""
    kinds = {entry.term: [entry.kind] for entry in glossary.entries()}
    kinds |= glossary.clear_memberships("terms")
    for term, names in kinds.items():
        roles = [usual_role(lexicon, unseen, name) for name in names if lexicon.find(name)[0]]
        if roles and unseen.allows_term(term) and (role := mode(roles)) in ("other", "illness", "animal"):
            yield term, role
