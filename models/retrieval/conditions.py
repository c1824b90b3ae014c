"""What is stored about each property of a search: in the attributes' norms, the taxonomy and the thesaurus."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexsem.models.attributes.candidates import Asked
from lexsem.models.attributes.properties import content_stems
from lexsem.models.retrieval.norms_index import NONE_LISTED, NormsIndex
from lexsem.models.retrieval.queries import QueryReader
from lexsem.models.retrieval.vocabulary import Rows, Vocabulary
from lexsem.models.terms.space import Terms

IN_TAXONOMY = 0.9  # the score of a kind or a place that the taxonomy gives
MIN_KIND_GRADE = 0.4  # a kind that the thesaurus grades lower does not get that score
# The share of a network's score that is kept where nothing stored agrees: for a known attribute, and for free text.
PREDICTED, PREDICTED_FREELY = 0.92, 0.65
RULED_OUT = -1
DEFINED = np.float32(0.85)  # for a property that a glossary's definition states, which needs no network to agree
PLACE_LEVELS = 3  # a city is in a state, in a country, in a continent
Chances = NDArray[np.float32]
Stored = tuple[NDArray[np.integer], Chances]  # rows, which may repeat, and a score for each


class Condition(NamedTuple):
    asked: Asked
    kind: Terms | None  # if it is a noun
    stored: Chances  # for each distinct row: the score that is stored, RULED_OUT, or else 0
    is_filed: bool  # whether it is a kind or a place, which the dictionary is sure of
    trust: float  # in a network's score, where nothing is stored. With 0, no network is asked

    def met(self, vocabulary: Vocabulary, rows: Rows | slice, predicted: Chances | None) -> Chances:
        """How well some rows meet it, given a network's scores for it as it was asked."""
        stored = self.stored[rows]
        if predicted is None:
            return (stored != RULED_OUT).astype(np.float32) if self.asked.is_denied else stored.clip(min=0)
        from_stored = np.where(stored == DEFINED, DEFINED, stored * np.sqrt(predicted))
        if self.is_filed:  # but a phrase is filed under its head, and a toy car is no vehicle
            from_stored = np.where(vocabulary.is_listed[rows], stored, stored * predicted)
        guessed = self.trust * predicted**2  # squared, since among so many words some doubtful ones always score well
        met: Chances = np.maximum(from_stored, guessed) * (stored != RULED_OUT)
        return met


def kinds_of(vocabulary: Vocabulary, sense: int) -> Stored:
    graded = vocabulary.follow(vocabulary.thesaurus.links("hyponym", sense))
    below = vocabulary.below[sense]
    below = below[
        ~np.isin(below, [row for row, score in graded.items() if score < MIN_KIND_GRADE * vocabulary.shares[row]])
    ]
    rows = np.concatenate([below, np.array(list(graded), int)])
    scores = np.concatenate([np.full(len(below), IN_TAXONOMY), list(graded.values())]).astype(np.float32)
    return rows[rows < vocabulary.distinct], scores[rows < vocabulary.distinct]


def places_in(vocabulary: Vocabulary, sense: int) -> Stored:
    taxonomy = vocabulary.lexicon.taxonomy
    parts, wholes = np.divmod(taxonomy.part_keys.numpy(), len(taxonomy.starts) - 1)
    inside = parts[wholes == sense]
    for _ in range(PLACE_LEVELS - 1):
        inside = np.union1d(inside, parts[np.isin(wholes, inside)])
    rows, _ = vocabulary.with_sense.of_each(inside)
    rows = rows[rows < vocabulary.distinct]
    return rows, np.full(len(rows), IN_TAXONOMY, np.float32)


def defined_with(vocabulary: Vocabulary, text: str) -> Stored:
    """The glossary's terms whose definitions have every content word of a property."""
    each = [vocabulary.glossary_words.get(stem, set()) for stem in content_stems(text)]
    rows = np.array(sorted(set.intersection(*each)) if each else [], int)
    return rows, np.full(len(rows), DEFINED)


class ConditionReader:
    def __init__(self, reader: QueryReader) -> None:
        self.reader, self.norms = reader, NormsIndex(reader.scorer.model)
        self.own_columns = len(reader.scorer.names) - len(reader.scorer.model.config.types)

    def in_norms(self, vocabulary: Vocabulary, asked: Asked, *, is_kind: bool, denied: bool) -> Stored:
        """The rows that have the property, or else those that lack it. A phrase has the norms of its head."""
        senses, scores = NONE_LISTED
        if asked.column is not None and asked.column >= self.own_columns:
            senses, scores = self.norms.with_attribute(asked.column - self.own_columns, denied=denied)
        elif asked.column is None and not (is_kind or denied):  # not for kinds: what eats pasta is no pasta
            senses, scores = self.norms.with_words(asked.text)
        rows, places = vocabulary.scanned_with_sense.of_each(senses)
        return rows, scores[places]

    def read(self, vocabulary: Vocabulary, asked: Asked) -> Condition:
        readings = self.reader.kind_of(asked), self.reader.place_of(asked)
        kind, place = (vocabulary.lexicon.embed([reading]) if reading else None for reading in readings)
        had, lacked = (
            [self.in_norms(vocabulary, asked, is_kind=bool(kind), denied=denied)] for denied in (False, True)
        )
        if kind is not None:
            had.append(kinds_of(vocabulary, int(kind.rows[0, 0])))
        elif vocabulary.glossary_words:
            had.append(defined_with(vocabulary, asked.text))
        if place is not None:
            had.append(places_in(vocabulary, int(place.rows[0, 0])))
        stored = np.zeros(vocabulary.distinct, np.float32)
        meeting, failing = (lacked, had) if asked.is_denied else (had, lacked)
        for rows, _ in failing:
            stored[rows[vocabulary.is_listed[rows]]] = RULED_OUT
        for rows, scores in meeting:
            np.maximum.at(stored, rows, scores)
        trust = PREDICTED if asked.column is not None or asked.is_denied else PREDICTED_FREELY
        if kind is not None and asked.column is None:  # the dictionary files all its words, and a caller's are judged
            trust = PREDICTED * vocabulary.is_own
        return Condition(asked, kind, stored, kind is not None or place is not None, trust)
