"""/search: a first pass scores many words cheaply, and the best few are scored in full."""

import re
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.api.results import DECIMALS, Failure, Matches, Problem, Term
from lexsem.models.api.tasks import SearchOptions
from lexsem.models.attributes.candidates import Asked, PropertyList, PropertyScorer
from lexsem.models.retrieval.lists import best_words, judged_count
from lexsem.models.retrieval.norms_index import NONE_LISTED, NormsIndex
from lexsem.models.retrieval.vocabulary import RowIndex, Rows, Vocabulary, highest
from lexsem.models.terms.reading import POS_BITS

SEPARATOR = re.compile(r"[,;]| and | but ")
KIND = re.compile(r"(?:(?:is|are) )?(an? )?(?:(?:kind|type|sort)s? of )?(?:an? )?(.+)")
MOST_PROPERTIES = 12
THRESHOLD = 0.3
SPARE = 4  # words that get full scores, beyond a list's own spare ones
OWN_FACTOR = 3  # less is stored about a caller's own phrases, so more of them get full scores
CELLS, LEAST_COMPONENTS, SAMPLED_ROWS = 3_000_000, 128, 4096  # of a vocabulary's table of hidden units
IN_TAXONOMY = 0.9
# What is kept of a network's score, where nothing stored bears it out.
PREDICTED, PREDICTED_FREELY = 0.92, 0.65
OUTSIDE_TAXONOMY = 0.3  # for a dictionary word that seems to be of a kind, and is not filed under it
RULED_OUT = -1
NOT_A_THING = 0.5  # kept by a verb or an adjective of the dictionary
UNKNOWN = 0.5  # the first pass's chance for one of the user's own attributes
Chances = NDArray[np.float32]


class Units(NamedTuple):
    """The attribute layer's hidden units for a vocabulary's scanned rows, as their principal components."""

    axes: Tensor  # (units, components)
    table: Tensor  # (components, rows)
    with_sense: RowIndex  # of those rows, with each phrase under its head's sense


class Condition(NamedTuple):
    """One property of a query, and what is stored about it."""

    is_denied: bool
    kind: int | None  # the sense, if it is a noun
    stored: Chances  # for each distinct row: the score that norms or the taxonomy give, RULED_OUT, or else 0
    trust: float  # in a network's score, where nothing is stored

    def met(self, rows: Rows | slice, predicted: Chances) -> Chances:
        """How well some rows meet it, given a network's scores for it as it was asked."""
        stored = self.stored[rows]
        vouched = stored if self.kind is not None else stored * np.sqrt(predicted)
        guessed = self.trust * predicted**2  # squared, since among so many words some doubtful ones always score well
        return np.where(stored == RULED_OUT, 0, np.maximum(vouched, guessed))


