"""The thesaurus's links, from WordNet and our labels. Each has the chance that people would give it as an answer."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.retrieval.thesaurus import Link, Links, LinkType
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.space import SAME_MEANING, Terms
from lexsem.training.data import features, glossary, wordnet
from lexsem.training.data.labels import table
from lexsem.training.retrieval.familiarity import frequency

# The chances that links start with, by their source.
DIRECT_OPPOSITE, INDIRECT_OPPOSITE, WORDNET_PART, WORDNET_SIMILAR = 0.95, 0.75, 0.8, 0.85
FIRST, LOST_PER_PLACE = 0.97, 0.03  # in a short list that a label gives in order
FIRST_MEMBER, LOST_PER_MEMBER = 0.99, 0.008  # in a category's long one
REVERSED = 0.88  # for a label that is read backwards
OWNER = 0.7  # for one of the many things whose norms list a part
COMMON, LOST_PER_ZIPF = 5.0, 0.04  # where no label gives an order, commoner words come first
USUAL_SENSE, LOST_IF_RARE = 0.5, 0.25  # and those in their usual sense
KEPT_IF_MATERIAL, KEPT_IF_CONTAINED = 0.7, 0.5  # of a part's chance, if a whole is made of it, or only holds or owns it
BY_SYNONYM = 0.8  # kept by the opposite of a word's synonym
CONFIRMATION = 0.25  # of the doubt about a link, that a second source removes
COSINE_WEIGHT = 7  # of two senses' cosine beside their log priors, in choosing the senses of a pair
LEAST_COSINES = {"synonym": 0.35, "hyponym": 0.2}  # below these, the lexicon lacks the sense that a label meant
SAME_CATEGORY = 0.25  # a category's name has its usual sense, unless a member draws it to one as far off as this
MOST_LINKS, KINDS_READ = 40, 2
HAS_PART = re.compile(r"has (?:an? |\d+ |many |two )?(.+)")
IS_PART = re.compile(r"is part of (?:an? |the )?(.+)")


class Label(NamedTuple):
    word: str
    answer: str
    chance: float
    is_reversed: bool = False


Edge = tuple[int, Link]  # from a sense


def in_order(word: str, answers: Iterable[str], first: float = FIRST, step: float = LOST_PER_PLACE) -> list[Label]:
    return [Label(word, answer, first - step * place) for place, answer in enumerate(answers)]


def backwards(labels: Iterable[Label], kept: float = REVERSED) -> list[Label]:
    def rarity(word: str) -> float:
        return max(0, COMMON - frequency(word.partition(" (")[0].lower()))

    return [
        Label(answer, word, kept * chance - LOST_PER_ZIPF * rarity(word), True) for word, answer, chance, _ in labels
    ]


@torch.no_grad()
def labelled(
    lexicon: Lexicon, labels: Iterable[Label], link_type: LinkType, closeness: float = SAME_MEANING
) -> Iterator[Edge]:
    """Labels of listed words, in senses that suit each other. The word's usual sense has them too, if it is close."""
    pos = "noun" if link_type in ("meronym", "holonym") else None
    listed = [
        label for label in labels if all(lexicon.read(text, pos=pos).listed for text in (label.word, label.answer))
    ]
    for batch in chunks(listed, 1024):
        words, answers, chances, are_reversed = zip(*batch, strict=True)
        first, second = lexicon.terms(words, pos), lexicon.terms(answers, pos)
        cosines = first.sense_vectors @ second.sense_vectors.mT
        fits = first.weights.log()[:, :, None] + second.weights.log()[:, None] + COSINE_WEIGHT * cosines
        fits[lexicon.pos[first.candidates][:, :, None] != lexicon.pos[second.candidates][:, None]] = -torch.inf
        fit, best = fits.flatten(1).max(1)
        rows, (own, other) = torch.arange(len(batch)), torch.unravel_index(best, fits.shape[1:])
        is_found = fit.isfinite() & (cosines[rows, own, other] > LEAST_COSINES.get(link_type, -1))
        is_close = torch.linalg.vecdot(first.sense_vectors[rows, own], first.sense_vectors[:, 0]) > closeness
        is_close &= fits[rows, 0, other].isfinite()
        senses = torch.stack([first.rows[rows, own], first.rows[rows, own * ~is_close]], dim=1).tolist()
        targets = second.candidates[rows, other].tolist()
        rarities = (1 - second.weights[rows, other] / USUAL_SENSE).clamp(min=0).tolist()
        for row in is_found.nonzero()[:, 0].tolist():
            chance = chances[row] - LOST_IF_RARE * rarities[row] * are_reversed[row]
            link = Link(as_lemma(lexicon, targets[row]), True, chance)
            yield from ((sense, link) for sense in set(senses[row]))
        if link_type == "antonym":
            yield from of_usual_senses(first, second, fits[:, 0], chances)


