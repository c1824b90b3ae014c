"""The few words that are worth judging for /related: those that links give, and those that lie near."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.retrieval.thesaurus import Link
from lexsem.models.retrieval.vocabulary import Scores, Vocabulary, highest, keys_of, topics_of
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.roles import ROLES, Role
from lexsem.models.terms.space import Terms

NEAR_FACTOR = 6  # the first pass keeps this many for each that is judged, and full vectors then choose among them
PHRASE_FACTOR = 3  # a phrase that the dictionary lacks has no links, so more words are judged
FAMILIARITY_WEIGHT = 0.4  # beside the cosine, in proposing a dictionary word
TOPIC_WEIGHT = 2.0  # the same, in proposing a caller's term
SAME_SENSE, DIRECT_LINK = 0.92, 0.8
INHERITED_STEPS, KEPT_PER_STEP, ENOUGH_PARTS = 2, 0.85, 4
LEAST_LIKENESS = 0.4  # the cosine of two definitions: a poodle has a dog's parts, and a disc not a device's
LEAST_NEAR_GROUP = 0.7  # a cosine. Below it, words for people lie near each other only as words for people
NOUN, VERB = POS_BITS["n"], POS_BITS["v"]
PARTS_OF_SPEECH = {"hyponym": NOUN | VERB, "meronym": NOUN, "holonym": NOUN}  # where some cannot have the relation
GROUPS: tuple[Role, ...] = ("group", "sex", "identity", "condition")
IDENTITIES: tuple[Role, ...] = (*GROUPS, "gendered")
PEJORATIVE: tuple[Role, ...] = ("insult", "vice")


class Word(NamedTuple):
    """The word whose related words are asked for."""

    form: str
    sense: int
    pos: int
    is_listed: bool
    role: Role
    vector: Tensor
    topic: Tensor | None  # its text vector, if that is needed

    def may_list(self, role: Role, *, is_linked: bool) -> bool:
        """A list joins no group to an insult. Nor does a group get a word of another sort for merely lying near."""
        if self.role == "slur":
            return False
        if self.role in PEJORATIVE:
            return role not in IDENTITIES
        if self.role in GROUPS and not is_linked:
            return role in IDENTITIES
        return not (self.role in IDENTITIES and role in (*PEJORATIVE, "animal"))


def words_of(terms: Terms, *, with_topics: bool) -> Iterator[Word]:
    """An adjective has no role, so one that is also a word for a group counts as that."""
    senses, candidates = terms.rows[:, 0], terms.candidates[:, 0]
    lexicon, roles = terms.space, [0] * len(senses)
    assert isinstance(lexicon, Lexicon)
    if lexicon.concerns_people(terms.readings):
        roles = terms.roles(terms.weights).argmax(1).tolist()
    topics = topics_of(lexicon, [reading.text for reading in terms.readings]) if with_topics else None
    for at, reading in enumerate(terms.readings):
        pos, role = int(lexicon.on_host.pos[int(candidates[at])]), ROLES[roles[at]]
        if pos == POS_BITS["a"] and role == "other" and is_often_a_group(lexicon, reading.entry):
            role = "group"
        if reading.listed and lexicon.is_slur[candidates[at]]:
            role = "slur"
        yield Word(
            reading.form,
            int(senses[at]),
            pos,
            reading.listed,
            role,
            terms.vectors[at],
            None if topics is None else topics[at],
        )


def is_often_a_group(lexicon: Lexicon, entry: int) -> bool:
    """Whether the entry's likeliest noun names one."""
    noun = lexicon.rows_by_pos.get((entry, NOUN))
    if not (noun and lexicon.roles):
        return False
    return ROLES[int(lexicon.roles.of_sense[lexicon.rows(lexicon.usual_candidates[noun, 0])])] == "group"


def inherited_parts(vocabulary: Vocabulary, sense: int) -> list[Link]:
    """A kind with few parts of its own has those of what stands just above it, if the two are much alike."""
    lexicon, parts = vocabulary.lexicon, vocabulary.thesaurus.links("meronym", sense)
    for whole, steps in lexicon.taxonomy.ancestors_of(sense).items():
        if steps > INHERITED_STEPS or len(parts) >= ENOUGH_PARTS:
            break
        links = vocabulary.thesaurus.links("meronym", whole)
        if links and torch.dot(*lexicon.gloss_vectors(torch.tensor([sense, whole]))) > LEAST_LIKENESS:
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
    links = vocabulary.thesaurus.links(relation, word.sense)
    if relation == "antonym" and word.role == "group":  # a child is opposed to an adult, but no people by a mere guess
        links = [link for link in links if link.chance >= DIRECT_LINK]
    found = vocabulary.follow(links)
    for row in vocabulary.with_sense[word.sense].tolist() if relation == "synonym" else ():
        found[row] = max(found.get(row, 0), SAME_SENSE * float(vocabulary.shares[row]))
    return found


