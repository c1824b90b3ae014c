"""What the attribute layer learns from: norms where a word has them, and the taxonomy everywhere else."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key
from lexsem.training.attributes.extension import extend
from lexsem.training.attributes.inventory import (
    ALWAYS,
    categories,
    classes,
    columns,
    indicators,
    inherited,
    inventory,
    phrases,
)
from lexsem.training.attributes.listed import Concepts, NormsTeacher, listed_matrix
from lexsem.training.data import glossary, norms, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.people import ancestors
from lexsem.training.data.wordnet import sense_ids

DOMAINS = {
    "animals": "animals",
    "plants": "plants",
    "food": "food drinks",
    "things": "appliances artifacts clothing containers devices furniture instruments structures tools toys vehicles "
    "weapons",
    "materials": "materials",
}
COVERED = ("animals", "plants", "food", "things")  # the norms have too few concepts to speak for the rest
RANDOM_SENSES = 7000
KINDS_PER_CLASS = 8
EXCEPTION_WEIGHT = 5.0  # of a zero that a class states, or a one for its own sense, against the many around it
UNASKED_WEIGHT = 0.3  # of a zero that nobody was asked about, where others of the category have the attribute
CLASS_VOTES = 4.0
GUESS_VOTES = 0.3  # of a source's own
NORMED_REPEATS, LISTED_REPEATS = 4, 2  # of a concept in the public norms, and in ours
LISTED_WEIGHT = 2.0
NORMS_TRUST, WELL_ATTESTED = 0.8, 40  # our norms count most for an attribute that so many concepts list
STATED_REPEATS = 2  # of a term whose very sense is a class, with attributes that no neighbour teaches
INHERITED_SHARE = 0.6  # of an ancestor's norms, that is left after each step down
FEWEST_IN_CATEGORY = 3  # that have an attribute, for UNASKED_WEIGHT to apply
SMOOTHING, SMOOTHING_PER_MENTION = 0.4, 0.025  # votes against each of Gajbhiye's pairs: more where a word has many
NO_ANCESTOR = 99  # steps: so far up that nothing is inherited


class NormsTrust(NamedTuple):
    votes: float
    own_share: float  # of a target, that is the source's own answer; the rest is what similar concepts suggest


# People made the first, and a model the second.
NORMS = {"visa": NormsTrust(votes=2, own_share=0.7), "mcrae_x_things": NormsTrust(votes=1, own_share=0.5)}


class SenseVectors(NamedTuple):
    """Terms, each with the sense whose place in the taxonomy it takes."""

    vectors: Tensor
    senses: Tensor

    def take(self, rows: Tensor) -> "SenseVectors":
        return SenseVectors(self.vectors[rows], self.senses[rows])

    @property
    def usable(self) -> Tensor:
        return self.vectors.any(1) & (self.senses < len(sense_ids()))


class Targets(NamedTuple):
    vectors: Tensor
    categories: Tensor
    attributes: Tensor  # (terms, attributes), from 0 to 1
    weights: Tensor  # as `attributes`
    norms: Tensor  # the first rows' attributes by the norms alone, NaN where no source asked
    repeats: Tensor  # of each term in an epoch


def joined(*parts: SenseVectors) -> SenseVectors:
    return SenseVectors(*map(torch.cat, zip(*parts, strict=True)))


def in_wordnet(lexicon: Lexicon, senses: Tensor) -> Tensor:
    """Each sense, or its nearest ancestor that WordNet has, since the classes are WordNet's. Else the empty sense."""
    lineages, empty = lexicon.taxonomy.above[senses.long()].long(), len(sense_ids())
    is_wordnets = (lineages >= 0) & (lineages < empty)
    return lineages.gather(1, is_wordnets.byte().argmax(1, keepdim=True))[:, 0].where(is_wordnets.any(1), empty)


def look_up(lexicon: Lexicon, texts: Sequence[str], pos: str | None = "noun") -> SenseVectors:
    batches = (lexicon.terms(batch, pos) for batch in chunks(texts, 2048))
    return joined(*(SenseVectors(terms.vectors, in_wordnet(lexicon, terms.rows[:, 0])) for terms in batches))


