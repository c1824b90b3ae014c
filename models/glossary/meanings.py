"""A definition's vector, from its words. The encoder does no better, and is far slower."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.glossary.genus import content_words
from lexsem.models.runtime.network import chunks
from lexsem.models.terms.hints import WORD
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.sense_table import sum_rows

MOST_GLOSSES = 200  # of those that use a word. More would hardly move their mean
SMOOTHING_GLOSSES = 2  # added to a word's count, which shortens a mean over few glosses
OWN_SENSES_WEIGHT = 0.15  # of what a word itself means, beside the senses that it helps to define
POSITION_DECAY = 0.3  # a word's weight is 1 / (1 + POSITION_DECAY * its place)
ENCODER_WEIGHT = 2.0  # of the guess at a genus that the dictionary lacks, which says more than the other words


def flattened(bags: Sequence[Sequence[int]], weights: Iterable[float]) -> tuple[Tensor, Tensor, Tensor]:
    """The bags' rows end to end, where each bag begins, and the rows' weights."""
    rows = torch.tensor(list(chain.from_iterable(bags)), dtype=torch.long)
    starts = torch.tensor([0, *accumulate(map(len, bags))][:-1])
    return rows, starts, torch.tensor(list(weights))


def defined_with(lexicon: Lexicon, words: Iterable[str]) -> list[list[int]]:
    """For each word, the senses whose glosses use it."""
    senses: dict[str, list[int]] = {word: [] for word in words}
    for sense, gloss in enumerate(lexicon.definitions):
        for word in senses.keys() & WORD.findall(gloss.lower()):
            senses[word].append(sense)
    return list(senses.values())


def word_vectors(lexicon: Lexicon, words: list[str]) -> Tensor:
    """What each word says of a thing whose definition has it: `feathered` points to birds. A rare word's is longer."""
    uses = defined_with(lexicon, words)
    samples = [senses[:: len(senses) // MOST_GLOSSES + 1] for senses in uses]
    shares = (1 / (len(senses) + SMOOTHING_GLOSSES) for senses in samples for _ in senses)
    defined = lexicon.table.sums(*flattened(samples, shares))
    entries = [lexicon.find(word)[0] for word in words]
    own = lexicon.look_up([Reading("", "", entry, True) for entry in entries], entries).blends
    rarities = torch.tensor([math.log(len(lexicon.table) / (len(senses) + 1)) for senses in uses])
    return (defined + OWN_SENSES_WEIGHT * own) * rarities[:, None]


def meanings_of(lexicon: Lexicon, definitions: Sequence[str], unlisted_genera: Sequence[str]) -> Tensor:
    """(definitions, dimensions), of unit length, or 0 without a known word. Most of `unlisted_genera` are empty."""
    texts = list(map(content_words, definitions))
    rows = {word: row for row, word in enumerate(dict.fromkeys(chain(*texts)))}
    if not rows:
        return torch.zeros(len(definitions), lexicon.dimensions)
    bags = [[rows[word] for word in words] for words in texts]
    weights = (1 / (1 + POSITION_DECAY * place) for bag in bags for place in range(len(bag)))
    meanings = F.normalize(sum_rows(word_vectors(lexicon, list(rows)), *flattened(bags, weights)))
    unlisted = list(dict.fromkeys(filter(None, unlisted_genera)))
    guesses = {
        word: guess
        for batch in chunks(unlisted, 512)
        for word, guess in zip(batch, F.normalize(lexicon.terms(batch).vectors), strict=True)
    }
    for row, word in enumerate(unlisted_genera):
        if word:
            meanings[row] += ENCODER_WEIGHT * guesses[word]
    return F.normalize(meanings)
