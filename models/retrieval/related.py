"""/related: stored links and one matrix product propose words, and the finer networks judge the best few."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lexsem.models.api.results import Related
from lexsem.models.api.tasks import RelatedOptions
from lexsem.models.attributes import similarity
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.judgement import HYPERNYM, RELATIONS, verdicts
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.retrieval.lists import SeenWords, best_words, judged_count
from lexsem.models.retrieval.proposals import IDENTITIES, Word, propose, words_of
from lexsem.models.retrieval.search import MOST_PROPERTIES, Searcher
from lexsem.models.retrieval.vocabulary import Scores, Vocabulary
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.space import Terms

THRESHOLD = 0.35
# In the dictionary, these relations ask more of a default list, unless its best entry is itself that weak.
HIGHER_THRESHOLDS, NEAR_BEST = {"similar": 0.6, "hyponym": 0.52}, 0.85
# /similarity also scores words that are merely associated, so its score is lowered where the vectors' cosine is low.
COSINES, KEPT_BY_COSINE = [0.5, 0.75], [0.82, 1]
SHARE_POWER = 0.6  # among similar words, likeness counts for more than being well known
LINK_WEIGHT = 0.6  # of a stored link's chance, that stands whatever the pair network says
UNLINKED_WEIGHT = 0.8  # of the pair network's probability, for a pair that no link joins
NO_KIND = 0.3  # what /entailment denies scores below the threshold, and is still ranked by its topic
# A kind's score is lowered as the cosine of the two texts falls, but less if it is linked or the word is listed.
ON_TOPIC, TOPIC_SHARPNESS = 0.6, 10
LEAST_IF_LINKED, LEAST_IF_LISTED = 0.6, 0.45
PAIRS_AT_ONCE = 256


class Proposal(NamedTuple):
    row: int
    link: float  # the score that links give it, or 0 if it is merely near
    share: float  # of a network's score, that it keeps


def kept_shares(vocabulary: Vocabulary, word: Word, found: Scores, relation: str) -> list[float]:
    """The pair network may take any accessory for a `bicycle accessory`, so kinds must also share the topic."""
    rows, links = np.array(list(found), int), np.array(list(found.values()))
    shares = vocabulary.shares[rows]
    if relation == "similar" and found and not vocabulary.is_own:
        shares = shares**SHARE_POWER * np.interp(vocabulary.vectors(rows) @ word.vector, COSINES, KEPT_BY_COSINE)
    if relation != "hyponym" or not found:
        return list(shares.tolist())
    if word.topic is None or (word.is_listed and not vocabulary.is_own):
        return list(links.tolist())
    cosines = (vocabulary.topics(rows) @ word.topic).float()
    on_topic = (TOPIC_SHARPNESS * (cosines - ON_TOPIC)).sigmoid().numpy()
    least = np.where(links > 0, LEAST_IF_LINKED, LEAST_IF_LISTED * word.is_listed)
    return list((shares * (least + (1 - least) * on_topic)).tolist())


def default_threshold(vocabulary: Vocabulary, relation: str, scores: Iterable[float]) -> float:
    higher = 0 if vocabulary.is_own else HIGHER_THRESHOLDS.get(relation, 0)
    return max(THRESHOLD, min(higher, NEAR_BEST * max(scores, default=0)))


def needs_judging(vocabulary: Vocabulary, word: Word, proposal: Proposal, relation: str) -> bool:
    """The dictionary's links were graded in training, and stand unless the guard for people must check them."""
    if relation == "antonym":
        return False
    roles = {word.role, ROLES[vocabulary.roles[proposal.row]]}
    is_guarded = relation != "synonym" and "other" not in roles and not roles.isdisjoint(IDENTITIES)
    return relation == "similar" or vocabulary.is_own or not proposal.link or is_guarded


class Finder:
    def __init__(self, attributes: AttributeModel, entailment: EntailmentModel, searcher: Searcher) -> None:
        self.attributes, self.entailment, self.searcher = attributes, entailment, searcher

    def proposals(self, vocabulary: Vocabulary, word: Word, relation: str, count: int) -> list[Proposal]:
        """The kinds of a phrase that the dictionary lacks are best found by a search: `hot drink` is two properties."""
        is_phrase = relation == "hyponym" and not (word.is_listed or vocabulary.is_own)
        if is_phrase and 0 < len(asked := self.searcher.queries.kind_and_qualities(word.form)) <= MOST_PROPERTIES:
            return [Proposal(row, 0, score) for row, score in self.searcher.matches(vocabulary, asked, 2 * count)]
        found = propose(vocabulary, word, relation, count)
        return list(map(Proposal, found, found.values(), kept_shares(vocabulary, word, found, relation)))

    def judge(self, words: Terms, others: Terms, links: Tensor, shares: Tensor, relation: str) -> Tensor:
        """The score of each pair. `links` already allow for how well known each word is."""
        if relation == "similar":
            semantic = similarity.scores(self.attributes, Terms.joined([words, others]))[0]
            return semantic * shares.maximum(links)
        rows = torch.arange(len(links))
        if relation == "hyponym":
            found = self.entailment.judge(others, words)(rows, rows)
            verdict, entails = verdicts(found.probabilities)
            return shares * torch.where(verdict == HYPERNYM, entails.float(), NO_KIND * found.allowed)
        found = self.entailment.judge(words, others)(rows, rows)
        chances = found.probabilities[:, RELATIONS.index(relation)]
        with_link = links * (LINK_WEIGHT + (1 - LINK_WEIGHT) * chances) * found.allowed
        return torch.where(links > 0, with_link, UNLINKED_WEIGHT * chances * shares)

    def answer(self, vocabulary: Vocabulary, terms: Terms, options: RelatedOptions) -> list[Related]:
        """Of the sense that `terms` shows. A score is lowered for a word that few people know."""
        relation, count, narrowed = options.relation, judged_count(options), terms.narrowed()
        has_phrases = not all(reading.listed for reading in terms.readings)
        words = list(words_of(narrowed, with_topics=vocabulary.is_own or (has_phrases and relation == "hyponym")))
        scored: list[list[tuple[int, float]]] = [[] for _ in words]
        doubtful = []
        for owner, word in enumerate(words):
            is_answered = terms.known[owner] and vocabulary.distinct
            for proposal in self.proposals(vocabulary, word, relation, count) if is_answered else ():
                if needs_judging(vocabulary, word, proposal, relation):
                    doubtful.append((owner, *proposal))
                else:
                    scored[owner].append((proposal.row, proposal.link))
        for some in chunks(doubtful, PAIRS_AT_ONCE):
            owners, rows, *columns = zip(*some, strict=True)
            links, shares = torch.tensor(columns)
            scores = self.judge(narrowed.take(owners), vocabulary.terms(rows), links, shares, relation)
            for owner, row, score in zip(owners, rows, scores.tolist(), strict=True):
                scored[owner].append((row, score))
        answers = []
        for term, word, pairs in zip(terms.describe(), words, scored, strict=True):
            seen = SeenWords([term.lemma], word.sense if word.is_listed else None)
            others = (score for row, score in pairs if vocabulary.lemma(row) != term.lemma)
            threshold = default_threshold(vocabulary, relation, others)
            answers.append(Related([term], best_words(pairs, vocabulary, options, threshold, seen)))
        return answers
