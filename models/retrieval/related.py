"""/related: stored links and one matrix product propose words, and the finer networks judge the best few."""

from collections.abc import Iterator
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
from lexsem.models.retrieval.thesaurus import Link
from lexsem.models.retrieval.vocabulary import Scores, Vocabulary, highest, keys_of
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import ROLES, Role
from lexsem.models.terms.space import Terms

THRESHOLD = 0.35
NEAR_FACTOR = 6  # the first pass keeps this many for each that is judged, and full vectors then choose among them
OWN_FACTOR = 3  # a caller's own phrases have no links, so more of them are judged
FAMILIARITY_WEIGHT = 0.5  # beside the cosine, in proposing a word
SAME_SENSE = 0.92
INHERITED_STEPS, KEPT_PER_STEP, ENOUGH_PARTS = 2, 0.85, 4
LINK_WEIGHT = 0.6  # of a stored link's chance, that stands whatever the pair network says
UNLINKED_WEIGHT = 0.8  # of the pair network's probability, for a pair that no link joins
PAIRS_AT_ONCE = 512
NOUN, VERB = POS_BITS["n"], POS_BITS["v"]
PARTS_OF_SPEECH = {"hyponym": NOUN | VERB, "meronym": NOUN, "holonym": NOUN}  # where some cannot have the relation
IDENTITIES: tuple[Role, ...] = ("group", "sex", "gendered", "identity", "condition")
BLAMED: tuple[Role, ...] = ("insult", "vice")


class Word(NamedTuple):
    """The one that is asked about."""

    sense: int
    pos: int
    is_listed: bool
    role: Role
    vector: Tensor

    def may_list(self, role: Role, *, is_linked: bool) -> bool:
        """A list joins no group to an insult. Nor does a group get a word of another sort for merely lying near."""
        if self.role in BLAMED:
            return role not in IDENTITIES
        if self.role in ("group", "identity") and not is_linked:
            return role in IDENTITIES
        return not (self.role in IDENTITIES and role in (*BLAMED, "animal"))


class Proposal(NamedTuple):
    owner: int  # the word's place in the batch
    row: int
    link: float  # the score that links give it, or 0 if it is merely near


def words_of(terms: Terms) -> Iterator[Word]:
    """An adjective has no role, so one that is also a word for a group counts as that."""
    senses, candidates = terms.rows[:, 0], terms.candidates[:, 0]
    lexicon, roles = terms.space, [0] * len(senses)
    assert isinstance(lexicon, Lexicon)
    if lexicon.concerns_people(terms.readings):
        roles = terms.roles(terms.weights).argmax(1).tolist()
    for at, reading in enumerate(terms.readings):
        pos, role = int(lexicon.on_host.pos[int(candidates[at])]), ROLES[roles[at]]
        if pos == POS_BITS["a"] and role == "other" and is_often_a_group(lexicon, reading.entry):
            role = "group"
        yield Word(int(senses[at]), pos, reading.listed, role, terms.vectors[at])


def is_often_a_group(lexicon: Lexicon, entry: int) -> bool:
    """Whether the entry's likeliest noun names one."""
    noun = lexicon.rows_by_pos.get((entry, NOUN))
    if not (noun and lexicon.roles):
        return False
    return ROLES[int(lexicon.roles.of_sense[lexicon.rows(lexicon.usual_candidates[noun, 0])])] == "group"


def inherited_parts(vocabulary: Vocabulary, sense: int) -> list[Link]:
    """A kind with few parts of its own has those of what stands just above it."""
    parts: list[Link] = []
    for whole, steps in [(sense, 0), *vocabulary.lexicon.taxonomy.ancestors_of(sense).items()]:
        if steps > INHERITED_STEPS or len(parts) >= ENOUGH_PARTS:
            break
        links = vocabulary.thesaurus.links("meronym", whole)
        parts += [link._replace(chance=link.chance * KEPT_PER_STEP**steps) for link in links]
    return parts


def linked(vocabulary: Vocabulary, word: Word, relation: str, count: int) -> Scores:
    """A phrase that is not listed has its head's parts and wholes, but not its kinds, synonyms or opposites."""
    if relation == "meronym":
        return vocabulary.follow(inherited_parts(vocabulary, word.sense))
    if not word.is_listed and relation != "holonym":
        return {}
    if relation == "hyponym":
        return vocabulary.kinds(word.sense, count)
    found = vocabulary.follow(vocabulary.thesaurus.links(relation, word.sense))
    for row in vocabulary.with_sense[word.sense].tolist() if relation == "synonym" else ():
        found[row] = max(found.get(row, 0), SAME_SENSE * float(vocabulary.shares[row]))
    return found