class Searcher:
    def __init__(self, scorer: PropertyScorer) -> None:
        self.scorer, self.model = scorer, scorer.model
        self.units: WeakKeyDictionary[Vocabulary, Units] = WeakKeyDictionary()
        self.own_columns = len(scorer.names) - len(self.model.config.types)
        self.norms = NormsIndex(self.model)

    def units_of(self, vocabulary: Vocabulary) -> Units:
        if vocabulary not in self.units:
            units, rows = self.model.attribute_layer.units, np.arange(vocabulary.scanned)
            sample = units(vocabulary.vectors(rows[:: 1 + len(rows) // SAMPLED_ROWS]))
            axes = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -max(LEAST_COMPONENTS, CELLS // len(rows)) :]
            table = vocabulary.tabulate(lambda vectors: units(vectors) @ axes)
            self.units[vocabulary] = Units(axes, table, RowIndex(rows, vocabulary.senses[rows]))
        return self.units[vocabulary]

    def kind_of(self, asked: Asked) -> int | None:
        """The sense of a property that is a noun: `is a tool`, `pasta`. Without an article it must be nothing else."""
        found, space = KIND.fullmatch(asked.text), self.scorer.reader.space
        reading = space.read(found[2], pos="noun") if found else None
        if not (found and reading and reading.listed):
            return None
        attribute = None if asked.column is None else self.model.config.types.get(self.scorer.names[asked.column])
        is_noun = space.usual_part_of_speech(reading.entry) == POS_BITS["n"]
        if found[1] or (is_noun and (asked.column is None or attribute == "category")):
            return int(space.embed([reading]).rows[0, 0])
        return None

    def stored_scores(self, vocabulary: Vocabulary, asked: Asked, kind: int | None, *, denied: bool) -> Chances:
        """For each distinct row: how surely it is stored as having the property, or else as lacking it."""
        stored = np.zeros(vocabulary.distinct, np.float32)
        senses, scores = NONE_LISTED
        if asked.column is not None and asked.column >= self.own_columns:
            senses, scores = self.norms.with_attribute(asked.column - self.own_columns, denied=denied)
        elif asked.column is None and kind is None and not denied:  # what `eats pasta` is no pasta
            senses, scores = self.norms.with_words(asked.text)
        rows, places = self.units_of(vocabulary).with_sense.of_each(senses)
        np.maximum.at(stored, rows, scores[places])
        if kind is not None and not denied:
            below = vocabulary.below[kind]
            stored[below] = stored[below].clip(min=IN_TAXONOMY)
            for row, score in vocabulary.follow(vocabulary.thesaurus.links("hyponym", kind)).items():
                if row < len(stored):
                    stored[row] = max(stored[row], score)
        return stored

    def condition(self, vocabulary: Vocabulary, asked: Asked) -> Condition:
        kind = self.kind_of(asked)
        stored = self.stored_scores(vocabulary, asked, kind, denied=asked.is_denied)
        is_opposed = self.stored_scores(vocabulary, asked, kind, denied=not asked.is_denied) > 0
        stored[is_opposed & (stored == 0)] = RULED_OUT
        if asked.column is not None or asked.is_denied:
            return Condition(asked.is_denied, kind, stored, PREDICTED)
        is_filed = kind is not None and not vocabulary.is_own
        return Condition(False, kind, stored, OUTSIDE_TAXONOMY if is_filed else PREDICTED_FREELY)

    def by_layer(self, properties: PropertyList, product: Callable[[Tensor], Tensor]) -> Chances:
        """(properties, rows): the scores by the attribute layer alone. `product` weighs the rows' hidden units."""
        built_in = self.model.output_weights
        columns = (properties.columns - self.own_columns).tolist()
        free = properties.free.weights if properties.free else built_in
        weights = [(built_in[max(at, 0)] if at < len(built_in) else free[at - len(built_in)]).float() for at in columns]
        chances = torch.stack([product(each[:-1]) + each[-1] for each in weights]).sigmoid_()
        chances[[place for place, column in enumerate(columns) if column < 0]] = UNKNOWN
        return torch.where(properties.is_denied[:, None], 1 - chances, chances).numpy()

    def shortlist(
        self, vocabulary: Vocabulary, properties: PropertyList, conditions: list[Condition], count: int
    ) -> Rows:
        """The rows that are worth full scores. A kind also reaches those below it that are too obscure to scan."""
        scanned, units = slice(vocabulary.scanned), self.units_of(vocabulary)
        first_pass = self.by_layer(properties, lambda weights: weights @ units.axes @ units.table)
        merits = prominence(vocabulary, scanned)
        for condition, predicted in zip(conditions, first_pass, strict=True):
            is_stored = condition.stored[scanned] > 0
            merits = merits * condition.met(scanned, np.maximum(predicted, is_stored))
        rows = highest(merits, count)
        weak = int((merits[rows] < THRESHOLD).sum())
        for condition in conditions:
            if condition.kind is not None and not condition.is_denied:
                below = vocabulary.below[condition.kind]
                rows = np.union1d(rows, below[below >= vocabulary.scanned][:weak])
        return rows

    def predicted(self, vocabulary: Vocabulary, properties: PropertyList, rows: Rows) -> Chances:
        """(properties, rows). The dictionary's things need only a few outputs of the attribute layer.

        Free properties, a caller's phrases and the guard for people need all that /attributes does.
        """
        is_built_in = properties.free is None and int(properties.columns.min()) >= self.own_columns
        if is_built_in and not vocabulary.is_own and not vocabulary.concerns_people[rows].any():
            return self.by_layer(properties, self.model.attribute_layer.units(vocabulary.vectors(rows)).mv)
        return self.scorer.scores(vocabulary.terms(rows.tolist()), properties).T.numpy()

    def matches(self, vocabulary: Vocabulary, asked: list[Asked], count: int) -> list[tuple[int, float]]:
        """The best rows, with the product of their scores."""
        properties = self.scorer.join([self.scorer.embed(asked)])
        conditions = [self.condition(vocabulary, each) for each in asked]
        rows = self.shortlist(vocabulary, properties, conditions, count)
        totals = prominence(vocabulary, rows)
        for condition, predicted in zip(conditions, self.predicted(vocabulary, properties, rows), strict=True):
            is_the_kind_itself = (vocabulary.senses[rows] == condition.kind) & vocabulary.is_listed[rows]
            totals = totals * condition.met(rows, predicted) * ~is_the_kind_itself
        return list(zip(rows.tolist(), totals.tolist(), strict=True))

    def answer_one(self, vocabulary: Vocabulary, query: str, options: SearchOptions) -> Matches | Failure:
        texts = [text.strip() for text in SEPARATOR.split(query) if any(map(str.isalnum, text))]
        if not 0 < len(texts) <= MOST_PROPERTIES:
            message = f"A query has 1 to {MOST_PROPERTIES} properties between commas, such as 'red, edible'."
            return Failure(Problem("invalid_query", message))
        asked = list(map(self.scorer.read, texts))
        count = (judged_count(options) + SPARE) * (OWN_FACTOR if vocabulary.is_own else 1)
        found = self.matches(vocabulary, asked, count) if vocabulary.distinct else []
        echoes = [] if vocabulary.is_own else [each.text.rpartition(" ")[2] for each in asked]  # honey makes no honey
        return Matches([self.describe(query, asked)], best_words(found, vocabulary.name, options, THRESHOLD, echoes))

    def describe(self, query: str, asked: list[Asked]) -> Term:
        """The lemma shows each property as it was taken. The confidence is the share that the inventory has."""
        names = (each.text if each.column is None else self.scorer.names[each.column] for each in asked)
        lemma = ", ".join("not " * each.is_denied + name for each, name in zip(asked, names, strict=True))
        listed = sum(each.column is not None for each in asked) / len(asked)
        return Term(query, lemma, None, "lexicon" if listed == 1 else "encoded", round((1 + listed) / 2, DECIMALS))

    def answer(self, vocabulary: Vocabulary, queries: list[str], options: SearchOptions) -> list[Matches | Failure]:
        return [self.answer_one(vocabulary, query, options) for query in queries]


def prominence(vocabulary: Vocabulary, rows: Rows | slice) -> Chances:
    """Of its score, what each row keeps. In the dictionary, well-known things come first."""
    is_thing = (vocabulary.pos[rows] & POS_BITS["n"] > 0) | vocabulary.is_own
    return np.where(is_thing, vocabulary.shares[rows], NOT_A_THING * vocabulary.shares[rows])
