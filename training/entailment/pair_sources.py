"""Labelled pairs from our label files and the public sets, and those that follow from them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.data import compounds, glossary, norms, pairs
from lexsem.training.data.labels import table
from lexsem.training.data.splits import is_drawn
from lexsem.training.entailment.labelled_pairs import (
    ENTAILING,
    NOT_ENTAILING,
    SIBLING_OR_UNRELATED,
    Hypernyms,
    LabelledPair,
    degree_of,
    hypernyms_by_term,
    negative,
    positive,
    rated,
)

IMITATIONS = ["toy", "fake", "plush", "imitation", "pretend", "stuffed toy", "cartoon", "faux", "dummy", "replica"]
IMITABLE = {"animal", "vehicle", "weapon", "tool", "food", "plant", "appliance", "instrument", "building", "money"}
ACCESSORIES = ["case", "cover", "holder", "stand", "bag", "rack", "charger", "cleaner", "handle", "strap", "shop"]
QUALITIES = ["big", "small", "old", "new", "red", "black", "white", "cheap", "heavy", "portable",
             "wooden", "plastic", "electric", "cordless", "wireless", "organic", "fresh", "frozen", "wild", "young",
             "digital", "smart", "mini", "folding", "antique", "modern", "industrial", "medical", "acute", "chronic",
             "local", "italian", "japanese"]  # fmt: skip
LITERAL_RELATIONS = ("purpose", "containment", "loc_part_whole", "topical")  # of Tratz's: the head keeps its meaning
MIN_CONCRETENESS = 4.5  # of 5, for a noun to count as a physical thing
# A property that may name a category: "a type of tool", "kitchen items", "hand tools".
CATEGORY_PHRASE = re.compile(
    r"(?:an? )?(?:types?|kinds?|forms?|varieties) of (.+)|(.+) (?:types|items)|(\w+(?: \w+)?s)"
)
VERB_PHRASE = re.compile(r"(has|have|is|are|\w+ed) ")


def is_kept_for_ranker(term: str) -> bool:
    """Half of SemEval-2018's training terms are kept from the pair network, to fit the ranking of hypernyms on."""
    return is_drawn(key(term), one_in=2)


def from_ratings() -> Iterator[LabelledPair]:
    for word1, word2, pos, rating in table("graded_pairs"):
        pair = rated(word1, word2, rating=float(rating) / 10, pos=pos, degree_weight=1)
        yield from [pair] * 2


def from_lists(rng: random.Random) -> Iterator[LabelledPair]:
    yield from from_word_lists()
    yield from from_typicality()
    yield from from_category_lists(rng)
    for entry in glossary.entries():
        yield from (positive(entry.term, name, weight=1.5) for name in (entry.kind, entry.broader) if name)


def from_word_lists() -> Iterator[LabelledPair]:
    for entry in glossary.words():
        yield from (positive(entry.word, name, weight=2) for name in entry.kinds)
        yield from (LabelledPair(entry.word, name, ("synonym",)) for name in entry.synonyms)
        yield from (negative(entry.word, name, ("holonym",), weight=2) for name in entry.wholes)
        yield from (negative(entry.word, name, ("cohyponym",), weight=2) for name in entry.siblings)
        yield from (negative(entry.word, name, weight=0.8) for name in entry.associates)
        yield from (negative(entry.word, name, ("unrelated",), weight=0.2) for name in entry.associates)


def from_typicality() -> Iterator[LabelledPair]:
    for category, *cells in table("typicality"):
        for cell in cells:
            grade, members = cell.split(":", 1)
            probability, degree = min(1, int(grade) / 7), degree_of(int(grade))
            for member in glossary.lists([members])[0] * 2:
                yield LabelledPair(
                    member, category, ENTAILING, probability=probability, weight=2, degree=degree, degree_weight=3
                )


def from_category_lists(rng: random.Random) -> Iterator[LabelledPair]:
    """A category's members are listed from the most typical down."""
    for category in glossary.categories():
        members = category.members
        for place, member in enumerate(members):
            is_atypical = place >= len(category.typical)
            degree = 0.98 - 0.4 * place / len(members) - 0.08 * is_atypical
            yield positive(member, category.name, weight=1.5, degree=degree, degree_weight=0.5)
            yield from (positive(member, name) for name in category.broader)
            yield negative(member, rng.choice(members), ("cohyponym",), weight=0.5)
        yield from (positive(category.name, name) for name in category.broader)
        for near_miss in category.near_misses:
            yield LabelledPair(near_miss, category.name, NOT_ENTAILING, weight=2.5, degree=0.2, degree_weight=0.2)


def from_judged_pairs() -> Iterator[LabelledPair]:
    """Pairs that a network proposed, model-labelled one by one."""
    for term, *columns in table("judged_pairs"):
        yes, partly, no = glossary.lists([*columns, "", ""][:3])
        yield from (LabelledPair(term, name, ENTAILING, weight=1.5) for name in yes)
        yield from (LabelledPair(term, name, ENTAILING, probability=0.7, weight=0.7) for name in partly)
        yield from (LabelledPair(term, name, ENTAILING, probability=0.08, weight=0.5) for name in no)
        yield from (negative(term, name, (*SIBLING_OR_UNRELATED, "hyponym"), weight=0.1) for name in no[::2])