def nearest(vocabulary: Vocabulary, word: Word, count: int) -> list[int]:
    """The well-known rows of the word's part of speech that lie nearest it, less its opposites. The best is first."""
    cosines = (keys_of(word.vector[None]) @ vocabulary.keys)[0].numpy()
    rows = highest(cosines + FAMILIARITY_WEIGHT * vocabulary.shares[: vocabulary.scanned], NEAR_FACTOR * count)
    if word.is_listed:  # an obscure word's nearest may be too obscure to be scanned
        parent = next(iter(vocabulary.lexicon.taxonomy.ancestors_of(word.sense)), word.sense)
        rows = np.union1d(rows, [*vocabulary.with_sense[parent][:1], *vocabulary.below[parent][:count]]).astype(int)
    rows = rows[vocabulary.pos[rows] & word.pos > 0]
    if not len(rows):
        return []
    merits = (vocabulary.vectors(rows) @ word.vector).numpy() + FAMILIARITY_WEIGHT * vocabulary.shares[rows]
    opposites = set(vocabulary.senses[list(linked(vocabulary, word, "antonym", count))].tolist())
    return [row for row in rows[(-merits).argsort()].tolist() if vocabulary.senses[row] not in opposites]


def propose(vocabulary: Vocabulary, word: Word, relation: str, count: int) -> Scores:
    """The rows with the best links, and near ones where links are not enough."""
    if not word.pos & PARTS_OF_SPEECH.get(relation, word.pos):
        return {}

    def is_allowed(row: int, *, is_linked: bool) -> bool:
        return vocabulary.is_own or word.may_list(ROLES[vocabulary.roles[row]], is_linked=is_linked)

    links = linked(vocabulary, word, "synonym" if relation == "similar" else relation, count)
    best = sorted((row for row in links if is_allowed(row, is_linked=True)), key=lambda row: -links[row])
    found = {row: links[row] for row in best[: count // 4 if relation == "similar" else count]}
    has_link = max(found.values(), default=0) >= THRESHOLD
    tries_near = vocabulary.is_own or relation == "similar" or (relation in ("synonym", "hyponym") and not has_link)
    if relation == "antonym" or not tries_near:
        return found
    room = OWN_FACTOR * count if vocabulary.is_own else max(count - len(found), count // 2)
    near = [row for row in nearest(vocabulary, word, room) if row not in found and is_allowed(row, is_linked=False)]
    return found | dict.fromkeys([*near, *(row for row in best if row not in found)][:room], 0.0)


def needs_judging(vocabulary: Vocabulary, proposal: Proposal, relation: str) -> bool:
    """The dictionary's links stand as they are, unless the pair network's guard for people has a say."""
    if relation == "antonym":
        return False
    concerns_people = relation != "synonym" and bool(vocabulary.concerns_people[proposal.row])
    return relation == "similar" or vocabulary.is_own or not proposal.link or concerns_people


class Finder:
    def __init__(self, attributes: AttributeModel, entailment: EntailmentModel) -> None:
        self.attributes, self.entailment = attributes, entailment

    def judge(self, words: Terms, others: Terms, links: Tensor, shares: Tensor, relation: str) -> Tensor:
        """The score of each pair. A link's has allowed for how well known its word is."""
        if relation == "similar":
            semantic = similarity.scores(self.attributes, Terms.joined([words, others]))[0]
            return semantic * shares
        rows = torch.arange(len(links))
        if relation == "hyponym":
            chances = self.entailment.judge(others, words)(rows, rows).probabilities[:, RELATIONS.index("hypernym")]
            return chances * torch.where(links > 0, links, UNLINKED_WEIGHT * shares)
        found = self.entailment.judge(words, others)(rows, rows)
        chances = found.probabilities[:, RELATIONS.index(relation)]
        with_link = links * (LINK_WEIGHT + (1 - LINK_WEIGHT) * chances) * found.allowed
        return torch.where(links > 0, with_link, UNLINKED_WEIGHT * chances * shares)

    def answer(self, vocabulary: Vocabulary, terms: Terms, options: RelatedOptions) -> list[Related]:
        """Of the sense that `terms` shows. A score is lowered for a word that few people know."""
        relation, count, narrowed = options.relation, judged_count(options), terms.narrowed()
        scored: list[list[tuple[int, float]]] = [[] for _ in terms.known]
        doubtful = []
        for owner, word in enumerate(words_of(narrowed)):
            found = propose(vocabulary, word, relation, count) if terms.known[owner] and vocabulary.distinct else {}
            for row, link in found.items():
                if needs_judging(vocabulary, proposal := Proposal(owner, row, link), relation):
                    doubtful.append(proposal)
                else:
                    scored[owner].append((row, link))
        for some in chunks(doubtful, PAIRS_AT_ONCE):
            owners, rows, links = zip(*some, strict=True)
            chances, shares = map(terms.weights.new_tensor, (links, vocabulary.shares[list(rows)]))
            scores = self.judge(narrowed.take(owners), vocabulary.terms(rows), chances, shares, relation)
            for owner, row, score in zip(owners, rows, scores.tolist(), strict=True):
                scored[owner].append((row, score))
        return [
            Related([term], best_words(found, vocabulary.name, options, THRESHOLD, without=[term.lemma]))
            for term, found in zip(terms.describe(), scored, strict=True)
        ]
