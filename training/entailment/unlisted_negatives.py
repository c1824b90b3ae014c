"""Pairs, mostly negative, for terms that the dictionary lacks, which show how often the encoder errs."""

import random
from collections import Counter
from collections.abc import Iterator

import torch
from torch.nn import functional as F
from wordfreq import top_n_list, zipf_frequency

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data.wordnet import looked_up
from lexsem.training.entailment.labelled_pairs import (
    ENTAILING,
    SIBLING_OR_UNRELATED,
    Hypernyms,
    LabelledPair,
    hypernyms_by_term,
    positive,
)

RARE_FREQUENCY = 2.6  # on the Zipf scale
MISLEADING_COSINE = 0.3  # a head's sense that is less like the term's first hypernym than this is the wrong sense
PHRASES, WRONG_KINDS = 25_000, 3  # in `other_senses_of_heads`: how many are sampled, and how many negatives each has
LEVELS = 7  # how far up from a head's sense its kinds are drawn


@torch.no_grad()
def nearest_categories(
    lexicon: Lexicon, hypernyms: Hypernyms, categories: list[str], rng: random.Random, *, probability: float
) -> Iterator[LabelledPair]:
    """The categories nearest to where the encoder puts a term. Most are wrong, but for its known ones."""
    category_vectors = F.normalize(lexicon.terms(categories).blends)
    for words in chunks(list(hypernyms), 2048):
        encoded = lexicon.embed([lexicon.unlisted(word) for word in words])
        nearest = (encoded.vectors @ category_vectors.T).topk(16).indices
        for word, row in zip(words, nearest.tolist(), strict=True):
            for name in (categories[at] for at in rng.sample(row, 4)):
                if name not in hypernyms[word] and not looked_up(word, name):
                    yield LabelledPair(word, name, ENTAILING, probability=probability, weight=0.6, unlisted=True)


def meaningless_words(lexicon: Lexicon, real_words: list[str], rng: random.Random) -> list[str]:
    """Spliced words, numbers and function words, which are a kind of nothing."""

    def spliced() -> str:
        start = rng.choice(real_words)[: rng.randint(2, 4)]
        end = rng.choice(real_words)[-rng.randint(3, 5) :]
        return start + end

    words = [spliced() for _ in range(3000)]
    words += [str(rng.randrange(10 ** rng.randint(3, 7))) for _ in range(200)]
    words += top_n_list("en", 500)
    return [word for word in words if not lexicon.read(word).listed]


def read_as_unlisted(
    lexicon: Lexicon, wordnet_pairs: list[LabelledPair], hypernyms: Hypernyms, rng: random.Random
) -> Iterator[LabelledPair]:
    """The encoder has memorised our lists, so rare and made-up words stand in for the new terms that users bring."""
    mentions = [name for names in hypernyms.values() for name in names]
    rare = {
        word: names
        for word, names in hypernyms_by_term(wordnet_pairs).items()
        if zipf_frequency(word, "en") < RARE_FREQUENCY or (" " in word and rng.random() < 0.3)
    }
    for word, names in rare.items():
        yield from (positive(word, name)._replace(unlisted=True) for name in names)
        for name in rng.choices(mentions, k=5):
            if not looked_up(word, name):
                yield LabelledPair(word, name, SIBLING_OR_UNRELATED, probability=0.98, weight=0.8, unlisted=True)

    real_words = [word for word in rare if word.isalpha()]
    meaningless: Hypernyms = {word: [] for word in meaningless_words(lexicon, real_words, rng)}
    for word in meaningless:
        for name in rng.choices(mentions, k=10):
            yield LabelledPair(word, name, SIBLING_OR_UNRELATED, probability=0.95, unlisted=True)

    counts = Counter(mentions)
    common = [name for name in counts if counts[name] > 7]
    yield from nearest_categories(lexicon, rare, common, rng, probability=0.12)
    for _ in range(2):
        yield from nearest_categories(lexicon, meaningless, common, rng, probability=0.02)
    modern = {term: names for term, names in hypernyms.items() if not lexicon.read(term).listed}
    narrow = [name for name in common if counts[name] < 45 and " " in name]
    yield from nearest_categories(lexicon, modern, narrow, rng, probability=0.25)


def misleading_heads(lexicon: Lexicon, hypernyms: Hypernyms) -> Iterator[LabelledPair]:
    """WordNet's only `fryer` is a chicken. A term inherits nothing from a head that is far from its hypernyms."""
    phrases = [reading for reading in map(lexicon.read, hypernyms) if reading.entry and not reading.listed]
    for batch in chunks(phrases, 1024):
        head_senses = lexicon.sense[lexicon.embed(batch).candidates[:, 0]]
        head_vectors = lexicon.sense_vectors(head_senses)
        first_hypernyms = lexicon.terms(hypernyms[reading.text][0] for reading in batch)
        cosines = F.cosine_similarity(first_hypernyms.sense_vectors, head_vectors[:, None], dim=2).amax(1)
        for reading, sense, cosine in zip(batch, head_senses.tolist(), cosines.tolist(), strict=True):
            if cosine >= MISLEADING_COSINE:
                continue
            for ancestor in list(lexicon.taxonomy.ancestors_of(sense))[:3]:
                name = lexicon.sense_name(ancestor)
                if not any(looked_up(known, name) for known in hypernyms[reading.text]):
                    yield LabelledPair(reading.text, name, ENTAILING, probability=0.1)


def other_senses_of_heads(lexicon: Lexicon, rng: random.Random) -> Iterator[LabelledPair]:
    """A word may mean any of its senses, but a phrase means one of its head's: a `tower crane` is no bird."""
    phrases = [form for form in lexicon.forms if " " in form and lexicon.may_offer(form)]
    for batch in chunks(rng.sample(phrases, PHRASES), 1024):
        listed, unlisted = lexicon.terms(batch), lexicon.embed(list(map(lexicon.unlisted, batch)))
        own_lineages, of_heads = (lexicon.taxonomy.above[rows].tolist() for rows in (listed.rows[:, 0], unlisted.rows))
        for phrase, own, lineages, weights in zip(
            batch, own_lineages, of_heads, unlisted.weights.tolist(), strict=True
        ):
            heads = [lineage for lineage, weight in zip(lineages, weights, strict=True) if weight]
            right: list[int] = next((lineage for lineage in heads if lineage[0] in own), [])
            wrong = [above for lineage in heads for above in lineage[1:LEVELS] if above not in own and above >= 0]
            kinds = [above for above in right[1:LEVELS] if above >= 0]
            if not (kinds and wrong):
                continue
            yield positive(phrase, lexicon.sense_name(rng.choice(kinds)), probability=0.95)._replace(unlisted=True)
            for name in map(lexicon.sense_name, rng.sample(wrong, min(len(wrong), WRONG_KINDS))):
                if not looked_up(phrase, name):
                    yield LabelledPair(phrase, name, ENTAILING, probability=0.05, unlisted=True)