def from_public_sets(lexicon: Lexicon) -> Iterator[LabelledPair]:
    for term, names in pairs.semeval2018("train").items():
        if not is_kept_for_ranker(term):
            yield from (positive(term, name, probability=0.85, weight=0.5) for name in names)
    for concept, phrase in norms.gajbhiye():
        match = CATEGORY_PHRASE.fullmatch(phrase)
        if not match:
            continue
        name = match[match.lastindex or 0]
        reading = lexicon.read(name, pos="noun")
        if reading.entry and not VERB_PHRASE.match(name):
            category = lexicon.forms[reading.entry] if reading.listed else name
            yield positive(concept, category, probability=0.85, weight=0.5)


def from_compounds(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    """A literal compound is a kind of its head, and not of its modifier. An oak chair is no pine furniture."""
    siblings = glossary.siblings()
    for modifier, head, relation in compounds.tratz("coarse", "random", "train"):
        if relation not in LITERAL_RELATIONS:
            continue
        phrase, above_head = f"{modifier} {head}", hypernyms.get(head, [])
        yield positive(phrase, head, degree=0.85, degree_weight=0.3)
        yield from (positive(phrase, name, probability=0.9, weight=0.5) for name in above_head[:1])
        for name in [modifier, *hypernyms.get(modifier, [])[:1]]:
            if name not in above_head:
                yield negative(phrase, name, weight=0.95)
        for name in above_head[:2] if siblings.get(modifier) else ():
            yield positive(phrase, f"{modifier} {name}", probability=0.95)
            yield negative(phrase, f"{rng.choice(siblings[modifier])} {name}", weight=0.95)
        for broader in hypernyms.get(modifier, [])[:1]:
            yield positive(phrase, f"{broader} {head}", probability=0.9, weight=0.7)


def from_generated_phrases(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    """A red car is a car. A car cover is not, and nor is a toy car."""
    concreteness = norms.brysbaert()
    for word, above in hypernyms.items():
        if concreteness.get(word, 0) <= MIN_CONCRETENESS or " " in word or not above:
            continue
        for name in (word, rng.choice(above)):
            yield positive(f"{rng.choice(QUALITIES)} {word}", name, degree=0.85, degree_weight=0.3)
        yield negative(f"{word} {rng.choice(ACCESSORIES)}", word)
        for name in sorted(IMITABLE.intersection(above)):
            for imitation in rng.sample(IMITATIONS, 2):
                yield from (negative(f"{imitation} {word}", real, ("unrelated",)) for real in (word, name, above[0]))
            yield positive(f"toy {word}", "toy", weight=0.5)


def inferred(hypernyms: Hypernyms, rng: random.Random) -> Iterator[LabelledPair]:
    """A hypernym's hypernym is a hypernym. Random categories, and those of a term's siblings, mostly are not."""
    terms = list(hypernyms)
    mentions = [name for names in hypernyms.values() for name in names]
    synonyms = {entry.word: entry.synonyms for entry in glossary.words()}
    members = defaultdict(list)
    for term, names in hypernyms.items():
        for name in names:
            members[name].append(term)

    def category_of_a_sibling(names: list[str]) -> str:
        sibling = rng.choice(members[rng.choice(names)])
        return rng.choice(hypernyms[sibling])

    for term, names in hypernyms.items():
        indirect = [name for direct in names for name in hypernyms.get(direct, []) + synonyms.get(direct, [])]
        for name in names:
            yield from (positive(term, other, probability=0.8, weight=0.4) for other in synonyms.get(name, [])[:1])
        if len(names) < 3:
            yield from (positive(term, name, probability=0.9, weight=0.7) for name in hypernyms.get(names[0], [])[:2])
        nearby = {category_of_a_sibling(names) for _ in range(2)}
        for name in sorted(nearby.difference(names, indirect)):
            yield LabelledPair(term, name, ENTAILING, probability=0.2, weight=0.4, degree=0.2, degree_weight=0.03)
        for name in [*rng.choices(mentions, k=3), rng.choice(terms)]:
            if name not in names and name not in indirect:
                yield LabelledPair(
                    term, name, ("unrelated",), probability=0.98, weight=0.6, degree=0.04, degree_weight=0.05
                )


def against_other_lists(public: list[LabelledPair], rng: random.Random) -> Iterator[LabelledPair]:
    """The public sets hold only true pairs, and alone would teach that a name such as `garden supplies` takes all."""
    own, by_head = hypernyms_by_term(public), defaultdict(list)
    phrases = [pair for pair in public if " " in pair.word2]
    for pair in phrases:
        by_head[pair.word2.split()[-1]].append(pair.word2)
    for pair in phrases:
        said = set(" ".join([pair.word1, *own[pair.word1]]).split())
        for name, probability in (rng.choice(by_head[pair.word2.split()[-1]]), 0.14), (rng.choice(phrases).word2, 0.03):
            if name.split()[0] not in said:
                yield LabelledPair(pair.word1, name, ENTAILING, probability=probability, weight=0.5)
