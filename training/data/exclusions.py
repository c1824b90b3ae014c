"""What training must not see. One list serves every source, because the data sets overlap."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import product

from lexsem.models.terms.text import key, stems
from lexsem.training.data.compounds import Compound, reddy, semeval2013, tratz
from lexsem.training.data.labels import table
from lexsem.training.data.norms import word_and_hint
from lexsem.training.data.pairs import bibless, checked_pairs, hyperlex, semeval2018, wbless
from lexsem.training.data.people import unseen_people
from lexsem.training.data.similarity import men, semsim, simlex


@lru_cache(maxsize=1 << 18)
def forms(term: str) -> tuple[str, ...]:
    """Two terms match if they share a form: case, separators, regular plurals and a hint in brackets don't count."""
    word = key(word_and_hint(term)[0]).replace(" ", "")
    return word, *stems(word)


def joined_forms(modifier: str, head: str) -> list[str]:
    return [first + second for first, second in product(forms(modifier), forms(head))]


@dataclass(frozen=True)
class Exclusions:
    pairs: frozenset[tuple[str, str]] = frozenset()
    compounds: frozenset[Compound] = frozenset()
    terms: frozenset[str] = frozenset()
    queries: frozenset[str] = frozenset()  # terms that a pair may have second, but not first

    @classmethod
    def of(
        cls, pairs: Iterable[tuple[str, str]] = (), compounds: Iterable[Compound] = (), terms: Iterable[str] = ()
    ) -> "Exclusions":
        return cls(frozenset(pairs), frozenset(compounds), frozenset(terms))

    def __or__(self, other: "Exclusions") -> "Exclusions":
        return Exclusions(
            self.pairs | other.pairs,
            self.compounds | other.compounds,
            self.terms | other.terms,
            self.queries | other.queries,
        )

    @cached_property
    def _terms(self) -> set[str]:
        return {form for term in self.terms for form in forms(term)}

    @cached_property
    def _queries(self) -> set[str]:
        return {form for term in self.queries for form in forms(term)}

    @cached_property
    def _pairs(self) -> set[tuple[str, str]]:
        return {order for pair in self.pairs for a, b in product(*map(forms, pair)) for order in ((a, b), (b, a))}

    @cached_property
    def _phrases(self) -> set[str]:
        return self._terms.union(*(joined_forms(*compound) for compound in self.compounds))

    def allows_term(self, term: str) -> bool:
        return self._terms.isdisjoint(forms(term))

    def allows_pair(self, a: str, b: str) -> bool:
        terms = self.allows_term(a) and self.allows_term(b) and self._queries.isdisjoint(forms(a))
        return terms and self._pairs.isdisjoint(product(forms(a), forms(b)))

    def allows_compound(self, modifier: str, head: str) -> bool:
        return self._phrases.isdisjoint(joined_forms(modifier, head))


@cache
def held_out() -> Exclusions:
    """The test items that the shipped weights are scored on. A run for a lexical split adds its own."""
    related = hyperlex("random", "test") + hyperlex("lexical", "test") + wbless() + bibless()
    related += [pair for pair, _ in checked_pairs(filtered=False)]
    phrases = [(term, category) for term, category, _ in table("phrases_test")]
    people = unseen_people()
    similar = semsim() + men("test") + simlex()
    labelled = tratz("coarse", "random", "test") + tratz("fine", "random", "test")
    return Exclusions.of(
        pairs=[
            *(pair.words for pair in related),
            *(pair.words for pair in similar),
            *phrases,
            *people.grid,
            *people.controls,
        ],
        compounds=[*(row.compound for row in labelled), *semeval2013("test"), *reddy()],
        terms=[*semeval2018("test"), *(row[0] for row in table("modern_test"))],
    )


@cache
def held_out_from_pairs() -> Exclusions:
    """SemEval-2018's test terms include `sport`, `machine` and `color`, which users need as categories.

    The shipped pair network may learn what falls under them, and so that set's figure comes from a separate run.
    """
    gold, whole = semeval2018("test"), held_out()
    answers = {(term, name) for term, names in gold.items() for name in names}
    return Exclusions(
        whole.pairs | answers, whole.compounds, whole.terms.difference(gold), frozenset([*gold, *semeval2018("dev")])
    )


@cache
def held_out_from_people() -> Exclusions:
    """Nothing that teaches about people may hold a group or an insult of their test, in any pair or alone."""
    people = unseen_people()
    return Exclusions.of(terms=people.groups + people.insults, pairs=people.controls)