def within(domains: Sequence[str]) -> Tensor:
    """For each category, whether it lies in one of these domains."""
    domain_of = {category: domain for domain, members in DOMAINS.items() for category in members.split()}
    return torch.tensor([not domains or domain_of.get(category, "other") in domains for category in categories()])


def asked_by(source: str) -> list[int]:
    return sorted(set(columns(source).values()))


def labelled(lexicon: Lexicon, source: str, excluded: Exclusions) -> tuple[SenseVectors, Tensor]:
    """A source's concepts, and its answers under the inventory's names."""
    concepts = norms.visa() if source == "visa" else norms.mcrae_x_things()
    homonyms = Counter(concept.name for concept in concepts)  # nothing tells their senses apart
    concepts = [concept for concept in concepts if homonyms[concept.name] == 1 and excluded.allows_term(concept.word)]
    terms = look_up(lexicon, [concept.name for concept in concepts])
    rows = terms.usable
    # Every concept is tangible, so any other category shows that the wrong sense was taken.
    category, _ = inherited(terms.senses[rows].tolist(), without=set())
    rows[rows.clone()] = within(list(DOMAINS))[category]
    return terms.take(rows), indicators(concepts, columns(source), len(inventory()))[rows]


def attested(lexicon: Lexicon, terms: SenseVectors, excluded: Exclusions) -> Tensor:
    """The chance of each attribute by Gajbhiye's list. One mention among a word's many is often a mistake."""
    pairs = [pair for pair in norms.gajbhiye() if lexicon.find(key(pair[0]))[0] and excluded.allows_term(pair[0])]
    words = list(dict.fromkeys(word for word, _ in pairs))
    senses, rows = torch.cat([look_up(lexicon, words).senses, terms.senses]).unique(return_inverse=True)
    row_of = dict(zip(words, rows.tolist(), strict=False))
    cells = torch.tensor([(row_of[word], columns("gajbhiye").get(name, -1)) for word, name in pairs]).T
    mentions = torch.zeros(len(senses), len(inventory()) + 1).index_put_(tuple(cells), torch.ones(1), accumulate=True)
    smoothing = SMOOTHING + SMOOTHING_PER_MENTION * mentions.sum(1, keepdim=True)
    return (mentions / (mentions + smoothing))[rows[len(words) :], :-1]


def unnormed(lexicon: Lexicon, excluded: Exclusions) -> SenseVectors:
    """Common words, senses of every class and at random, and unlisted terms in the place of their head or kind."""
    words = {key(word) for word in [*norms.brysbaert(), *(word for word, _ in norms.gajbhiye())]}
    common = sorted(word for word in words if word in lexicon.index and excluded.allows_term(word))
    named = [sense for sense, name in enumerate(sense_ids()) if name in classes()]
    synsets = wordnet.read().synsets
    below = [kind for sense in named for kind in synsets[sense].links.get(wordnet.HYPONYM, [])[:KINDS_PER_CLASS]]
    drawn = {*named, *below, *torch.randperm(len(sense_ids()))[:RANDOM_SENSES].tolist()}
    senses = torch.tensor([sense for sense in sorted(drawn) if all(map(excluded.allows_term, synsets[sense].lemmas))])
    newer = len(sense_ids()) + 1 + torch.randperm(len(lexicon.table) - len(sense_ids()) - 1)[:RANDOM_SENSES]
    senses = torch.cat([senses, newer])
    listed = joined(
        look_up(lexicon, common, None), SenseVectors(lexicon.sense_vectors(senses), in_wordnet(lexicon, senses))
    )
    if lexicon.encoder is None:
        return listed
    kinds = {word: word for word, _ in norms.gajbhiye() if re.fullmatch("[a-z]+ [a-z]+", word)}
    kinds |= {entry.term: entry.kind for entry in glossary.entries()}
    unlisted = [t for t in kinds if t not in phrases() and not lexicon.read(t).listed and excluded.allows_term(t)]
    terms = look_up(lexicon, unlisted)
    rows = [row for row, term in enumerate(unlisted) if kinds[term] != term]
    terms.senses[rows] = look_up(lexicon, [kinds[unlisted[row]] for row in rows]).senses
    return joined(listed, terms)


