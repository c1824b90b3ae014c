"""How the words of two terms line up. A phrase's one vector blurs `dog bed` with `cat bed`; its words do not."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.runtime.devices import upload
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import PREPOSITION, Terms
from lexsem.models.terms.text import FUNCTION_WORDS, stems

MOST_WORDS = 4
AFFIX = 4  # letters: `cardiac` starts as `cardiovascular` does, and `amoxicillin` ends as `penicillin` does
ANCESTORS = 8  # how far up the taxonomy a word is followed


class OverlapFeatures(NamedTuple):
    """Of a term, against the other. `its` words are the other's. All are 0 for two single words that are listed."""

    is_compared: Tensor
    log_words: Tensor
    share_repeated: Tensor  # of its words, in this term
    all_repeated: Tensor
    share_with_prefix: Tensor
    share_above: Tensor  # of its words, that repeat one of this term's or stand above one in the taxonomy
    mean_cosine: Tensor  # of its words, each with the nearest in this term
    least_cosine: Tensor
    same_head: Tensor
    same_head_suffix: Tensor
    head_cosine: Tensor
    its_head_above: Tensor
    its_head_modifies: Tensor  # as `car` does in `car cover`
    modifier_cosine: Tensor  # the mean, of its modifiers alone


OVERLAP_FEATURES = len(OverlapFeatures._fields)


@lru_cache(maxsize=1 << 14)
def word_keys(word: str) -> tuple[int, int, int]:
    """Positive numbers for the word's stem, its first letters and its last."""
    stem = min(stems(word), key=len, default=word).removesuffix("e")
    whole, prefix, suffix = (zlib.crc32(part.encode()) + 1 for part in (stem, stem[:AFFIX], stem[-AFFIX:]))
    return whole, prefix, suffix


def content_words(reading: Reading) -> list[str]:
    """The head, then its modifiers from the nearest, and then whatever follows a preposition."""
    before, *after = PREPOSITION.split(reading.form.lower().replace(",", " ").replace("/", " "))
    words = [*reversed(before.split()), *" ".join(after).split()]
    return [word for word in words if word not in FUNCTION_WORDS and word != "&"][:MOST_WORDS]


class WordOverlap:
    """Compares pairs among a batch of terms."""

    def __init__(self, terms: Terms, *, wanted: bool = True) -> None:
        is_word = [reading.listed and " " not in reading.form for reading in terms.readings]
        self.is_needed = wanted and not all(is_word)
        if not self.is_needed:
            return
        assert isinstance(terms.space, Lexicon)
        self.lexicon, device = terms.space, terms.weights.device
        numbers: dict[str, int] = {"": 0}
        places = [
            [numbers.setdefault(word, len(numbers)) for word in words] + [0] * (MOST_WORDS - len(words))
            for words in map(content_words, terms.readings)
        ]
        facts = [(self.lexicon.find(word)[0], *word_keys(word)) if word else (0, 0, 0, 0) for word in numbers]
        table = upload(facts, device)
        senses = self.lexicon.rows(self.lexicon.usual_candidates[table[:, 0], 0])
        self.words, self.is_word = upload(places, device), upload(is_word, device) > 0
        self.keys, self.vectors = table[:, 1:], self.lexicon.gloss_vectors(senses)
        self.above = self.lexicon.taxonomy.above[senses, :ANCESTORS]
        self.senses = senses.masked_fill(table[:, 0] == 0, -2)  # -1 pads the ancestors

    def compare(self, rows: Tensor) -> Tensor:
        """From (2, pairs) rows of terms to (2, pairs, OVERLAP_FEATURES)."""
        features = torch.zeros(*rows.shape, OVERLAP_FEATURES, device=rows.device)
        if self.is_needed:
            compared = (~self.is_word[rows].all(0)).nonzero()[:, 0]
            features[:, compared] = torch.stack(self.features(F.embedding(rows[:, compared], self.words)), dim=2)
        return features

    def features(self, words: Tensor) -> OverlapFeatures:
        """`words` is (2, pairs, MOST_WORDS). A grid below has a term's words down, and the other's across."""
        its_words = words.flip(0)
        is_real = its_words > 0
        keys = F.embedding(words, self.keys)
        equal = (keys[:, :, :, None] == keys.flip(0)[:, :, None]) & is_real[:, :, None, :, None]
        same, same_prefix, same_suffix = equal.unbind(-1)
        above = (F.embedding(words, self.above)[..., None] == self.senses[its_words][:, :, None, None]).any(3) | same
        first, second = F.embedding(words, self.vectors)
        products = first @ second.mT
        cosines = torch.stack([products, products.mT]).maximum(same)
        nearest, repeated, count = cosines.amax(2), same.any(2).sum(2), is_real.sum(2).clamp(min=1)
        return OverlapFeatures(
            is_compared=torch.ones_like(nearest[..., 0]),
            log_words=count.flip(0).log(),
            share_repeated=repeated / count,
            all_repeated=repeated == count,
            share_with_prefix=same_prefix.any(2).sum(2) / count,
            share_above=above.any(2).sum(2) / count,
            mean_cosine=2 * nearest.sum(2) / count,
            least_cosine=2 * nearest.masked_fill(~is_real, 1).amin(2),
            same_head=same[..., 0, 0],
            same_head_suffix=same_suffix[..., 0, 0],
            head_cosine=2 * cosines[..., 0, 0],
            its_head_above=above[..., 0, 0],
            its_head_modifies=same[..., 1:, 0].any(2),
            modifier_cosine=2 * nearest[..., 1:].sum(2) / (count - 1).clamp(min=1),
        )
