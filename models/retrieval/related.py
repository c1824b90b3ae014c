"""/related: stored links and one matrix product propose words, and the finer networks judge the best few."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lexsem.models.api.results import Related
from lexsem.models.api.tasks import RelatedOptions
from lexsem.models.attributes import similarity
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.model import RELATIONS, EntailmentModel
from lexsem.models.retrieval.lists import best_words, judged_count
from lexsem.models.retrieval.thesaurus import Thesaurus
from lexsem.models.retrieval.vocabulary import Vocabulary, keys_of, products
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.space import Terms

THRESHOLD = 0.4
NEAR_FACTOR = 6  # the first pass keeps this many for each that is judged, and full vectors then choose among them
FAMILIARITY_WEIGHT = 0.5  # beside the cosine, in proposing a word
SAME_SENSE = 0.97
INHERITED_STEPS, KEPT_PER_STEP = 3, 0.85  # a kind has the parts of what stands just above it
LINK_WEIGHT = 0.6  # of a stored link's chance, that stands whatever the pair network says
UNLINKED_WEIGHT = 0.7  # of the pair network's probability, for a pair that no link joins
WORDS_AT_ONCE, PAIRS_AT_ONCE = 16, 512
Proposals = dict[int, float]  # rows of a vocabulary, each with the chance of its link, or 0 if it is merely near


class Word(NamedTuple):
    """The one that is asked about."""

    sense: int
    pos: int
    is_listed: bool


class Finder:
    def __init__(self, thesaurus: Thesaurus, attributes: AttributeModel, entailment: EntailmentModel) -> None:
        self.thesaurus, self.attributes, self.entailment = thesaurus, attributes, entailment

    def linked_senses(self, vocabulary: Vocabulary, word: Word, relation: str) -> dict[int, float]:
        """A phrase that is not listed has its head's parts and wholes, but not its synonyms or opposites."""
        if relation == "meronym":
            taxonomy, found = vocabulary.lexicon.taxonomy, dict[int, float]()
            for sense, steps in reversed([(word.sense, 0), *taxonomy.ancestors_of(word.sense).items()]):
                if steps <= INHERITED_STEPS:
                    linked = self.thesaurus.linked(relation, sense)
                    found |= {part: chance * KEPT_PER_STEP**steps for part, chance in linked.items()}
            return found
        if not word.is_listed and relation != "holonym":
            return {}
        own = {word.sense: SAME_SENSE} if relation == "synonym" else {}
        return self.thesaurus.linked(relation, word.sense) | own

    def linked(self, vocabulary: Vocabulary, word: Word, relation: str, count: int) -> Proposals:
        if relation == "hyponym":
            return dict.fromkeys(vocabulary.below(word.sense)[:count].tolist() if word.is_listed else (), 1.0)
        found: Proposals = {}
        for sense, chance in self.linked_senses(
            vocabulary, word, "synonym" if relation == "similar" else relation
        ).items():
            rows = vocabulary.with_sense(sense)
            found |= dict.fromkeys(rows if sense == word.sense or relation == "antonym" else rows[:1], chance)
        best = sorted(found, key=lambda row: -found[row] * vocabulary.shares[row])
        return {row: found[row] for row in best[: count // 4 if relation == "similar" else count]}

    def nearest(
        self, vocabulary: Vocabulary, vectors: Tensor, words: Sequence[Word], count: int
    ) -> Iterator[list[int]]:
        """For each word, the well-known rows of its part of speech that lie nearest it."""
        keys, scanned = keys_of(vectors), slice(vocabulary.distinct)
        bonuses = FAMILIARITY_WEIGHT * vocabulary.shares[scanned].astype(np.float32)
        for cosines, vector, word in zip(products(vocabulary.keys, keys).T.cpu().numpy(), vectors, words, strict=True):
            merits = cosines + bonuses
            kept = min(NEAR_FACTOR * count, len(merits))
            rows = np.argpartition(merits, -kept)[-kept:]
            rows = rows[vocabulary.pos[rows] & word.pos > 0]
            finer = (vocabulary.vectors(rows) @ vector).cpu().numpy() + bonuses[rows] if len(rows) else bonuses[rows]
            yield rows[(-finer).argsort()].tolist()

    def propose(
        self, vocabulary: Vocabulary, terms: Terms, relation: str, count: int, *, is_own: bool
    ) -> list[Proposals]:
        """The dictionary's links are enough for opposites and parts.

        A caller's own phrases have none, so are tried too.
        """
        senses, candidates = download(terms.rows[:, 0], terms.candidates[:, 0])
        parts = vocabulary.lexicon.on_host.pos[candidates.numpy()].tolist()
        words = [
            Word(sense, pos, reading.listed)
            for sense, pos, reading in zip(senses.tolist(), parts, terms.readings, strict=True)
        ]
        proposed = [self.linked(vocabulary, word, relation, count) for word in words]
        if relation == "antonym" or (relation in ("meronym", "holonym") and not is_own):
            return proposed
        for word, found, rows in zip(
            words, proposed, self.nearest(vocabulary, terms.vectors, words, count), strict=True
        ):
            opposites = self.linked_senses(vocabulary, word, "antonym")
            near = [row for row in rows if row not in found and vocabulary.senses[row] not in opposites]
            found |= dict.fromkeys(near[: max(count - len(found), count // 4)], 0.0)
        return proposed

    def judge(self, words: Terms, others: Terms, links: Tensor, relation: str) -> Tensor:
        """The score of each pair."""
        if relation == "antonym":
            return links
        if relation == "similar":
            return similarity.scores(self.attributes, Terms.joined([words, others]))[0].to(links.device)
        rows = torch.arange(len(links), device=links.device)
        if relation == "hyponym":
            found = self.entailment.judge(others, words)(rows, rows)
            return found.probabilities[:, RELATIONS.index("hypernym")] * torch.where(links > 0, 1, UNLINKED_WEIGHT)
        found = self.entailment.judge(words, others)(rows, rows)
        chances = found.probabilities[:, RELATIONS.index(relation)]
        linked = links * (LINK_WEIGHT + (1 - LINK_WEIGHT) * chances) * found.allowed
        return torch.where(links > 0, linked, UNLINKED_WEIGHT * chances)

    def answer(self, vocabulary: Vocabulary, terms: Terms, options: RelatedOptions) -> list[Related]:
        """Of the sense that `terms` shows. A score is lowered for a word that few people know."""
        count, narrowed, is_own = judged_count(options), terms.narrowed(), options.candidates is not None
        batches = (narrowed.take(slice(at, at + WORDS_AT_ONCE)) for at in range(0, len(terms.known), WORDS_AT_ONCE))
        proposed = chain.from_iterable(
            self.propose(vocabulary, some, options.relation, count, is_own=is_own) for some in batches
        )
        pairs = [(at, *each) for at, found in enumerate(proposed) if terms.known[at] for each in found.items()]
        scored: list[list[tuple[str, float]]] = [[] for _ in terms.known]
        for some in chunks(pairs, PAIRS_AT_ONCE):
            owners, rows, links = zip(*some, strict=True)
            scores = self.judge(
                narrowed.take(owners), vocabulary.terms(rows), terms.weights.new_tensor(links), options.relation
            )
            for owner, row, score in zip(owners, rows, scores.tolist(), strict=True):
                scored[owner].append((vocabulary.name(row), score * vocabulary.shares[row]))
        return [
            Related([term], best_words(found, options, THRESHOLD, without=term.lemma))
            for term, found in zip(terms.describe(), scored, strict=True)
        ]