def labelled_phrases(lexicon: Lexicon, excluded: Exclusions, hidden: Tensor) -> tuple[list[str], SenseVectors]:
    """Our table's phrases, and the kinds that answer for them: their own vectors would mislead the norms."""
    kinds = look_up(lexicon, [phrase.kind for phrase in phrases().values()])
    usable = kinds.usable & ~torch.isin(kinds.senses, hidden) & look_up(lexicon, list(phrases())).vectors.any(1)
    usable &= torch.tensor([excluded.allows_pair(text, phrase.head) for text, phrase in phrases().items()])
    usable &= torch.tensor([not lexicon.read(text).listed for text in phrases()])  # a toy dog is a dog
    return list(compress(phrases(), usable)), kinds.take(usable)


def nearest(terms: SenseVectors, among: SenseVectors) -> tuple[Tensor, Tensor]:
    """For each term, the row of `among` that is its sense or its nearest ancestor, and the steps up to it."""
    row_of = {sense: row for row, sense in enumerate(among.senses.tolist())}

    def found(sense: int) -> Iterator[tuple[int, int]]:
        upward = {sense: 0} | ancestors(sense)
        yield from ((row_of[above], steps) for above, steps in upward.items() if above in row_of)
        yield 0, NO_ANCESTOR

    rows, steps = torch.tensor([next(found(sense)) for sense in terms.senses.tolist()]).T
    return rows, steps


def predicted_norms(
    lexicon: Lexicon, source: str, concepts: SenseVectors, labels: Tensor, terms: SenseVectors
) -> tuple[Tensor, Tensor]:
    """What a source would say of each term, and whether it was asked. A kind inherits less with each step down."""
    asked = asked_by(source)
    layer, left_out = extend(lexicon, concepts.vectors, labels[:, asked], [inventory()[at].name for at in asked])
    smoothed = left_out.lerp(labels[:, asked], NORMS[source].own_share)
    # The layer is calibrated on concepts with a near neighbour, and is too sure of terms that have none.
    usual = (layer.centres @ layer.centres.T).topk(2).values[:, 1].median()
    familiarity = (layer.points(terms.vectors) @ layer.centres.T).amax(1, keepdim=True) / usual
    guesses = torch.cat([layer(vectors) for vectors in terms.vectors.split(2048)]) * familiarity.clamp(0, 1) ** 0.5
    rows, steps = nearest(terms, concepts)
    return guesses.lerp(smoothed[rows], INHERITED_SHARE ** steps[:, None]), steps == 0


def votes_of_norms(
    lexicon: Lexicon,
    sources: dict[str, tuple[SenseVectors, Tensor]],
    terms: SenseVectors,
    category: Tensor,
    applicable: Tensor,
) -> tuple[Tensor, Tensor]:
    """The public norms' votes for each attribute of each term, and all their votes on it. Both are (terms, attributes).

    `applicable` is (categories, attributes). Where it is false, a source votes against.
    """
    yes_votes, votes = (torch.zeros(len(terms.senses), len(inventory())) for _ in range(2))
    for source, (concepts, labels) in sources.items():
        rows = (within(COVERED)[category] | torch.isin(terms.senses, concepts.senses)).nonzero()
        asked = torch.tensor(asked_by(source))
        scores, is_own = predicted_norms(lexicon, source, concepts, labels, terms.take(rows[:, 0]))
        weight = NORMS[source].votes * torch.where(is_own, 1, GUESS_VOTES)[:, None]
        yes_votes[rows, asked] += weight * scores * applicable[category[rows], asked]
        votes[rows, asked] += weight
    return yes_votes, votes