def of_usual_senses(words: Terms, answers: Terms, fits: Tensor, chances: Sequence[float]) -> Iterator[Edge]:
    """The best pair of senses for `north` and `south` is two regions, but the points of the compass are opposed too."""
    fit, slots = fits.max(1)
    rows = torch.arange(len(fits))
    cosines = torch.linalg.vecdot(words.sense_vectors[:, 0], answers.sense_vectors[rows, slots])
    assert isinstance(words.space, Lexicon)
    for row in (fit.isfinite() & (cosines > SAME_MEANING)).nonzero()[:, 0].tolist():
        target = as_lemma(words.space, int(answers.candidates[row, slots[row]]))
        yield int(words.rows[row, 0]), Link(target, True, chances[row])


def as_lemma(lexicon: Lexicon, candidate: int) -> int:
    """The same sense's candidate under its lemma, for one that stands under an inflection."""
    tables = lexicon.on_host
    same = (at for at in lexicon.candidates_of(tables.lemma[candidate]) if tables.sense[at] == tables.sense[candidate])
    return next(same, candidate)


def wordnet_pairs(symbol: str) -> list[tuple[int, int]]:
    synsets = wordnet.read().synsets
    return [(sense, other) for sense, synset in enumerate(synsets) for other in synset.links.get(symbol, ())]


def similar_senses(lexicon: Lexicon) -> Iterator[Edge]:
    """WordNet's clusters of adjectives and groups of verbs are loose, so a link goes by its cosine."""
    pairs = wordnet_pairs("&") + wordnet_pairs("$")
    cosines = torch.linalg.vecdot(*lexicon.sense_vectors(torch.tensor(pairs).T)).tolist()
    for (sense, other), cosine in zip(pairs, cosines, strict=True):
        if cosine > SAME_MEANING:
            yield sense, Link(other, False, round(min(cosine, WORDNET_SIMILAR), 1))


def wordnet_opposites() -> Iterator[Edge]:
    """An adjective is also opposed to the opposite of the one that it is filed under."""
    synsets = wordnet.read().synsets
    yield from ((sense, Link(other, False, DIRECT_OPPOSITE)) for sense, other in wordnet_pairs("!"))
    for sense, centre in wordnet_pairs("&"):
        for opposite in synsets[centre].links.get("!", ()) if synsets[sense].is_satellite else ():
            yield sense, Link(opposite, False, INDIRECT_OPPOSITE)


def is_a(lexicon: Lexicon, sense: int, *kinds: str) -> bool:
    ancestors = lexicon.taxonomy.ancestors_of(sense)
    return any(wordnet.read().senses[kind, "n"][0] in (sense, *ancestors) for kind in kinds)


def parts_in_norms(lexicon: Lexicon) -> tuple[list[Label], list[Label]]:
    """Things' parts, and their wholes. What a thing has is a part only if it is physical: legs, but not a beat."""
    parts, wholes = [], []
    for each in features.feature_norms():
        name, texts = f"{each.word} ({each.hint})" if each.hint else each.word, each.true if each.pos == "noun" else []
        parts += in_order(name, [found[1] for found in map(HAS_PART.fullmatch, texts) if found], step=0.01)
        wholes += in_order(name, [found[1] for found in map(IS_PART.fullmatch, texts) if found])
    nouns = [noun for noun in {label.answer for label in parts} if lexicon.read(noun, pos="noun").listed]
    senses = lexicon.terms(nouns, "noun").rows[:, 0].tolist()
    physical = {noun for noun, sense in zip(nouns, senses, strict=True) if is_a(lexicon, sense, "physical entity")}
    return [label for label in parts if label.answer in physical], wholes


def kept_as_part(lexicon: Lexicon, part: int, whole: int, *, is_reversed: bool) -> float:
    """Our labels count a car as part of a road, and a toy as part of a child. Mahogany names a chair as its whole."""
    if is_a(lexicon, part, "animal", "person", "vehicle"):
        return 1 if is_a(lexicon, whole, "group") else KEPT_IF_CONTAINED
    if is_a(lexicon, whole, "organism") and is_a(lexicon, part, "artifact", "abstract entity", "organism"):
        return KEPT_IF_CONTAINED
    is_stuff = is_a(lexicon, part, "liquid", "phenomenon") or (
        is_reversed and is_a(lexicon, part, "material", "fabric")
    )
    return KEPT_IF_MATERIAL if is_stuff and not is_a(lexicon, whole, "substance", "food") else 1


