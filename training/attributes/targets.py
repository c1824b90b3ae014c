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
    CHANCES,
    categories,
    classes,
    columns,
    indicators,
    inherited,
    inventory,
    phrases,
)
from lexsem.training.data import glossary, norms, wordnet
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.data.wordnet import ancestors, sense_ids

REALMS = {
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
EXCEPTION = 5.0  # the weight of a zero that a class states, or a one for its own sense, against the many around it
CLASS_VOTES = 4.0
NORMED_REPEATS = 5
STATED_REPEATS = 2  # of a term whose very sense is a class, with attributes that no neighbour teaches
GUESS_VOTES = 0.3  # of a source's own
SILENCE = 0.3  # the weight of a zero that nobody was asked about, where others of the category have the attribute


class Source(NamedTuple):
    votes: float
    belief: float  # the share of a target that is the source's own answer; the rest is what similar concepts suggest


SOURCES = {"visa": Source(2, 0.7), "mcrae_x_things": Source(1, 0.5)}  # people made the first, a model the second


class Placed(NamedTuple):
    """Terms, each with the sense whose place in the taxonomy it takes."""

    vectors: Tensor
    senses: Tensor

    def take(self, rows: Tensor) -> "Placed":
        return Placed(self.vectors[rows], self.senses[rows])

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


def joined(*parts: Placed) -> Placed:
    return Placed(*map(torch.cat, zip(*parts, strict=True)))


def place(lexicon: Lexicon, texts: Sequence[str], pos: str | None = "noun") -> Placed:
    batches = (lexicon.terms(batch, pos) for batch in chunks(texts, 2048))
    return joined(*(Placed(terms.vectors, lexicon.sense[terms.candidates[:, 0]].long()) for terms in batches))


def within(realms: Sequence[str]) -> Tensor:
    """For each category, whether it lies in one of these realms."""
    realm_of = {category: realm for realm, members in REALMS.items() for category in members.split()}
    return torch.tensor([not realms or realm_of.get(category, "other") in realms for category in categories()])


def asked_by(source: str) -> list[int]:
    return sorted(set(columns(source).values()))


def labelled(lexicon: Lexicon, source: str, excluded: Exclusions) -> tuple[Placed, Tensor]:
    """A source's concepts, and its answers under the inventory's names."""
    concepts = norms.visa() if source == "visa" else norms.mcrae_x_things()
    homonyms = Counter(concept.name for concept in concepts)  # nothing tells their senses apart
    concepts = [concept for concept in concepts if homonyms[concept.name] == 1 and excluded.allows_term(concept.word)]
    terms = place(lexicon, [concept.name for concept in concepts])
    rows = terms.usable
    # Every concept is tangible, so any other category shows that the wrong sense was taken.
    rows[rows.clone()] = within(list(REALMS))[inherited(terms.senses[rows].tolist(), set())[0]]
    return terms.take(rows), indicators(concepts, columns(source), len(inventory()))[rows]


def attested(lexicon: Lexicon, terms: Placed, excluded: Exclusions) -> Tensor:
    """The chance of each attribute by Gajbhiye's list. One mention of many for a word is often a slip."""
    pairs = [pair for pair in norms.gajbhiye() if lexicon.find(key(pair[0]))[0] and excluded.allows_term(pair[0])]
    words = list(dict.fromkeys(word for word, _ in pairs))
    senses, rows = torch.cat([place(lexicon, words).senses, terms.senses]).unique(return_inverse=True)
    row_of = dict(zip(words, rows.tolist(), strict=False))
    cells = torch.tensor([(row_of[word], columns("gajbhiye").get(name, -1)) for word, name in pairs]).T
    mentions = torch.zeros(len(senses), len(inventory()) + 1).index_put_(tuple(cells), torch.ones(1), accumulate=True)
    doubt = 0.4 + 0.025 * mentions.sum(1, keepdim=True)
    return (mentions / (mentions + doubt))[rows[len(words) :], :-1]


def unnormed(lexicon: Lexicon, excluded: Exclusions) -> Placed:
    """Common words, senses of every class and at random, and unlisted terms in the place of their head or kind."""
    words = {key(word) for word in [*norms.brysbaert(), *(word for word, _ in norms.gajbhiye())]}
    common = sorted(word for word in words if word in lexicon.index and excluded.allows_term(word))
    named = [sense for sense, name in enumerate(sense_ids()) if name in classes()]
    below = [kind for sense in named for kind in wordnet.read().synsets[sense].links.get("~", [])[:KINDS_PER_CLASS]]
    drawn = {*named, *below, *torch.randperm(len(sense_ids()))[:RANDOM_SENSES].tolist()}
    senses = torch.tensor(
        [s for s in sorted(drawn) if all(map(excluded.allows_term, wordnet.read().synsets[s].lemmas))]
    )
    listed = joined(place(lexicon, common, None), Placed(lexicon.sense_vectors(senses), senses))
    if lexicon.encoder is None:
        return listed
    kinds = {word: word for word, _ in norms.gajbhiye() if re.fullmatch("[a-z]+ [a-z]+", word)}
    kinds |= {entry.term: entry.kind for entry in glossary.entries()}
    unlisted = [t for t in kinds if t not in phrases() and not lexicon.read(t).listed and excluded.allows_term(t)]
    terms = place(lexicon, unlisted)
    rows = [row for row, term in enumerate(unlisted) if kinds[term] != term]
    terms.senses[rows] = place(lexicon, [kinds[unlisted[row]] for row in rows]).senses
    return joined(listed, terms)


def phrased(lexicon: Lexicon, excluded: Exclusions, hidden: Tensor) -> tuple[list[str], Placed]:
    """Our table's phrases, and the kinds that answer for them: their own vectors would mislead the norms."""
    kinds = place(lexicon, [phrase.kind for phrase in phrases().values()])
    usable = kinds.usable & ~torch.isin(kinds.senses, hidden) & place(lexicon, list(phrases())).vectors.any(1)
    usable &= torch.tensor([excluded.allows_pair(text, phrase.head) for text, phrase in phrases().items()])
    usable &= torch.tensor([not lexicon.read(text).listed for text in phrases()])  # a toy dog is a dog
    return list(compress(phrases(), usable)), kinds.take(usable)


def nearest(terms: Placed, among: Placed) -> tuple[Tensor, Tensor]:
    """For each term, the row of `among` that is its sense or its nearest ancestor, and the steps up to it."""
    row_of = {sense: row for row, sense in enumerate(among.senses.tolist())}

    def found(sense: int) -> Iterator[tuple[int, int]]:
        yield from ((row_of[up], steps) for up, steps in ({sense: 0} | ancestors(sense)).items() if up in row_of)
        yield 0, 99

    rows, steps = torch.tensor([next(found(sense)) for sense in terms.senses.tolist()]).T
    return rows, steps


def answers(lexicon: Lexicon, source: str, concepts: Placed, labels: Tensor, terms: Placed) -> tuple[Tensor, Tensor]:
    """What a source would say of each term, and whether it was asked. A kind inherits less with each step down."""
    asked = asked_by(source)
    layer, left_out = extend(lexicon, concepts.vectors, labels[:, asked], [inventory()[at].name for at in asked])
    believed = left_out.lerp(labels[:, asked], SOURCES[source].belief)
    # The layer is calibrated on concepts with a near neighbour, and is too sure of terms that have none.
    usual = (layer.centres @ layer.centres.T).topk(2).values[:, 1].median()
    familiarity = (layer.points(terms.vectors) @ layer.centres.T).amax(1, keepdim=True) / usual
    guesses = torch.cat([layer(vectors) for vectors in terms.vectors.split(2048)]) * familiarity.clamp(0, 1) ** 0.5
    rows, steps = nearest(terms, concepts)
    return guesses.lerp(believed[rows], 0.6 ** steps[:, None]), steps == 0


@torch.no_grad()
def targets(lexicon: Lexicon, unseen: Exclusions) -> Targets:
    """Each target is a weighted vote. `unseen` words stay out of every source, and their senses out of the classes."""
    excluded = held_out() | unseen
    hidden = place(lexicon, ["", *unseen.terms]).senses
    sources = {source: labelled(lexicon, source, excluded) for source in SOURCES}
    normed = joined(*(concepts for concepts, _ in sources.values()))
    others = unnormed(lexicon, excluded)
    texts, kinds = phrased(lexicon, excluded, hidden)
    terms = joined(normed, others.take(others.usable & ~torch.isin(others.senses, hidden)), kinds)
    first_phrase = len(terms.senses) - len(texts)
    without = {sense_ids()[sense] for sense in hidden.tolist() if sense < len(sense_ids())}
    category, verdicts = inherited(terms.senses.tolist(), without)
    for row, text in enumerate(texts, first_phrase):
        for name, chance in phrases()[text].verdicts.items():
            verdicts[row, columns()[name]] = chance
    credible = torch.stack([within(attribute.realms) for attribute in inventory()], dim=1)

    ayes, votes = torch.zeros(verdicts.shape), torch.zeros(verdicts.shape)
    for source, (concepts, labels) in sources.items():
        rows = (within(COVERED)[category] | torch.isin(terms.senses, concepts.senses)).nonzero()
        asked = torch.tensor(asked_by(source))
        scores, own = answers(lexicon, source, concepts, labels, terms.take(rows[:, 0]))
        weight = SOURCES[source].votes * torch.where(own, 1, GUESS_VOTES)[:, None]
        ayes[rows, asked] += weight * scores * credible[category[rows], asked]
        votes[rows, asked] += weight
    by_norms = ayes[: len(normed.senses)] / votes[: len(normed.senses)]
    ayes.add_(verdicts.nan_to_num(), alpha=CLASS_VOTES)
    votes.add_(verdicts.isfinite(), alpha=CLASS_VOTES)
    listed = attested(lexicon, terms, excluded) * (credible[category] & (verdicts != 0))
    sure = (verdicts == CHANCES[""]) | (verdicts == 0)  # never outvoted: VisA omits a violin's strings
    attributes = verdicts.where(sure, ayes / votes.clamp(min=1e-6)).lerp(torch.ones(1), listed)

    examples = torch.zeros(len(categories()), len(inventory())).index_add_(0, category, attributes)
    weights = torch.where((votes == 0) & (listed == 0) & (examples >= 3)[category], SILENCE, 1.0)
    weights[verdicts == 0] = EXCEPTION
    vectors = torch.cat([terms.vectors[:first_phrase], place(lexicon, ["", *texts]).vectors[1:]])
    stated = torch.tensor([sense_ids()[sense] in classes() for sense in terms.senses.tolist()])
    weights[stated[:, None] & (verdicts == CHANCES[""])] = EXCEPTION
    repeats = torch.where(stated, STATED_REPEATS, 1)
    repeats[: len(normed.senses)] = NORMED_REPEATS
    return Targets(vectors, category, attributes, weights, by_norms, repeats)
