"""Corrects a misspelling where one common word is clearly meant: a noisy channel (Kernighan, Church & Gale 1990).

Each nearby common word scores by its frequency and by the slips that lead from it. They compete with each other, and
with the chance that the text is a real word that the dictionary lacks.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from rapidfuzz import process
from rapidfuzz.distance import OSA

from lexsem.models.runtime.memory import return_freed_memory
from lexsem.models.runtime.packing import unpack_strings, unpack_text
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.slips import LetterModel, log_likelihood
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import FUNCTION_WORDS, inflections, stems

LOOKALIKES = Path(__file__).with_name("lookalikes.txt")  # brands, new words and foreign words, after one header line
LOWER_CASE = re.compile("[a-z]+")
CORRECTABLE = re.compile(r"(?<!\S)(?:[A-Za-z][a-z]{3,23}|[A-Z]{6,24})(?![^\s,])")  # not iPhone, nor a short acronym
MOST_SEARCHES = 3  # for one term. With more strange words than this, it is in another language
TWO_SLIPS_FROM = 7  # a word with this many letters may have two slips
CACHED_SEARCHES = 4096

COMMON_RANK = 25_000  # taken for a common word that is no word piece
INFLECTION_RARITY = 4  # how many times rarer than its lemma an inflection is taken to be
PREFIX = re.compile("anti|auto|bio|co|cyber|de|dis|eco|e|hyper|inter|micro|mis|multi|neo|non|post|pre|re|semi|sub|un")
SUFFIX = re.compile("(?:able|al|an|dom|ee|er|ese|est|ful|ian|ic|ie|ify|ise|ish|ism|ist|ity|ize|less|ly|ness|y)s?")
SHORTEST_PART = 3
ADVERB_ENDINGS = [("ly", ""), ("ily", "y"), ("bly", "ble"), ("ically", "ic")]  # each with its adjective's

# The log odds of a correction against a real word: a logistic regression on the development halves of the
# misspellings and the real words in training/evaluation/spelling.py.
BIAS, RANK_WEIGHT, SLIP_WEIGHT, LETTERS_WEIGHT, LENGTH_WEIGHT, DERIVED_WEIGHT = -1.5, -0.46, 0.66, -0.39, 0.53, -1.5
CAPITAL_WEIGHT = -1.7  # a capital suggests a name. Set by hand, since none of those misspellings has one
PHRASE_WEIGHT = 4.0  # the correction completes a listed phrase
LEAST_PROBABILITY = 0.55
# A wrong correction to a word with one of these roles would offend, so it must be surer.
LEAST_BY_ROLE = {"group": 0.9, "identity": 0.9, "insult": 0.9, "vice": 0.9, "slur": math.inf}


class Correction(NamedTuple):
    text: str
    probability: float


class Tables(NamedTuple):
    ranks: dict[str, int]  # of each common word, by frequency
    by_start: dict[tuple[str, int], list[str]]  # the words, by their first letter and length
    by_end: dict[tuple[str, int], list[str]]  # and by their last two letters and length
    letters: LetterModel


class Speller:
    """Common words are the encoder's word pieces and the lexicon's frequent words, by rank, and `common` entries."""

    def __init__(self, lexicon: Lexicon, common: Sequence[int]) -> None:
        self.lexicon, self.common = lexicon, common
        self.lookalikes = frozenset(LOOKALIKES.read_text("utf-8").splitlines()[1:])
        self.cached_search = lru_cache(CACHED_SEARCHES)(self.search)

    @classmethod
    def of(cls, space: Space, common: Sequence[int]) -> Self | None:
        """Word vectors have no speller: their rows include misspellings."""
        return cls(space, common) if isinstance(space, Lexicon) and space.encoder else None

    @cached_property
    def tables(self) -> Tables:
        """Built for the first unlisted term."""
        lexicon = self.lexicon
        assert lexicon.encoder is not None
        pieces = filter(LOWER_CASE.fullmatch, unpack_strings(lexicon.encoder.pieces))
        ranks = {piece: rank for rank, piece in enumerate(pieces, 1)}
        frequent = unpack_text(lexicon.annotations.frequent_words)
        lemmas = {lexicon.forms[entry]: COMMON_RANK for entry in self.common}
        lemmas |= {lemma: rank for rank, lemma in enumerate(frequent, 1) if lemma in lexicon.index}
        for lemma in filter(LOWER_CASE.fullmatch, lemmas):
            rank, parts = ranks.setdefault(lemma, lemmas[lemma]), lexicon.parts_of_speech(lexicon.index[lemma])
            for pos in "nv":
                for form in inflections(lemma, pos) if parts & POS_BITS[pos] else ():
                    ranks.setdefault(form, max(rank * INFLECTION_RARITY, COMMON_RANK))
        for form, (lemma, _) in lexicon.aliases.items():
            if lemma in ranks and LOWER_CASE.fullmatch(form):
                ranks.setdefault(form, max(ranks[lemma] * INFLECTION_RARITY, COMMON_RANK))
        for entry in lexicon.glossary_entries:  # a glossary's words are common among its users
            for word in LOWER_CASE.findall(lexicon.forms[entry]):
                ranks.setdefault(word, COMMON_RANK)
        by_start, by_end = defaultdict(list), defaultdict(list)
        for word in ranks:
            by_start[word[0], len(word)].append(word)
            by_end[word[-2:], len(word)].append(word)
        letters = LetterModel(filter(LOWER_CASE.fullmatch, lexicon.forms))
        return_freed_memory()
        return Tables(ranks, dict(by_start), dict(by_end), letters)

    def is_word(self, word: str) -> bool:
        is_known = any(form in self.tables.ranks or form in self.lookalikes for form in (word, *stems(word)))
        return is_known or word in FUNCTION_WORDS or self.entry(word) > 0

    def entry(self, word: str) -> int:
        """The word's entry, or 0. The lexicon has no adverbs, so an adverb has its adjective's."""
        adjectives = (word.removesuffix(ending) + base for ending, base in ADVERB_ENDINGS if word.endswith(ending))
        found = (self.lexicon.find(adjective, POS_BITS["a"])[0] for adjective in adjectives)
        return self.lexicon.find(word)[0] or max(found, default=0)

    def is_derived(self, word: str) -> bool:
        """Whether it is made of known parts, as new words are: `unfriend`, `gamify`, `paywall`."""
        ranks, index = self.tables.ranks, self.lexicon.index
        for cut in range(1, len(word)):
            start, end = word[:cut], word[cut:]
            starts_well = len(start) >= SHORTEST_PART and start in index
            ends_well = len(end) >= SHORTEST_PART and end in index
            if starts_well and ends_well and len(word) > 2 * SHORTEST_PART and start in ranks and end in ranks:
                return True
            if ends_well and PREFIX.fullmatch(start):
                return True
            if SUFFIX.fullmatch(end) and (starts_well or (end[0] in "aeiy" and f"{start}e" in index)):
                return True
        return False

    def nearby(self, word: str) -> dict[str, int]:
        """Common words and their edit distances. A slip in the first letter must be the only one."""
        most = 1 + (len(word) >= TWO_SLIPS_FROM)
        searches = (self.tables.by_start, word[0], most), (self.tables.by_end, word[-2:], 1)
        return {
            found: int(distance)
            for groups, letters, limit in searches
            for length in range(len(word) - limit, len(word) + limit + 1)
            for found, distance, _ in process.extract(
                word, groups.get((letters, length), ()), scorer=OSA.distance, score_cutoff=limit, limit=None
            )
        }

    def search(self, word: str) -> dict[str, float]:
        """The words that may be meant, each with its log odds against `word` being a real one."""
        nearby = self.nearby(word)
        nearby.pop(word.removeprefix("a"), None)  # that prefix negates: `apolitically`, `agendered`
        if not nearby:
            return {}
        strangeness = LETTERS_WEIGHT * self.tables.letters.log_probability(word)
        odds = BIAS + strangeness + LENGTH_WEIGHT * len(word) + DERIVED_WEIGHT * self.is_derived(word)
        return {
            meant: odds
            + RANK_WEIGHT * math.log(self.tables.ranks[meant])
            + SLIP_WEIGHT * log_likelihood(word, meant, n)
            for meant, n in nearby.items()
        }

    def least_probability(self, word: str) -> float:
        """The probability that a correction to this word needs. No slur or unlisted word is ever offered."""
        lexicon, entry = self.lexicon, self.entry(word)
        if not entry or not lexicon.may_offer(lexicon.forms[entry]):
            return math.inf
        if lexicon.roles is None:
            return LEAST_PROBABILITY
        sense = lexicon.rows(lexicon.usual_candidates[entry, 0])
        return LEAST_BY_ROLE.get(ROLES[lexicon.roles.of_sense[sense]], LEAST_PROBABILITY)

    def correct_word(self, typed: str, before: list[str], after: list[str]) -> Correction | None:
        """`before` and `after` are the words beside it, if there are any."""
        odds = {}
        for meant, log_odds in self.cached_search(typed.lower()).items():
            phrases = [" ".join(pair) for pair in ([*before, meant], [meant, *after]) if len(pair) > 1]
            completes = any(self.lexicon.find(phrase)[0] for phrase in phrases)
            odds[meant] = math.exp(log_odds + PHRASE_WEIGHT * completes + CAPITAL_WEIGHT * (not typed.islower()))
        if not odds:
            return None
        best = max(odds, key=odds.__getitem__)
        entry = self.lexicon.find(best)[0]
        same_word = sum(odds[meant] for meant in odds if meant == best or 0 < entry == self.lexicon.find(meant)[0])
        probability = same_word / (1 + sum(odds.values()))
        if probability < self.least_probability(best):
            return None
        return Correction(best.upper() if typed.isupper() else best.title() if typed.istitle() else best, probability)

    def correct(self, form: str) -> Correction | None:
        """A normalised term with its misspelled words replaced, if it has any."""
        strange = [word for word in CORRECTABLE.finditer(form) if not self.is_word(word[0].lower())]
        if len(strange) > MOST_SEARCHES:
            return None
        text, probability = form, 1.0
        for word in reversed(strange):
            before, after = text[: word.start()], text[word.end() :]
            if meant := self.correct_word(word[0], before.split()[-1:], after.split()[:1]):
                text, probability = before + meant.text + after, probability * meant.probability
        return None if text == form else Correction(text, probability)
