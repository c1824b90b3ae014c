"""Claims that teach the pair network not to trust the encoder too far."""

import random
from collections import Counter
from collections.abc import Iterator

import torch
from torch.nn import functional as F
from wordfreq import top_n_list, zipf_frequency

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data import wordnet
from lexsem.training.data.wordnet import ancestors, looked_up
from lexsem.training.entailment.claims import KIND, NO_PART, Claim, closure, kind


@torch.no_grad()
def lookalikes(
    lexicon: Lexicon, kinds: dict[str, list[str]], categories: list[str], rng: random.Random, chance: float
) -> Iterator[Claim]:
    """The categories nearest to where the encoder puts a term. Most are wrong, but for its known ones."""
    vectors = F.normalize(lexicon.terms(categories).blends)
    for words in chunks(list(kinds), 2048):
        nearest = (lexicon.embed([lexicon.unlisted(word) for word in words]).vectors @ vectors.T).topk(16).indices
        for word, row in zip(words, nearest.tolist(), strict=True):
            for name in (categories[at] for at in rng.sample(row, 4)):
                if name not in kinds[word] and not looked_up(word, name):
                    yield Claim(word, name, KIND, chance, 0.6, unlisted=True)


def as_new_words(
    lexicon: Lexicon, dictionary: list[Claim], kinds: dict[str, list[str]], rng: random.Random
) -> Iterator[Claim]:
    """Lessons in doubt. The encoder knows our lists by heart, and rare or made-up words as little as new ones."""
    mentions = [name for names in kinds.values() for name in names]
    rare = {
        word: names
        for word, names in closure(dictionary).items()
        if zipf_frequency(word, "en") < 2.6 or (" " in word and rng.random() < 0.3)
    }
    for word, names in rare.items():
        yield from (kind(word, name)._replace(unlisted=True) for name in names)
        wrong = (name for name in rng.choices(mentions, k=5) if not looked_up(word, name))
        yield from (Claim(word, name, NO_PART, 0.98, 0.8, unlisted=True) for name in wrong)
    words = [word for word in rare if word.isalpha()]
    made_up = [rng.choice(words)[: rng.randint(2, 4)] + rng.choice(words)[-rng.randint(3, 5) :] for _ in range(3000)]
    made_up += [str(rng.randrange(10 ** rng.randint(3, 7))) for _ in range(200)] + top_n_list("en", 500)
    meaningless: dict[str, list[str]] = {word: [] for word in made_up if not lexicon.read(word).listed}
    yield from (
        Claim(word, name, NO_PART, 0.95, unlisted=True) for word in meaningless for name in rng.choices(mentions, k=10)
    )
    counts = Counter(mentions)
    common = [name for name in counts if counts[name] > 7]
    yield from lookalikes(lexicon, rare, common, rng, 0.12)
    for _ in range(2):
        yield from lookalikes(lexicon, meaningless, common, rng, 0.02)
    modern = {term: names for term, names in kinds.items() if not lexicon.read(term).listed}
    yield from lookalikes(lexicon, modern, [name for name in common if counts[name] < 45 and " " in name], rng, 0.25)


def misleading_heads(lexicon: Lexicon, kinds: dict[str, list[str]]) -> Iterator[Claim]:
    """WordNet's only `fryer` is a chicken. A term inherits nothing from a head that is far from its kinds."""
    phrases = [reading for reading in map(lexicon.read, kinds) if reading.entry and not reading.listed]
    for batch in chunks(phrases, 1024):
        heads = lexicon.embed(batch)
        senses = lexicon.sense[heads.candidates[:, 0]]
        named = lexicon.terms(kinds[reading.text][0] for reading in batch)
        closeness = F.cosine_similarity(named.sense_vectors, lexicon.sense_vectors(senses)[:, None], dim=2).amax(1)
        for reading, sense, close in zip(batch, senses.tolist(), closeness.tolist(), strict=True):
            for above in list(ancestors(sense))[:3] if close < 0.3 else []:
                name = wordnet.read().synsets[above].lemmas[0]
                if not any(looked_up(known, name) for known in kinds[reading.text]):
                    yield Claim(reading.text, name, KIND, 0.1)
