"""The pair network grades the thesaurus's links ahead of time, since one pass of it is too slow for a query."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from lexsem.models.api.results import Relation
from lexsem.models.entailment.judgement import RELATIONS, verdicts
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.retrieval.thesaurus import Link, Links, LinkType
from lexsem.models.retrieval.vocabulary import Vocabulary
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading

KNOWN_SHARE = 0.6  # the links of a sense that fewer people know are left as they are
TAXONOMY_KINDS = 20  # of each sense, the best known
GRADED_TAXONOMY = 0.88  # the chance of a kind that only the taxonomy gives, if the network has no doubt
SELF_EVIDENT_POWER = 0.55  # of its share, for a kind that ends in the word itself
SURE_LABEL = 0.9  # a link with a higher chance keeps it, unless it is a kind that /entailment denies
DEGREES, KEPT_BY_DEGREE = [0.52, 0.8], [0.35, 1]
COSINES, KEPT_BY_COSINE = [0.3, 0.65], [0.65, 1]  # of the two words in their usual senses, as a reader takes them
SYNONYM_AS_KIND, VERB_AS_KIND = 0.6, 0.88
DENIED_KIND = 0.3  # of its chance, that is left to a kind which /entailment denies
PROBABILITIES, KEPT_BY_PROBABILITY = [0.02, 0.4], [0.86, 1]  # it often misses a true part, so it counts for less there
# What /entailment says of an answer and its word, in that order.
AS_ENTAILMENT: dict[LinkType, Relation] = {
    "synonym": "synonym",
    "hyponym": "hypernym",
    "meronym": "holonym",
    "holonym": "meronym",
}


class Pair(NamedTuple):
    sense: int
    link: Link
    word: Reading
    answer: str


def taxonomy_link(vocabulary: Vocabulary, row: int, ending: str) -> Link:
    """Anyone can tell that a `hip pocket` is a pocket, so it matters less how few have met one."""
    if vocabulary.name(row).endswith(ending):
        return Link(
            int(vocabulary.candidates[row]), True, GRADED_TAXONOMY * float(vocabulary.shares[row]) ** SELF_EVIDENT_POWER
        )
    return Link(int(vocabulary.senses[row]), False, GRADED_TAXONOMY)


def with_taxonomy(vocabulary: Vocabulary, sense: int, ending: str, links: list[Link]) -> list[Link]:
    linked = {link.sense(vocabulary.lexicon) for link in links}
    below = vocabulary.below[sense][:TAXONOMY_KINDS].tolist()
    return links + [taxonomy_link(vocabulary, row, ending) for row in below if vocabulary.senses[row] not in linked]


def as_asked(vocabulary: Vocabulary, row: int) -> Reading:
    """The plain word, or its sense alone if one must ask for that."""
    lexicon = vocabulary.lexicon
    reading = lexicon.read(vocabulary.name(row))
    if lexicon.on_host.sense[int(lexicon.usual_candidates[reading.entry, 0])] == vocabulary.senses[row]:
        return reading
    candidate = int(vocabulary.candidates[row])
    return Reading(reading.text, reading.form, int(lexicon.on_host.lemma[candidate]), True, ANY_POS, candidate)


def pairs_to_grade(vocabulary: Vocabulary, links: Links, link_type: LinkType) -> Iterator[Pair]:
    """Under the names that a list would show."""
    for row in np.flatnonzero(vocabulary.shares[: vocabulary.distinct] >= KNOWN_SHARE).tolist():
        sense = int(vocabulary.senses[row])
        own, word = links.get(sense, []), as_asked(vocabulary, row)
        for link in with_taxonomy(vocabulary, sense, f" {word.text}", own) if link_type == "hyponym" else own:
            for answer in vocabulary.follow([link]):
                yield Pair(sense, link, word, vocabulary.name(answer))


def kept_as_kind(vocabulary: Vocabulary, pair: Pair) -> float:
    """WordNet files many a synonym under its word, and its kinds of verbs are loose."""
    lexicon, synonyms = vocabulary.lexicon, vocabulary.thesaurus.links("synonym", pair.sense)
    is_synonym = pair.link.sense(lexicon) in (link.sense(lexicon) for link in synonyms)
    is_verb = vocabulary.pos[vocabulary.with_sense[pair.sense][0]] == POS_BITS["v"]
    return (SYNONYM_AS_KIND if is_synonym else 1) * (VERB_AS_KIND if is_verb else 1)


@torch.no_grad()
def kept_shares(
    model: EntailmentModel, vocabulary: Vocabulary, pairs: Sequence[Pair], link_type: LinkType
) -> NDArray[np.float64]:
    lexicon, (_, links, words, answers) = vocabulary.lexicon, zip(*pairs, strict=True)
    rows, column = torch.arange(len(pairs)), RELATIONS.index(AS_ENTAILMENT[link_type])
    first, second = lexicon.terms(answers), lexicon.embed(words)
    found, is_sure = model.judge(first, second)(rows, rows), [link.chance > SURE_LABEL for link in links]
    if link_type != "hyponym":
        return np.where(is_sure, 1, np.interp(found.probabilities[:, column], PROBABILITIES, KEPT_BY_PROBABILITY))
    kept = np.interp(model.degrees(found), DEGREES, KEPT_BY_DEGREE)
    kept *= np.interp(torch.linalg.vecdot(first.vectors, second.vectors), COSINES, KEPT_BY_COSINE)
    kept *= [kept_as_kind(vocabulary, pair) for pair in pairs]
    return np.where(verdicts(found.probabilities)[0] == column, np.where(is_sure, 1, kept), DENIED_KIND)


def graded(model: EntailmentModel, vocabulary: Vocabulary, links: Links, link_type: LinkType) -> Links:
    """The same links with new chances. Kinds gain the best-known ones of the taxonomy."""
    if link_type not in AS_ENTAILMENT:
        return links
    found: Links = defaultdict(list)
    for pairs in chunks(list(pairs_to_grade(vocabulary, links, link_type)), 512):
        for pair, kept in zip(pairs, kept_shares(model, vocabulary, pairs, link_type), strict=True):
            found[pair.sense].append(pair.link._replace(chance=pair.link.chance * kept))
    return links | found
