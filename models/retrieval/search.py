"""/search: a first pass scores many words by the attribute layer alone, and the best few get their full scores."""

import re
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
from lexsem.models.retrieval.vocabulary import Vocabulary, products
from lexsem.models.terms.reading import POS_BITS

SEPARATOR = re.compile(r"[,;]| and | but ")
KIND = re.compile(r"(?:(?:is|are) )?(an? )?(?:(?:kind|type|sort)s? of )?(?:an? )?(.+)")
MOST_PROPERTIES = 12
SCANNED = 32_768  # of the dictionary's best-known senses. A kind in the query reaches all that stand below it
THRESHOLD = 0.35
STORED, OTHER_KIND = 0.97, 0.02  # what the first pass gives a stored fact, and a word outside a kind
JUDGED_FACTOR = 2


class Kind(NamedTuple):
    """A noun among the properties. `place` is its own among them."""

    place: int
    sense: int


class Searcher:
    def __init__(self, scorer: PropertyScorer) -> None:
        self.scorer, self.model = scorer, scorer.model
        self.units: WeakKeyDictionary[Vocabulary, Tensor] = WeakKeyDictionary()
        self.own_columns = len(scorer.names) - len(self.model.config.types)

    def kind_of(self, asked: Asked) -> int | None:
        """The sense of a property that is a noun: `is a tool`, `pasta`. An adjective is none, without an article."""
        found, space = KIND.fullmatch(asked.text), self.scorer.reader.space
        reading = space.read(found[2], pos="noun") if found else None
        if not (found and reading and reading.listed):
            return None
        if not found[1] and space.usual_part_of_speech(reading.entry) != POS_BITS["n"]:
            return None
        if (
            not found[1]
            and asked.column is not None
            and self.model.config.types.get(self.scorer.names[asked.column]) != "category"
        ):
            return None
        return int(space.embed([reading]).rows[0, 0])

    def first_pass(self, vocabulary: Vocabulary, properties: PropertyList, count: int) -> NDArray[np.float32]:
        """(rows, properties): the chances by the attribute layer and the stored facts, before any denial."""
        if vocabulary not in self.units:
            self.units[vocabulary] = vocabulary.tabulate(self.model.attribute_layer.units, count)
        columns, built_in = (properties.columns - self.own_columns).tolist(), self.model.output_weights
        free = properties.free.weights if properties.free else built_in
        weights = torch.stack(
            [built_in[max(at, 0)] if at < len(built_in) else free[at - len(built_in)] for at in columns]
        ).float()
        chances: NDArray[np.float32] = (
            (products(self.units[vocabulary], weights[:, :-1]) + weights[:, -1]).sigmoid().cpu().numpy()
        )
        for place, column in enumerate(columns):
            if column < 0:  # one of the user's own attributes, which the full scores judge
                chances[:, place] = 0.5
            elif self.model.facts and column < len(built_in):
                chances[
                    np.isin(vocabulary.senses[:count], self.model.facts.senses_with(column), kind="table"), place
                ] = STORED
        return chances

    def matches(self, vocabulary: Vocabulary, asked: list[Asked], options: SearchOptions) -> list[tuple[str, float]]:
        properties = self.scorer.join([self.scorer.embed(asked)])
        kinds = [Kind(at, sense) for at, each in enumerate(asked) if (sense := self.kind_of(each)) is not None]
        members = {kind.place: vocabulary.below(kind.sense) for kind in kinds}
        count = vocabulary.distinct if options.candidates else min(vocabulary.distinct, SCANNED)
        chances, is_denied = (
            self.first_pass(vocabulary, properties, count),
            np.array([each.is_denied for each in asked]),
        )
        for place, rows in members.items():
            chances[:, place] *= 1 if asked[place].column is not None else 0.5
            chances[rows[rows < count], place] = STORED
        merits = np.where(is_denied, 1 - chances, chances).prod(1) * vocabulary.shares[:count]
        merits[vocabulary.pos[:count] & POS_BITS["n"] == 0] *= 1 if options.candidates else 0.5  # things come first
        most = min(JUDGED_FACTOR * judged_count(options), count)
        obscure = [rows[rows >= count][: most // 2] for place, rows in members.items() if not asked[place].is_denied]
        rows = np.concatenate([np.argpartition(merits, -most)[-most:], *obscure])
        scores = self.scorer.scores(vocabulary.terms(rows.tolist()), properties).cpu().numpy()
        for kind in kinds:
            is_member = np.isin(rows, members[kind.place])
            scores[is_member, kind.place] = OTHER_KIND if asked[kind.place].is_denied else STORED
            if not asked[kind.place].is_denied:
                scores[~is_member, kind.place] *= 0.9 if asked[kind.place].column is not None else 0.5
                scores[vocabulary.senses[rows] == kind.sense, kind.place] *= ~vocabulary.is_listed[rows][
                    vocabulary.senses[rows] == kind.sense
                ]
        is_noun = vocabulary.pos[rows] & POS_BITS["n"] > 0
        totals = scores.prod(1) * vocabulary.shares[rows] * np.where(is_noun | bool(options.candidates), 1, 0.5)
        return list(zip(map(vocabulary.name, rows.tolist()), totals.tolist(), strict=True))

    def answer_one(self, vocabulary: Vocabulary, query: str, options: SearchOptions) -> Matches | Failure:
        texts = [text.strip() for text in SEPARATOR.split(query) if any(map(str.isalnum, text))]
        if not 0 < len(texts) <= MOST_PROPERTIES:
            message = f"A query has 1 to {MOST_PROPERTIES} properties between commas, such as 'red, edible'."
            return Failure(Problem("invalid_query", message))
        asked = list(map(self.scorer.read, texts))
        return Matches(
            [self.describe(query, asked)], best_words(self.matches(vocabulary, asked, options), options, THRESHOLD)
        )

    def describe(self, query: str, asked: list[Asked]) -> Term:
        """The lemma shows each property as it was taken. The confidence is the share that the inventory has."""
        names = (each.text if each.column is None else self.scorer.names[each.column] for each in asked)
        lemma = ", ".join("not " * each.is_denied + name for each, name in zip(asked, names, strict=True))
        listed = sum(each.column is not None for each in asked) / len(asked)
        return Term(query, lemma, None, "lexicon" if listed == 1 else "encoded", round((1 + listed) / 2, DECIMALS))

    def answer(self, vocabulary: Vocabulary, queries: list[str], options: SearchOptions) -> list[Matches | Failure]:
        return [
            self.answer_one(vocabulary, query, options) if vocabulary.distinct else Matches([], []) for query in queries
        ]
