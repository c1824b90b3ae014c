"""What each new sense says of people. It has its parent's role, unless a rule or our table knows better."""

import re
from collections.abc import Sequence
from functools import cache
from typing import cast

from lexsem.models.terms.roles import Role, states_sex
from lexsem.training.data import wordnet
from lexsem.training.data.labels import table
from lexsem.training.dictionary.entries import Entry
from lexsem.training.people.labelled import inherited_role, listed_roles

NAMES_A_GROUP = re.compile(
    r"\b(?:inhabitant|native|resident|citizen|descent|ethnic|indigenous|tribe|people|adherent|follower of [A-Z]|"
    r"(?:person|someone|one|man|woman) (?:from|of [A-Z]|with |who (?:has|suffers)))"
)
INDEFINITE = re.compile(r"(?:an?|any|one|someone)\b", re.IGNORECASE)
PERTAINS = re.compile(r"(?:of|from|relat\w+|pertain\w+|characteristic|native)\b", re.IGNORECASE)


def labelled_roles() -> dict[str, Role]:
    """By sense id, or by term."""
    of_terms = {term.lower(): role for role, terms in table("roles_terms") for term in terms.split(", ")}
    of_senses = {name: role for role, names in table("dictionary_roles") for name in names.split()}
    return cast(dict[str, Role], of_terms | of_senses)


def names_a_group(entry: Entry) -> bool:
    """A common noun with a capital mostly does: `Okinawan`, `Sandinista`."""
    has_capital = entry.lemmas[0][0].isupper() and INDEFINITE.match(entry.definition)
    return bool(NAMES_A_GROUP.search(entry.definition) or (has_capital and not entry.form.endswith("logist")))


def by_rule(entry: Entry, inherited: Role) -> Role:
    if entry.pos == "a":
        return "group" if entry.lemmas[0][0].isupper() and PERTAINS.match(entry.definition) else "other"
    if inherited in ("person", "sex") and entry.origin == "wiktionary" and names_a_group(entry):
        return "group"
    if inherited == "sex" or (inherited == "person" and states_sex(entry.form.removesuffix("man"))):
        return "gendered"
    return "group" if inherited == "slur" else inherited


def roles_of(entries: Sequence[Entry], ids: list[str], parents: list[int]) -> list[Role]:
    listed, labelled, empty = listed_roles(), labelled_roles(), len(wordnet.read().synsets)

    @cache
    def role(sense: int) -> Role:
        if sense <= empty:
            return (inherited_role(sense, listed) if sense < empty else None) or "other"
        at = sense - empty - 1
        entry, ruled = entries[at], by_rule(entries[at], role(parents[at]))
        is_first_sense = entry.pos != "v" and ids[at].endswith("x1")
        of_term = labelled.get(entry.form) if is_first_sense else None
        if of_term == "person" and ruled == "gendered":  # the table of terms does not tell these apart
            of_term = None
        return labelled.get(ids[at]) or of_term or ruled

    return [role(sense) for sense in range(empty + 1, empty + 1 + len(entries))]