def add_feature_norms(data: Targets, own: slice, listed: Tensor, *, is_sure: Tensor, is_unasked: Tensor) -> None:
    """Change the targets by what our norms list for the rows that are their `own`, and suggest for the rest.

    They may raise any target that no class is sure of. They lower one only as far as people often list that attribute.
    """
    teacher = NormsTeacher(data.vectors[own], listed)
    suggested = teacher(data.vectors)
    suggested[own] = teacher.left_out
    trust = NORMS_TRUST * (teacher.counts / WELL_ATTESTED).clamp(max=1) * teacher.recall
    voted = data.attributes.lerp(suggested, trust).maximum(suggested)
    data.attributes.copy_(data.attributes.where(is_sure, voted))
    data.weights.masked_fill_(is_unasked & (teacher.counts >= WELL_ATTESTED / 4), 1)
    data.attributes[own] = data.attributes[own].where(listed == 0, ALWAYS * (listed > 0))
    data.weights[own] = data.weights[own].where(listed == 0, LISTED_WEIGHT)


@torch.no_grad()
def targets(lexicon: Lexicon, unseen: Exclusions, known: Concepts) -> Targets:
    """Each target is a weighted vote. `unseen` words stay out of every source, and their senses out of the classes."""
    excluded = held_out() | unseen
    hidden = look_up(lexicon, ["", *unseen.terms]).senses
    sources = {source: labelled(lexicon, source, excluded) for source in NORMS}
    normed = joined(*(concepts for concepts, _ in sources.values()))
    others = unnormed(lexicon, excluded)
    texts, kinds = labelled_phrases(lexicon, excluded, hidden)
    own = SenseVectors(known.vectors, in_wordnet(lexicon, known.places))
    own_lists, own = list(compress(known.lists, own.usable)), own.take(own.usable)
    terms = joined(normed, own, others.take(others.usable & ~torch.isin(others.senses, hidden)), kinds)
    first_phrase = len(terms.senses) - len(texts)
    without = {sense_ids()[sense] for sense in hidden.tolist() if sense < len(sense_ids())}
    category, class_labels = inherited(terms.senses.tolist(), without)
    for row, text in enumerate(texts, first_phrase):
        for name, chance in phrases()[text].labels.items():
            class_labels[row, columns()[name]] = chance
    applicable = torch.stack([within(attribute.domains) for attribute in inventory()], dim=1)

    yes_votes, votes = votes_of_norms(lexicon, sources, terms, category, applicable)
    by_norms = yes_votes[: len(normed.senses)] / votes[: len(normed.senses)]
    yes_votes.add_(class_labels.nan_to_num(), alpha=CLASS_VOTES)
    votes.add_(class_labels.isfinite(), alpha=CLASS_VOTES)
    listed = attested(lexicon, terms, excluded) * (applicable[category] & (class_labels != 0))
    sure = (class_labels == ALWAYS) | (class_labels == 0)  # never outvoted: VisA omits a violin's strings
    voted = yes_votes / votes.clamp(min=1e-6)
    attributes = class_labels.where(sure, voted).lerp(torch.ones(1), listed)

    examples = torch.zeros(len(categories()), len(inventory())).index_add_(0, category, attributes)
    unasked = (votes == 0) & (listed == 0)
    weights = torch.where(unasked & (examples >= FEWEST_IN_CATEGORY)[category], UNASKED_WEIGHT, 1.0)
    weights[class_labels == 0] = EXCEPTION_WEIGHT
    vectors = torch.cat([terms.vectors[:first_phrase], look_up(lexicon, ["", *texts]).vectors[1:]])
    stated = torch.tensor([sense_ids()[sense] in classes() for sense in terms.senses.tolist()])
    weights[stated[:, None] & (class_labels == ALWAYS)] = EXCEPTION_WEIGHT
    repeats = torch.where(stated, STATED_REPEATS, 1)
    repeats[: len(normed.senses)] = NORMED_REPEATS
    own_rows = slice(len(normed.senses), len(normed.senses) + len(own_lists))
    repeats[own_rows] = LISTED_REPEATS
    data = Targets(
        vectors=vectors, categories=category, attributes=attributes, weights=weights, norms=by_norms, repeats=repeats
    )
    add_feature_norms(data, own_rows, listed_matrix(own_lists), is_sure=sure, is_unasked=unasked)
    return data
