"""Judges a phrase that joins or denies kinds from the pair network's answers for its parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from lexsem.models.entailment.phrase_meaning import Denial, Members, denial_in, joined_parts, lists_plurals
from lexsem.models.entailment.word_overlap import content_words
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.space import Terms

STEM_LETTERS = 5  # compared, so that `alcohol` matches `alcoholic`
MAX_UNSTATED_SCORE = 0.4  # the most that a pair may score where only a stated denial could make it true
DOUBTFUL, SURE = 0.35, 0.65  # an `entails` below the first rules nothing out, and one above the second does so fully

Pair = tuple[int, int]  # of rows
Entails = Callable[[int | None, int | None], float]  # the network's answer for two rows, or 0 if one is missing
BothWays = list[list[float]]  # for each pair: `entails`, and its converse


class Denied(NamedTuple):
    """A term's denial, with the rows of the terms that it names."""

    denial: Denial = Denial("", [])
    head: int | None = None
    kinds: Sequence[int] = ()


NOTHING_DENIED = Denied()


def word_stem(word: str) -> str:
    return word.removesuffix("s")[:STEM_LETTERS]


def decided(entails: float) -> float:
    """`entails`, sharpened: 0 up to DOUBTFUL, and 1 from SURE."""
    return min(max((entails - DOUBTFUL) / (SURE - DOUBTFUL), 0), 1)


def is_thing(lexicon: Lexicon, reading: Reading) -> bool:
    """Whether the dictionary can tell what a term is not. It cannot for a person, or for an unknown word."""
    return reading.entry > 0 and (not lexicon.roles or ROLES[lexicon.usual_roles[reading.entry]] in ("other", "animal"))


class Composer:
    """`terms` are a batch's own, and then the parts of those that are joined, and whatever any of them denies."""

    @classmethod
    def of(cls, terms: Terms) -> Self | None:
        """None if every term is plain, as most are."""
        lexicon = terms.space
        if not isinstance(lexicon, Lexicon):
            return None
        readings = list(enumerate(terms.readings))
        parts = {at: texts for at, reading in readings if (texts := joined_parts(lexicon, reading))}
        denials = {at: found for at, reading in readings if at not in parts and (found := denial_in(lexicon, reading))}
        return cls(lexicon, terms, parts, denials) if parts or denials else None

    def __init__(self, lexicon: Lexicon, terms: Terms, parts: dict[int, list[str]], denials: dict[int, Denial]) -> None:
        readings, own, rows = list(terms.readings), len(terms.readings), dict[str, int]()

        def row(text: str) -> int:
            if text not in rows:
                rows[text] = len(readings)
                readings.append(lexicon.read(text))
            return rows[text]

        self.lexicon, self.composed = lexicon, [*parts, *denials]
        self.parts = {at: list(map(row, texts)) for at, texts in parts.items()}
        denials = denials | {
            at: found for at in range(own, len(readings)) if (found := denial_in(lexicon, readings[at]))
        }
        # As a category, a joined name may mean more than its parts, as `Lawn & Garden` does. So it is tried whole too.
        self.alternatives = {
            at: some if not denials.keys().isdisjoint(some) or lists_plurals(readings[at]) else [*some, at]
            for at, some in self.parts.items()
        }
        self.denied = {
            at: Denied(denial, row(denial.head) if denial.head else None, list(map(row, denial.denied)))
            for at, denial in denials.items()
        }
        self.terms = Terms.joined([terms, lexicon.embed(readings[own:])])

    def judge(self, pairs: list[Pair], as_wholes: BothWays, network: Callable[[list[Pair]], BothWays]) -> BothWays:
        """Correct `as_wholes`, the network's answers for `pairs`.

        A dry run finds what else the rules will ask, so that the network runs only once more.
        """
        known, answers, missing = self.terms.known, dict[Pair, float](), dict[Pair, None]()

        def keep(asked: list[Pair], found: BothWays) -> None:
            for (first, second), both in zip(asked, found, strict=True):
                answers[first, second], answers[second, first] = both

        def entails(first: int | None, second: int | None) -> float:
            if first is None or second is None or not (known[first] and known[second]):
                return 0
            if (found := answers.get((first, second))) is None:
                missing[(first, second) if first < second else (second, first)] = None
            return found or 0

        def run() -> BothWays:
            return [[self.by_parts(entails, one, other), self.by_parts(entails, other, one)] for one, other in pairs]

        keep(pairs, as_wholes)
        run()
        if asked := list(missing):
            keep(asked, network(asked))
        return run()

    def by_parts(self, entails: Entails, first: int, second: int) -> float:
        """Every part of the first term must be a kind of some part of the second."""
        lower, upper = self.parts.get(first, [first]), self.alternatives.get(second, [second])
        return min([max([self.with_denials(entails, part, other) for other in upper]) for part in lower])

    def with_denials(self, entails: Entails, first: int, second: int) -> float:
        if second in self.denied:
            return self.under_denying(entails, first, second)
        return self.denying_under_plain(entails, first, second) if first in self.denied else entails(first, second)

    def like_head(self, term: int) -> int | None:
        """The head of a term that denies something, if the term is whatever else that head is."""
        own = self.denied.get(term, NOTHING_DENIED)
        return own.head if own.denial.is_like_head else None

    def denying_under_plain(self, entails: Entails, term: int, category: int) -> float:
        """The category is ruled out if it names, or falls under, what the term denies. The term's own head is not."""
        own, head = self.denied[term], self.like_head(term)
        denied_words = {word_stem(name.split()[0]) for name in own.denial.denied}
        if not denied_words.isdisjoint(map(word_stem, content_words(self.terms.readings[category]))):
            return 0
        is_denied = max((decided(entails(category, kind)) for kind in own.kinds), default=0)
        is_head = decided(min(entails(head, category), entails(category, head)))
        return max(entails(term, category), entails(head, category)) * (1 - is_denied * (1 - is_head))

    def under_denying(self, entails: Entails, term: int, category: int) -> float:
        """A category that denies something takes a term that denies the same, or that is clear of it."""
        own, its = self.denied.get(term, NOTHING_DENIED), self.denied[category]
        also_denied = [max((decided(entails(kind, mine)) for mine in own.kinds), default=0) for kind in its.kinds]
        denies_the_same = max(also_denied, default=0)
        excused = denies_the_same * own.denial.is_like_head
        overlaps = (decided(max(entails(term, kind), entails(kind, term))) for kind in its.kinds)
        clashes = (overlap * (1 - excused) * (1 - same) for overlap, same in zip(overlaps, also_denied, strict=True))

        usual = max(entails(term, category), entails(self.like_head(term), category))
        under_its_head = 1 if its.head is None else max(entails(term, its.head), entails(own.head, its.head))
        if_stated = max(usual, under_its_head)
        is_complement = its.denial.takes is Members.COMPLEMENT
        if_unstated = under_its_head if is_complement else usual
        if_unstated *= 1 - decided(entails(its.head, term))  # not every cookie is a vegan cookie
        is_beyond_dictionary = is_complement and not is_thing(self.lexicon, self.terms.readings[term])
        if is_beyond_dictionary or its.denial.takes is Members.NONE:
            if_unstated *= MAX_UNSTATED_SCORE
        return (1 - max(clashes, default=0)) * (denies_the_same * if_stated + (1 - denies_the_same) * if_unstated)
