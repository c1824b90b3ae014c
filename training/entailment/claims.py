"""What the pair network learns from: claims about pairs, from every source that may ship."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import torch
from wordfreq import zipf_frequency

from lexsem.models.entailment.model import RELATIONS
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.data import compounds, glossary, norms, pairs, wordnet
from lexsem.training.data.labels import table
from lexsem.training.data.wordnet import ancestors

KIND = ("hypernym", "synonym")
NOT_KIND = tuple(name for name in RELATIONS if name not in KIND)
APART = ("cohyponym", "holonym", "meronym", "unrelated")
NO_PART = ("cohyponym", "unrelated")
IMITATIONS = ["toy", "fake", "plush", "imitation", "pretend", "stuffed toy", "cartoon", "faux", "dummy", "replica"]
ACCESSORIES = ["case", "cover", "holder", "stand", "bag", "rack", "charger", "cleaner", "handle", "strap", "shop"]
QUALITIES = ["big", "small", "old", "new", "red", "black", "white", "cheap", "heavy", "portable",
             "wooden", "plastic", "electric", "cordless", "wireless", "organic", "fresh", "frozen", "wild", "young",
             "digital", "smart", "mini", "folding", "antique", "modern", "industrial", "medical", "acute", "chronic",
             "local", "italian", "japanese"]  # fmt: skip


class Claim(NamedTuple):
    """With probability `chance`, the second word is one of `relations` to the first."""

    word1: str
    word2: str
    relations: tuple[str, ...]
    chance: float = 1
    weight: float = 1
    degree: float = 0
    degree_weight: float = 0
    pos: str | None = None
    unlisted: bool = False  # read the first word through the encoder, even if the dictionary has it


def ranks_hypernyms(term: str) -> bool:
    """Half of SemEval-2018's training terms are kept from the pair network, to fit the ranking of hypernyms on."""
    return zlib.crc32(key(term).encode()) % 2 == 0


def degree_of(grade: int) -> float:
    """Our tables grade a category's members up to 10."""
    return 0.2 + 0.078 * grade


def kind(word1: str, word2: str, chance: float = 1, weight: float = 1, degree: float | None = None) -> Claim:
    relations = ("hypernym",) if chance == 1 else KIND
    return Claim(word1, word2, relations, chance, weight, degree or 0, 0 if degree is None else 0.3)


def apart(word1: str, word2: str, relations: tuple[str, ...] = APART, weight: float = 1) -> Claim:
    return Claim(word1, word2, relations, 1, weight, 0.12, 0.02)


def rated(word1: str, word2: str, score: float, pos: str, degree_weight: float) -> Claim:
    """A rating from 0 to 1 speaks to `degree`, and softly to `entails`."""
    chance = torch.tensor((score - 0.56) / 0.07).sigmoid().item()
    return Claim(word1, word2, KIND, chance, 1, score, degree_weight, "verb" if pos == "v" else "noun")


def from_ratings() -> Iterator[Claim]:
    for word1, word2, pos, rating in table("graded_pairs"):
        yield from [rated(word1, word2, float(rating) / 10, pos, 1)] * 2


def from_lists(rng: random.Random) -> Iterator[Claim]:
    for entry in glossary.words():
        yield from (kind(entry.word, name, weight=2) for name in entry.kinds)
        yield from (Claim(entry.word, name, ("synonym",)) for name in entry.synonyms)
        yield from (apart(entry.word, name, ("holonym",), 2) for name in entry.wholes)
        yield from (apart(entry.word, name, ("cohyponym",), 2) for name in entry.siblings)
        yield from (apart(entry.word, name, weight=0.8) for name in entry.associates)
        yield from (apart(entry.word, name, ("unrelated",), 0.2) for name in entry.associates)
    for name, *grades in table("typicality"):
        for grade, graded in (cell.split(":", 1) for cell in grades):
            claim = Claim("", name, KIND, min(1, int(grade) / 7), 2, degree_of(int(grade)), 3)
            yield from (claim._replace(word1=member) for member in glossary.lists([graded])[0] * 2)
    for category in glossary.categories():
        members = category.members
        for place, member in enumerate(members):
            degree = 0.98 - 0.4 * place / len(members) - 0.08 * (place >= len(category.typical))
            yield Claim(member, category.name, ("hypernym",), 1, 1.5, degree, 0.5)
            yield from (kind(member, name) for name in category.broader)
            yield apart(member, rng.choice(members), ("cohyponym",), 0.5)
        yield from (kind(category.name, name) for name in category.broader)
        yield from (Claim(miss, category.name, NOT_KIND, 1, 2.5, 0.2, 0.2) for miss in category.near_misses)
    for term, narrow, _, broad in glossary.entries():
        yield from (kind(term, name, weight=1.5) for name in (narrow, broad) if name)


