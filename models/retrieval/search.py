"""/search: a first pass scores many words cheaply, and the best few are scored in full."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from lexsem.models.api.results import DECIMALS, Failure, Matches, Problem, Term
from lexsem.models.api.tasks import SearchOptions
from lexsem.models.attributes.candidates import Asked, PropertyList, PropertyScorer
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.errors import InputError
from lexsem.models.retrieval.conditions import Chances, Condition, ConditionReader
from lexsem.models.retrieval.first_pass import FirstPass
from lexsem.models.retrieval.lists import SeenWords, best_words, judged_count
from lexsem.models.retrieval.queries import QueryReader
from lexsem.models.retrieval.vocabulary import Rows, Vocabulary, highest

MOST_PROPERTIES = 12
THRESHOLD = 0.3
SPARE = 6  # words that get full scores, beyond a list's own spare ones
OWN_FACTOR = 3  # less is stored about a caller's own phrases, so more of them get full scores


def as_asked(properties: PropertyList, chances: Tensor) -> Chances:
    """(properties, rows), with 1 - p for each denied property."""
    found = chances.numpy()
    for place in np.flatnonzero(properties.is_denied):
        found[place] = 1 - found[place]
    return found


class Searcher:
    def __init__(self, scorer: PropertyScorer, entailment: EntailmentModel) -> None:
        self.scorer, self.model, self.entailment = scorer, scorer.model, entailment
        self.queries = QueryReader(scorer)
        self.conditions = ConditionReader(self.queries)
        self.own_columns = self.conditions.own_columns
        self.first_passes: WeakKeyDictionary[Vocabulary, FirstPass] = WeakKeyDictionary()

    def output_weights(self, properties: PropertyList) -> Tensor:
        """(properties, units + 1): each as an output of the attribute layer. A user's own attribute has none."""
        built_in, columns = self.model.output_weights, (properties.columns - self.own_columns).clamp(min=0).tolist()
        free = properties.free.weights if properties.free else built_in
        return torch.stack(
            [(built_in[at] if at < len(built_in) else free[at - len(built_in)]).float() for at in columns]
        )

    def rough_scores(self, vocabulary: Vocabulary, properties: PropertyList) -> Chances:
        """(properties, scanned rows)"""
        if (first_pass := self.first_passes.get(vocabulary)) is None:
            first_pass = self.first_passes[vocabulary] = FirstPass(self.model, vocabulary)
        chances = first_pass.logits(self.output_weights(properties)).sigmoid_()
        for place, column in enumerate(properties.columns.tolist()):
            if self.model.norms_layer and column < self.own_columns:
                chances[place] = first_pass.own_estimates(self.model.norms_layer, vocabulary, column)
        return as_asked(properties, chances)

    def full_scores(self, vocabulary: Vocabulary, properties: PropertyList, rows: Rows) -> Chances:
        """(properties, rows). The dictionary's things need only a few outputs of the attribute layer.

        Free properties, a caller's phrases and the guard for people need all that /attributes does.
        """
        is_built_in = properties.free is None and int(properties.columns.min()) >= self.own_columns
        if is_built_in and not vocabulary.is_own and not vocabulary.concerns_people[rows].any():
            weights, units = self.output_weights(properties), self.model.attribute_layer.units(vocabulary.vectors(rows))
            return as_asked(properties, torch.addmm(weights[:, -1:], weights[:, :-1], units.T).sigmoid_())
        return self.scorer.scores(vocabulary.terms(rows.tolist()), properties).T.numpy()

    def entailed(self, vocabulary: Vocabulary, condition: Condition, rows: Rows) -> Chances:
        """Whether each of a caller's terms is of a kind is for the pair network to say."""
        assert condition.kind is not None
        judge = self.entailment.judge(vocabulary.terms(rows.tolist()), condition.kind)
        entails = judge(torch.arange(len(rows)), torch.zeros(len(rows), dtype=torch.long)).entails
        return (1 - entails if condition.asked.is_denied else entails).numpy()

    def shortlist(self, vocabulary: Vocabulary, conditions: list[Condition], rough: Chances, count: int) -> Rows:
        """The rows that are worth full scores. A kind or a place also reaches those that are too obscure to scan."""
        scanned, predicted = slice(vocabulary.scanned), iter(rough)
        merits = vocabulary.prominence[scanned]
        for condition in conditions:
            chances = np.maximum(next(predicted), condition.stored[scanned] > 0) if condition.trust else None
            merits = merits * condition.met(vocabulary, scanned, chances)
        rows = highest(merits, count)
        filed = [
            each.stored[vocabulary.scanned :] > 0 for each in conditions if each.is_filed and not each.asked.is_denied
        ]
        weak = int((merits[rows] < THRESHOLD).sum())
        if not (filed and weak):
            return rows
        return np.append(rows, vocabulary.scanned + np.flatnonzero(np.all(filed, axis=0))[:weak])

    def matches(self, vocabulary: Vocabulary, asked: list[Asked], count: int) -> list[tuple[int, float]]:
        """The best rows, with the product of their scores."""
        conditions = [self.conditions.read(vocabulary, each) for each in asked]
        judged = [condition.asked for condition in conditions if condition.trust]
        properties = self.scorer.join([self.scorer.embed(judged)]) if judged else None
        rough = self.rough_scores(vocabulary, properties) if properties else np.zeros(0, np.float32)
        rows = self.shortlist(vocabulary, conditions, rough, count)
        totals = vocabulary.prominence[rows]
        predicted = iter(self.full_scores(vocabulary, properties, rows) if properties else ())
        for condition in conditions:
            chances = next(predicted) if condition.trust else None
            if condition.kind and vocabulary.is_own:
                chances = self.entailed(vocabulary, condition, rows)
            totals = totals * condition.met(vocabulary, rows, chances)
            if condition.kind:  # pasta is no kind of pasta
                totals[(vocabulary.senses[rows] == int(condition.kind.rows[0, 0])) & vocabulary.is_listed[rows]] = 0
        return list(zip(rows.tolist(), totals.tolist(), strict=True))

    def answer_one(self, vocabulary: Vocabulary, query: str, options: SearchOptions) -> Matches:
        asked = self.queries.read(query)
        if not 0 < len(asked) <= MOST_PROPERTIES:
            message = f"A query has 1 to {MOST_PROPERTIES} properties between commas, such as 'red, edible'."
            raise InputError(message, "invalid_query")
        if not all(map(self.queries.is_understood, asked)):
            return Matches([Term(query, self.describe(query, asked).lemma, None, "unknown", 0.0)], [])
        count = (judged_count(options) + SPARE) * (OWN_FACTOR if vocabulary.is_own else 1)
        found = self.matches(vocabulary, asked, count) if vocabulary.distinct else []
        query_words = [] if vocabulary.is_own else [each.text.rpartition(" ")[2] for each in asked]  # not to be listed
        return Matches(
            [self.describe(query, asked)], best_words(found, vocabulary, options, THRESHOLD, SeenWords(query_words))
        )

    def describe(self, query: str, asked: list[Asked]) -> Term:
        """The lemma shows each property as it was taken. The confidence is the share that the inventory has."""
        names = (each.text if each.column is None else self.scorer.names[each.column] for each in asked)
        lemma = ", ".join("not " * each.is_denied + name for each, name in zip(asked, names, strict=True))
        listed = sum(each.column is not None for each in asked) / len(asked)
        return Term(query, lemma, None, "lexicon" if listed == 1 else "encoded", round((1 + listed) / 2, DECIMALS))

    def answer(self, vocabulary: Vocabulary, queries: list[str], options: SearchOptions) -> list[Matches | Failure]:
        answers: list[Matches | Failure] = []
        for query in queries:
            try:
                answers.append(self.answer_one(vocabulary, query, options))
            except InputError as error:
                answers.append(Failure(Problem(error.code, str(error))))
        return answers
