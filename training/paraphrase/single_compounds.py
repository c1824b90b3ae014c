"""Our table of single compounds, each with specific and general paraphrases and tempting wrong ones."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from lexsem.models.paraphrase.english import Form
from lexsem.models.paraphrase.model import COPULA
from lexsem.models.terms.text import normalise
from lexsem.training.data import compounds, wordnet
from lexsem.training.data.compounds import Compound
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.data.splits import is_drawn
from lexsem.training.paraphrase.evidence import ARTICLES, Example, is_mostly_noun, labelled
from lexsem.training.paraphrase.fillers import template_name
from lexsem.training.paraphrase.templates import is_listed

SLOT = re.compile(r"(?:\b(an?|the) )?\bM(s?)\b(?!')")
SPECIFIC_SHARES, GENERAL_SHARES = (1, 0.7, 0.55, 0.5), (1.5, 0.7)  # by a paraphrase's place in its column
DEVELOPMENT_ONE_IN = 12
RELATIONAL_ENDING = re.compile(r"[A-Z][\w ]+|[a-z]+(al|ic|ar|ary|ory|an|ine|ile|ern|en)")
LANGUAGES_FILE = 10  # WordNet's lexicographer file that holds the languages


class Row(NamedTuple):
    """Each column maps its templates, best first, to the form that the modifier has in them."""

    compound: Compound
    noun: str  # that an adjective stands for, if any
    specific: dict[str, Form]
    general: dict[str, Form]
    wrong: dict[str, Form]

    @property
    def is_plain_adjective(self) -> bool:
        return list(self.general) == [COPULA]

    @property
    def is_development(self) -> bool:
        return is_drawn(" ".join(self.compound).lower(), DEVELOPMENT_ONE_IN)


def read_column(cell: str) -> dict[str, Form]:
    """`made from Ms|who is a M` has the templates `H made from M` and `H that is M`."""
    found: dict[str, Form] = {}
    for pattern in map(str.strip, cell.split("|")):
        if len(slots := SLOT.findall(pattern)) != 1:
            continue
        [(article, plural)] = slots
        filler = SLOT.sub("M", pattern).replace("M are", "M is")
        if not filler.endswith(" M") and "M is" not in filler:  # only `is` is made to agree with the modifier
            continue
        if not ARTICLES.keys().isdisjoint(filler.split()):  # `that is a kind of M` needs its article
            name: str | None = "H " + re.sub("^(who|which) ", "that ", filler)
        else:
            name = template_name(filler.removesuffix(" M"))
        if name:
            found.setdefault(name, Form.PLURAL if plural else ARTICLES.get(article, Form.BARE))
    return found


def read(*, development: bool = False) -> list[Row]:
    """The rows to train on, or those kept aside to choose settings by. Neither has a test compound."""
    rows = {}
    for written, head, *columns in table("compound_readings"):
        modifier, _, noun = written.partition("=")
        rows[modifier, head] = Row((modifier, head), noun, *map(read_column, columns))
    return [
        row
        for (modifier, head), row in rows.items()
        if row.is_development == development and row.specific
        if all(held_out().allows_compound(word, head) for word in (modifier.removesuffix("'s"), row.noun or modifier))
    ]


def as_example(row: Row, nouns: dict[str, str]) -> Example:
    """A row whose adjective is served in another way teaches about its noun instead."""
    modifier, head = row.compound
    served = nouns.get(modifier, "").removeprefix("the ")
    shares = dict(zip(row.specific, SPECIFIC_SHARES, strict=False))
    shares |= dict(zip(row.general, GENERAL_SHARES, strict=False))
    return Example(
        (row.noun if row.noun and row.noun != served else modifier, head),
        {name: share / sum(shares.values()) for name, share in shares.items()},
        forms=row.specific | row.general,
        wrong=tuple(name for name in row.wrong if name not in shares),
    )


def examples(rows: list[Row], nouns: dict[str, str]) -> list[Example]:
    """A proper adjective that is not served through its noun is served as a plain one: `wine that is French`."""
    found = []
    for row in rows:
        modifier = row.compound[0]
        is_served_as_typed = nouns.get(modifier, modifier) == modifier
        if row.noun or is_served_as_typed:
            found.append(as_example(row, nouns))
        if row.noun and is_served_as_typed and modifier.istitle():
            found.append(Example(row.compound, {COPULA: 1}, forms={COPULA: Form.BARE}))
    return found


def is_prefixed(adjective: str) -> bool:
    """As `extralinguistic` is, which says more than its noun does."""
    endings = (adjective[start:] for start in range(1, len(adjective) - 4))
    return not adjective.isalpha() or any(is_listed(ending, "a") for ending in endings)


def pertainyms() -> dict[str, str]:
    """The noun that WordNet gives for an adjective's first sense, in the spelling nearest to the adjective's."""
    net, found = wordnet.read(), {}
    for (word, pos), senses in net.senses.items():
        first = net.synsets[senses[0]]
        if pos != "a" or "\\" not in first.links or (is_mostly_noun(word) and first.lemmas[0].islower()):
            continue
        target = net.synsets[first.links["\\"][0]]
        lemmas = [lemma for lemma in target.lemmas if normalise(lemma).lower() != normalise(word)]
        alike = [lemma for lemma in lemmas if lemma[:3].lower() == word[:3]]
        if target.pos == "n" and (candidates := alike or ([] if is_prefixed(word) else lemmas)):
            adjective = next(lemma for lemma in first.lemmas if lemma.lower() == word)
            found[adjective] = candidates[0]
    return {adjective: noun for adjective, noun in found.items() if RELATIONAL_ENDING.fullmatch(adjective)}


def may_stand_for(adjective: str, noun: str) -> bool:
    """A proper adjective stands only for one place or person, and not if it names a language: `Spanish lesson`."""
    if adjective.islower() and noun.islower():
        return True
    net = wordnet.read()
    own, others = ([net.synsets[s] for s in net.senses.get((word.lower(), "n"), [])] for word in (adjective, noun))
    is_language = any(sense.lexicographer_file == LANGUAGES_FILE for sense in own)
    return not is_language and any("@i" in sense.links for sense in others)


def modifier_nouns(rows: list[Row]) -> dict[str, str]:
    """The noun for each adjective: the one that we list, or that most of our rows give, or else WordNet's.

    A word that is both an adjective and a noun stands for itself, if some compound has it as the noun: `cold sore`.
    """
    votes, forms = defaultdict[str, Counter[str]](Counter), defaultdict[str, list[Form]](list)
    for row in rows:
        modifier = row.compound[0]
        votes[modifier][row.noun or ("" if row.is_plain_adjective else modifier)] += 1
        forms[row.noun].extend((row.specific | row.general).values())
    chosen = pertainyms() | {modifier: counts.most_common(1)[0][0] for modifier, counts in votes.items()}
    nouns = {word: noun for word, noun in chosen.items() if noun not in ("", word) and may_stand_for(word, noun)}
    definite = {noun for noun, seen in forms.items() if seen.count(Form.DEFINITE) > 0.8 * len(seen)}
    nouns = {word: f"the {noun}" if noun in definite else noun for word, noun in nouns.items()}
    listed = {adjective: "".join(noun) for adjective, *noun in table("adjective_nouns")}
    nouns = {word: noun for word, noun in (nouns | listed).items() if noun}

    senses = wordnet.read().senses
    used_as_nouns = {word.lower() for word, counts in votes.items() if counts[word] or not word.islower()}
    used_as_nouns |= {row.modifier for row in compounds.tratz("fine", "random", "train") if row.modifier not in votes}
    used_as_nouns |= {found.compound[0] for found in labelled() if COPULA not in found.shares}
    used_as_nouns -= {adjective.lower() for adjective in listed}
    both = {word: word for word in sorted(used_as_nouns) if (word, "a") in senses and (word, "n") in senses}
    return both | nouns