def from_public_sets(lexicon: Lexicon) -> Iterator[Claim]:
    for term, names in pairs.semeval2018("train").items():
        if not ranks_hypernyms(term):
            yield from (kind(term, name, 0.85, 0.5) for name in names)
    for concept, phrase in norms.gajbhiye():
        named = re.fullmatch(
            r"(?:an? )?(?:types?|kinds?|forms?|varieties) of (.+)|(.+) (?:types|items)|(\w+(?: \w+)?s)", phrase
        )
        reading = lexicon.read(name := named[named.lastindex or 0], pos="noun") if named else None
        if reading and reading.entry and not re.match(r"(has|have|is|are|\w+ed) ", name):
            yield kind(concept, lexicon.forms[reading.entry] if reading.listed else name, 0.85, 0.5)


def from_wordnet(lexicon: Lexicon, rng: random.Random) -> Iterator[Claim]:
    """Words in their usual senses, with hard negatives. The network is shown reversals by its own symmetry."""
    synsets, names, usual = wordnet.read().synsets, defaultdict(list), {}
    owners = torch.arange(len(lexicon.forms)).repeat_interleave(lexicon.starts.diff().long())
    rare = defaultdict(list)
    for entry, sense, chance in zip(
        owners.tolist()[1:], lexicon.sense.tolist()[1:], lexicon.prior.float().exp().tolist()[1:], strict=True
    ):
        form = lexicon.forms[entry]
        if chance > 0.05 and form in map(key, synsets[sense].lemmas):
            names[sense].append(form)
            usual[form, sense] = min(zipf_frequency(word, "en") for word in form.split()) - 1.5 * (" " in form)
        elif chance < 0.004:
            rare[form].append(sense)

    def kinds_of(sense: int) -> list[int]:
        return synsets[sense].links.get("~", [])

    def named(senses: list[int], count: int) -> list[str]:
        choices = [name for sense in senses for name in names.get(sense, [])]
        weights = [2 ** usual[name, sense] for sense in senses for name in names.get(sense, [])]
        return list(dict.fromkeys(rng.choices(choices, weights, k=count))) if choices else []

    for (form, sense), commonness in usual.items():
        synset, above = synsets[sense], list(ancestors(sense))
        if synset.pos == "a" or rng.random() > 0.04 + max(0, commonness - 1.5) / 4:
            continue
        below = [other for parent in synset.parents for other in kinds_of(parent) if other != sense]
        uncles = [other for parent in above[1:5] for other in kinds_of(parent) if other not in above]
        wholes = [whole for symbol in ("#p", "#s") for whole in synset.links.get(symbol, [])]
        yield from (
            kind(form, name, weight=1.3, degree=0.75)._replace(degree_weight=0.03)
            for name in named(above[:2], 1) + named(above, 2)
        )
        yield from (Claim(form, name, ("synonym",), weight=1.5) for name in named([sense], 1))
        yield from (apart(form, name, ("cohyponym",), 0.5) for name in named(below, 1))
        yield from (apart(form, name, NO_PART, 0.4) for name in named(uncles, 1))
        heirs = [heir for whole in wholes for near in kinds_of(whole) for heir in (near, *kinds_of(near))]
        yield from (apart(form, name, ("holonym",), 2) for name in named(wholes, 1) + named(heirs, 2))
        yield from (apart(form, name, NO_PART, 3) for name in named(synset.links.get("!", []), 2))
        for other in rare.get(form, [])[:1]:
            yield from (
                kind(form, name, 0.2, 0.4) for name in named([s for s in ancestors(other) if s not in above], 1)
            )