def row_bonuses(vocabulary: Vocabulary, word: Word) -> NDArray[np.float32]:
    """A bonus on each row's cosine: for being well known or, in a caller's vocabulary, for being on the topic."""
    if vocabulary.is_own and word.topic is not None:
        return (vocabulary.topics(slice(None)) @ word.topic).float().mul_(TOPIC_WEIGHT).numpy()
    return FAMILIARITY_WEIGHT * vocabulary.shares


def nearest(vocabulary: Vocabulary, word: Word, bonuses: NDArray[np.float32], count: int) -> list[int]:
    """The rows of the word's part of speech that lie nearest it. The best is first."""
    cosines = (keys_of(word.vector[None]) @ vocabulary.keys)[0].numpy()
    rows = highest(cosines + bonuses[: vocabulary.scanned], NEAR_FACTOR * count)
    if word.is_listed:  # an obscure word's nearest may be too obscure to be scanned
        parent = next(iter(vocabulary.lexicon.taxonomy.ancestors_of(word.sense)), word.sense)
        rows = np.union1d(rows, [*vocabulary.with_sense[parent][:1], *vocabulary.below[parent][:count]]).astype(int)
    rows = rows[vocabulary.pos[rows] & word.pos > 0]
    if not len(rows):
        return []
    cosines = (vocabulary.vectors(rows) @ word.vector).numpy()
    order = (-cosines - bonuses[rows]).argsort()
    if word.role in GROUPS and not vocabulary.is_own:
        order = order[cosines[order] > LEAST_NEAR_GROUP]
    return list(rows[order].tolist())


def without_opposites(vocabulary: Vocabulary, sense: int, rows: Iterable[int]) -> Iterator[int]:
    """`overpriced` is opposed to `cheap`, and so to all that is opposed to `expensive`."""

    def opposites(sense: int) -> set[int]:
        return {link.sense(vocabulary.lexicon) for link in vocabulary.thesaurus.links("antonym", sense)}

    unlike = opposites(sense)
    like = {sense}.union(*map(opposites, unlike)) - unlike
    for row in rows:
        if (other := int(vocabulary.senses[row])) not in unlike and like.isdisjoint(opposites(other)):
            yield row


def propose(vocabulary: Vocabulary, word: Word, relation: str, count: int) -> Scores:
    """The rows with the best links, and near ones where links are not enough."""
    if not word.pos & PARTS_OF_SPEECH.get(relation, word.pos):
        return {}

    def is_allowed(row: int, *, is_linked: bool) -> bool:
        return vocabulary.is_own or word.may_list(ROLES[vocabulary.roles[row]], is_linked=is_linked)

    is_new = not word.is_listed and relation in ("synonym", "hyponym")
    tries_near = relation != "antonym" and (vocabulary.is_own or relation == "similar" or is_new)
    bonuses = row_bonuses(vocabulary, word) if tries_near else vocabulary.shares
    most_kinds = vocabulary.distinct if vocabulary.is_own else count
    links = linked(vocabulary, word, "synonym" if relation == "similar" else relation, most_kinds)
    best = sorted(links, key=lambda row: -links[row] - bonuses[row] * vocabulary.is_own)
    allowed = (row for row in best if is_allowed(row, is_linked=True))
    found = {row: links[row] for row in islice(allowed, count // 4 if relation == "similar" else count)}
    if not tries_near:
        return found
    room = PHRASE_FACTOR * count if vocabulary.is_own or is_new else count - len(found)
    near = [
        row for row in nearest(vocabulary, word, bonuses, room) if row not in found and is_allowed(row, is_linked=False)
    ]
    sense = int(vocabulary.senses[near[0]]) if near and not word.is_listed else word.sense
    return found | dict.fromkeys(islice(without_opposites(vocabulary, sense, near), room), 0.0)
