"""Build the thesaurus from WordNet's links, our labels and word frequencies."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
from wordfreq import zipf_frequency

from lexsem.models.retrieval.thesaurus import Link, Links, Thesaurus
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data import features, glossary, wordnet
from lexsem.training.data.exclusions import held_out
from lexsem.training.data.labels import table
from lexsem.training.recipe import Run, Trained

PHRASE_PENALTY = 1.9  # Zipf. A phrase is far rarer than its rarest word
DIRECT, LABELLED, INDIRECT = 0.97, 0.9, 0.7  # the chance that a link is right, by where it comes from
MEMBER = 0.55  # WordNet's members of groups are mostly species of genera
MOST_INDIRECT = 8
ATTRACTION = 12  # how far the two words of a pair draw each other's senses
HAS_PART = re.compile(r"has (?:an? |\d+ |many |two )?(.+)")
IS_PART = re.compile(r"is part of (?:an? |the )?(.+)")
Pair = tuple[int, int, float]


def frequency(form: str) -> float:
    words = form.split()
    rarest = min((zipf_frequency(word, "en") for word in words), default=0)
    if len(form) < 3 or not form.replace(" ", "").replace("'", "").isalpha():  # mostly symbols and abbreviations
        return min(rarest, 2)
    return rarest if len(words) == 1 else max(0, min(rarest, 4.6) - PHRASE_PENALTY + 0.5 - 0.25 * len(words))


def wordnet_pairs(symbol: str, chance: float) -> Iterator[Pair]:
    synsets = wordnet.read().synsets
    return ((sense, other, chance) for sense, synset in enumerate(synsets) for other in synset.links.get(symbol, ()))


def indirect_antonyms() -> Iterator[Pair]:
    """An adjective is opposed to the opposite of the one that it is filed under, and to the best known under that."""
    synsets = wordnet.read().synsets
    for sense, synset in enumerate(synsets):
        for centre in synset.links.get("&", ()) if synset.is_satellite else [sense]:
            for opposite in synsets[centre].links.get("!", ()):
                near = sorted(synsets[opposite].links.get("&", ()), key=lambda at: -frequency(synsets[at].lemmas[0]))
                yield sense, opposite, INDIRECT + 0.15
                yield from ((sense, other, INDIRECT - 0.15 * synset.is_satellite) for other in near[:MOST_INDIRECT])


@torch.no_grad()
def labelled_pairs(lexicon: Lexicon, words: Iterable[tuple[str, str]], pos: str | None = "noun") -> Iterator[Pair]:
    """Pairs of listed words, in the senses that suit each other."""
    listed = [pair for pair in dict.fromkeys(words) if all(lexicon.read(word, pos=pos).listed for word in pair)]
    for batch in chunks([pair for pair in listed if held_out().allows_pair(*pair)], 1024):
        first, second = (lexicon.terms(side, pos) for side in zip(*batch, strict=True))
        priors = first.weights.log()[:, :, None] + second.weights.log()[:, None]
        best = (priors + ATTRACTION * first.sense_vectors @ second.sense_vectors.mT).flatten(1).argmax(1)
        slots = torch.unravel_index(best, priors.shape[1:])
        senses = (
            terms.rows.gather(1, at[:, None])[:, 0].tolist() for terms, at in zip((first, second), slots, strict=True)
        )
        yield from ((one, other, LABELLED) for one, other in zip(*senses, strict=True))


def parts_in_norms(lexicon: Lexicon) -> Iterator[tuple[str, str]]:
    """(part, whole). What a thing has is a part only if it is physical: a zebra has legs, and a song has a beat."""
    physical = wordnet.read().senses["physical entity", "n"][0]

    @cache
    def is_physical(word: str) -> bool:
        reading = lexicon.read(word, pos="noun")
        return reading.listed and physical in lexicon.taxonomy.ancestors_of(int(lexicon.embed([reading]).rows[0, 0]))

    for each in features.feature_norms():
        name = f"{each.word} ({each.hint})" if each.hint else each.word
        for text in each.true if each.pos == "noun" else ():
            if (part := HAS_PART.fullmatch(text)) and is_physical(part[1]):
                yield part[1], name
            elif whole := IS_PART.fullmatch(text):
                yield name, whole[1]


def links_of(*sources: Iterable[Pair], both_ways: bool = False) -> Links:
    links: Links = defaultdict(dict)
    for source in sources:
        for one, other, chance in source:
            for start, end in [(one, other), (other, one)][: 1 + both_ways]:
                if start != end:
                    links[start][end] = max(chance, links[start].get(end, 0))
    return links


def reverse(pairs: Sequence[Pair]) -> Iterator[Pair]:
    return ((other, one, chance) for one, other, chance in pairs)


def train(run: Run) -> Trained:
    lexicon, words = run.space, glossary.words()
    assert isinstance(lexicon, Lexicon)
    wholes = [(each.word, whole) for each in words for whole in each.wholes] + list(parts_in_norms(lexicon))
    parts = [*wordnet_pairs("#p", LABELLED), *wordnet_pairs("#m", MEMBER), *labelled_pairs(lexicon, wholes)]
    synonyms = labelled_pairs(lexicon, ((each.word, other) for each in words for other in each.synonyms), None)
    listed = ((word, other) for word, others in table("opposites") for other in others.split(", "))
    opposites = list(labelled_pairs(lexicon, listed, None))
    links: dict[Link, Links] = {
        "synonym": links_of(synonyms, wordnet_pairs("&", INDIRECT), wordnet_pairs("$", INDIRECT), both_ways=True),
        "antonym": links_of(wordnet_pairs("!", DIRECT), indirect_antonyms(), opposites, reverse(opposites)),
        "holonym": links_of(parts),
        "meronym": links_of(reverse(parts)),
    }
    frequencies = np.array(list(map(frequency, lexicon.forms)))
    return Trained(Thesaurus.of(frequencies, links).tensors, ["wordnet", "wordfreq", "labels"])