def from_phrases(kinds: dict[str, list[str]], rng: random.Random) -> Iterator[Claim]:
    """A phrase is a kind of its head and not of its modifier, unless the modifier makes it an imitation."""
    literal = [
        row
        for row in compounds.tratz("coarse", "random", "train")
        if row.relation in ("purpose", "containment", "loc_part_whole", "topical")
    ]
    for modifier, head, _ in literal:
        phrase = f"{modifier} {head}"
        yield kind(phrase, head, degree=0.85)
        yield from (kind(phrase, name, 0.9, 0.5) for name in kinds.get(head, [])[:1])
        yield from (
            apart(phrase, name, weight=0.95)
            for name in [modifier, *kinds.get(modifier, [])[:1]]
            if name not in kinds.get(head, [])
        )
    concreteness = norms.brysbaert()
    things = [word for word, names in kinds.items() if concreteness.get(word, 0) > 4.5 and " " not in word and names]
    imitable = {"animal", "vehicle", "weapon", "tool", "food", "plant", "appliance", "instrument", "building", "money"}
    for word in things:
        yield from (
            kind(f"{rng.choice(QUALITIES)} {word}", name, degree=0.85) for name in (word, rng.choice(kinds[word]))
        )
        yield apart(f"{word} {rng.choice(ACCESSORIES)}", word)
        for name in sorted(imitable.intersection(kinds[word])):
            for imitation in rng.sample(IMITATIONS, 2):
                yield from (apart(f"{imitation} {word}", real, ("unrelated",)) for real in (word, name, kinds[word][0]))
            yield kind(f"toy {word}", "toy", weight=0.5)


def closure(claims: list[Claim]) -> dict[str, list[str]]:
    """Each term's kinds, as the claims give them."""
    kinds: dict[str, dict[str, None]] = defaultdict(dict)
    for claim in claims:
        if claim.relations in (KIND, ("hypernym",)) and claim.chance > 0.5:
            kinds[claim.word1][claim.word2] = None
    return {term: list(names) for term, names in kinds.items()}


def inferred(kinds: dict[str, list[str]], rng: random.Random) -> Iterator[Claim]:
    """A kind of a kind is a kind. Random categories, and those of a term's neighbours, mostly are not."""
    mentions = [name for names in kinds.values() for name in names]
    members = defaultdict(list)
    for term, names in kinds.items():
        for name in names:
            members[name].append(term)
    terms, synonyms = list(kinds), {entry.word: entry.synonyms for entry in glossary.words()}
    for term, names in kinds.items():
        further = [name for near in names for name in kinds.get(near, []) + synonyms.get(near, [])]
        yield from (kind(term, other, 0.8, 0.4) for name in names for other in synonyms.get(name, [])[:1])
        if len(names) < 3:
            yield from (kind(term, name, 0.9, 0.7) for name in kinds.get(names[0], [])[:2])
        cousins = [rng.choice(kinds[rng.choice(members[rng.choice(names)])]) for _ in range(2)]
        for name in sorted({*cousins}.difference(names, further)):
            yield Claim(term, name, KIND, 0.2, 0.4, 0.2, 0.03)
        for name in [*rng.choices(mentions, k=3), rng.choice(terms)]:
            if name not in names and name not in further:
                yield Claim(term, name, ("unrelated",), 0.98, 0.6, 0.04, 0.05)


def from_verdicts() -> Iterator[Claim]:
    """Pairs that an earlier network proposed, judged one by one."""
    for term, *columns in table("judged_pairs"):
        yes, partly, no = glossary.lists([*columns, "", ""][:3])
        yield from (Claim(term, name, KIND, 1, 1.5) for name in yes)
        yield from (Claim(term, name, KIND, 0.7, 0.7) for name in partly)
        yield from (Claim(term, name, KIND, 0.08, 0.5) for name in no)
        yield from (apart(term, name, (*NO_PART, "hyponym"), 0.1) for name in no[::2])