def weighted_parts(lexicon: Lexicon, labels: list[Label], link_type: LinkType) -> Iterator[Edge]:
    for sense, link in labelled(lexicon, labels, link_type):
        part, whole = (link.sense(lexicon), sense) if link_type == "meronym" else (sense, link.sense(lexicon))
        kept = kept_as_part(lexicon, part, whole, is_reversed=link_type == "meronym" and labels[0].is_reversed)
        yield sense, link._replace(chance=link.chance * kept)


def opposites_of_synonyms(lexicon: Lexicon, synonyms: Links, opposites: Links) -> Links:
    """For senses without an opposite of their own: a win is a victory, so it is opposed to a defeat."""
    found = {}
    for sense in synonyms.keys() - opposites.keys():
        closest = max(synonyms[sense], key=lambda link: link.chance)
        if closest.chance >= FIRST - LOST_PER_PLACE and closest.sense(lexicon) in opposites:
            found[sense] = [
                link._replace(chance=BY_SYNONYM * link.chance) for link in opposites[closest.sense(lexicon)]
            ]
    return found


def merged(lexicon: Lexicon, *sources: Iterable[Edge], by_word: bool = False) -> Links:
    """One link to each sense, or to each word. It is surer if another source has it too."""
    found: dict[int, dict[tuple[int, int], dict[int, Link]]] = defaultdict(lambda: defaultdict(dict))
    for number, source in enumerate(sources):
        for sense, link in sorted(source, key=lambda edge: edge[1].chance):
            other = link.sense(lexicon)
            if other != sense or by_word:
                found[sense][other, link.target if by_word else 0][number] = link

    def surest(links: Iterable[Link]) -> Link:
        best, *others = sorted(links, key=lambda link: (not link.is_word, -link.chance))
        return best._replace(chance=1 - (1 - best.chance) * (1 - CONFIRMATION) ** len(others))

    every = {sense: [surest(each.values()) for each in targets.values()] for sense, targets in found.items()}
    return {sense: sorted(links, key=lambda link: -link.chance)[:MOST_LINKS] for sense, links in every.items()}


def all_links(lexicon: Lexicon) -> dict[LinkType, Links]:
    """No network trains on these, so no test set is held out of them."""
    words, (parts, wholes_in_norms) = glossary.words(), parts_in_norms(lexicon)
    synonyms = [label for each in words for label in in_order(each.word, each.synonyms)]
    synonyms += [label for word, same, _ in table("opposites") if same for label in in_order(word, same.split(", "))]
    opposites = [label for word, _, others in table("opposites") for label in in_order(word, others.split(", "))]
    kinds = [label for each in words for label in in_order(each.word, each.kinds[:KINDS_READ])]
    members = [
        label
        for each in glossary.categories()
        for label in in_order(each.name, each.members, FIRST_MEMBER, LOST_PER_MEMBER)
    ]
    wholes = [label for each in words for label in in_order(each.word, each.wholes, step=0.07)] + wholes_in_norms
    in_wordnet = wordnet_pairs("#p")
    links: dict[LinkType, Links] = {
        "synonym": merged(
            lexicon,
            labelled(lexicon, synonyms, "synonym"),
            labelled(lexicon, backwards(synonyms), "synonym"),
            similar_senses(lexicon),
            by_word=True,
        ),
        "antonym": merged(
            lexicon,
            labelled(lexicon, [*opposites, *backwards(opposites)], "antonym"),
            wordnet_opposites(),
            by_word=True,
        ),
        "hyponym": merged(
            lexicon,
            chain(labelled(lexicon, members, "hyponym", SAME_CATEGORY), labelled(lexicon, backwards(kinds), "hyponym")),
        ),
        "holonym": merged(
            lexicon,
            weighted_parts(lexicon, wholes, "holonym"),
            weighted_parts(lexicon, backwards(parts, OWNER), "holonym"),
            [(part, Link(whole, False, WORDNET_PART)) for part, whole in in_wordnet],
        ),
        "meronym": merged(
            lexicon,
            weighted_parts(lexicon, parts, "meronym"),
            weighted_parts(lexicon, backwards(wholes), "meronym"),
            [(whole, Link(part, False, WORDNET_PART)) for part, whole in in_wordnet],
        ),
    }
    links["antonym"] |= opposites_of_synonyms(lexicon, links["synonym"], links["antonym"])
    return links
