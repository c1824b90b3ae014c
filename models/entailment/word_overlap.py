"""How the words of two terms line up. A phrase's one vector blurs `dog bed` with `cat bed`; its words do not."""

import zlib
from functools import lru_cache
from typing import NamedTuple

from lexsem.models.entailment.features import log
from lexsem.models.runtime.arrays import Array, among, array, integers, library, side_by_side, swapped, tensor
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import ANY_POS, Reading
from lexsem.models.terms.space import PREPOSITION, Terms
from lexsem.models.terms.text import FUNCTION_WORDS, stems

MOST_WORDS = 4
AFFIX = 4  # letters: `cardiac` starts as `cardiovascular` does, and `amoxicillin` ends as `penicillin` does
NO_SENSE = -2  # matches no ancestor, nor the -1 that pads them
ANCESTORS = 8  # how far up the taxonomy a word is followed


class OverlapFeatures(NamedTuple):
    """Of a term, against the other. `its` words are the other's. All are 0 for two single words that are listed."""

    is_compared: Array
    log_words: Array
    share_repeated: Array  # of its words, in this term
    all_repeated: Array
    share_with_prefix: Array
    share_above: Array  # of its words, that repeat one of this term's or stand above one in the taxonomy
    mean_cosine: Array  # of its words, each with the nearest in this term
    least_cosine: Array
    same_head: Array
    same_head_suffix: Array
    head_cosine: Array
    its_head_above: Array
    its_head_modifies: Array  # as `car` does in `car cover`
    modifier_cosine: Array  # the mean, of its modifiers alone
    modifier_above: Array  # whether any of its modifiers repeats, or stands above, one of this term's words
    head_to_modifier_cosine: Array  # this term's head with the nearest of its modifiers: `racket` with `tennis`
    rival_cosine: Array  # the highest between a modifier of this term's and one of its that is not above: `golf`
    has_rival: Array  # whether such a modifier has a grandparent above one of this term's words


OVERLAP_FEATURES = len(OverlapFeatures._fields)


@lru_cache(maxsize=1 << 14)
def word_keys(word: str) -> tuple[int, int, int]:
    """Positive numbers for the word's stem, its first letters and its last."""
    stem = min(stems(word), key=len, default=word).removesuffix("e")
    whole, prefix, suffix = (zlib.crc32(part.encode()) + 1 for part in (stem, stem[:AFFIX], stem[-AFFIX:]))
    return whole, prefix, suffix


def content_words(reading: Reading) -> list[str]:
    """The head, then its modifiers from the nearest, and then whatever follows a preposition."""
    if reading.form.isalpha():
        return [] if reading.form.lower() in FUNCTION_WORDS else [reading.form.lower()]
    if reading.listed and " and " in reading.form:  # it has no head: `gin and tonic` is one thing, and no tonic
        return [reading.form.lower()]
    before, *after = PREPOSITION.split(reading.form.lower().replace(",", " ").replace("/", " "))
    words = [*reversed(before.split()), *" ".join(after).split()]
    return [word for word in words if word not in FUNCTION_WORDS and word != "&"][:MOST_WORDS]


class WordOverlap:
    """Compares pairs among a batch of terms. A term's words are looked up once it is in a pair with a phrase."""

    def __init__(self, terms: Terms, *, wanted: bool = True) -> None:
        self.terms = terms
        self.is_word = [not wanted or (reading.listed and " " not in reading.form) for reading in terms.readings]
        self.numbers = {"": 0}  # of the words so far
        self.facts = [(0, 0, 0, 0)]  # for each: its entry and its keys
        self.words: dict[int, list[int]] = {}  # by row

    def words_of(self, row: int) -> list[int]:
        if row not in self.words:
            reading = self.terms.readings[row]
            words = content_words(reading)
            for word in words:
                if self.numbers.setdefault(word, len(self.numbers)) == len(self.facts):
                    is_found = reading.listed and reading.pos == ANY_POS and word == reading.form
                    self.facts.append((reading.entry if is_found else self.terms.space.find(word)[0], *word_keys(word)))
            self.words[row] = [self.numbers[word] for word in words] + [0] * (MOST_WORDS - len(words))
        return self.words[row]

    def compare(self, rows: Array) -> Array:
        """From (2, pairs) rows of terms to (2, pairs, OVERLAP_FEATURES)."""
        xp, features = library(rows), side_by_side([0 * rows], OVERLAP_FEATURES)
        if all(self.is_word):
            return features
        [compared] = xp.where(integers(self.is_word, rows)[rows].sum(0) < 2)
        if len(compared):
            distinct, places = xp.unique(rows[:, compared], return_inverse=True)
            words = integers(list(map(self.words_of, distinct.tolist())), rows)[places.reshape(2, -1)]
            features[:, compared] = side_by_side(self.features(words))
        return features

    def features(self, words: Array) -> OverlapFeatures:
        """`words` is (2, pairs, MOST_WORDS). A grid below has a term's words down, and the other's across."""
        xp, lexicon, table = library(words), self.terms.space, integers(self.facts, words)
        assert isinstance(lexicon, Lexicon)
        senses = array(lexicon.sense).take(array(lexicon.usual_candidates)[table[:, 0], 0])
        its_words, (wholes, prefixes, suffixes) = swapped(words), (table[:, at][words] for at in (1, 2, 3))
        is_real = its_words > 0
        same = (wholes[..., None] == swapped(wholes)[:, :, None]) & is_real[:, :, None]
        is_repeated, shares_prefix = (among(swapped(keys), keys) & is_real for keys in (wholes, prefixes))
        ancestors = array(lexicon.taxonomy.above)[senses[words], :ANCESTORS]
        its_senses = xp.where(table[:, 0] > 0, senses, NO_SENSE)[its_words]
        every_ancestor = ancestors.reshape(*words.shape[:2], -1)
        first, second = tensor(array(lexicon.gloss_vectors(tensor(senses)))[words])
        products = array(first @ second.mT)
        cosines = xp.where(same, 1, xp.stack([products, products.mT]).clip(0, None))
        nearest, repeated, count = xp.amax(cosines, 2), is_repeated.sum(2), is_real.sum(2).clip(1, None)
        is_above = among(its_senses, every_ancestor) | is_repeated
        is_new, its_grandparents = (is_real & ~is_above)[..., 1:], swapped(ancestors)[..., 1:, 2]
        is_cousin = among(its_grandparents, every_ancestor)
        return OverlapFeatures(
            is_compared=xp.ones_like(count),
            log_words=log(swapped(count), 1),
            share_repeated=repeated / count,
            all_repeated=repeated == count,
            share_with_prefix=shares_prefix.sum(2) / count,
            share_above=is_above.sum(2) / count,
            mean_cosine=2 * nearest.sum(2) / count,
            least_cosine=2 * xp.amin(xp.where(is_real, nearest, 1), 2),
            same_head=same[..., 0, 0],
            same_head_suffix=((suffixes == swapped(suffixes)) & is_real)[..., 0],
            head_cosine=2 * cosines[..., 0, 0],
            its_head_above=(ancestors[:, :, 0] == its_senses[..., :1]).any(2) | same[..., 0, 0],
            its_head_modifies=same[..., 1:, 0].any(2),
            modifier_cosine=2 * nearest[..., 1:].sum(2) / (count - 1).clip(1, None),
            modifier_above=is_above[..., 1:].any(2),
            head_to_modifier_cosine=2 * xp.amax(cosines[..., 0, 1:], 2),
            rival_cosine=2 * xp.amax(xp.amax(cosines[..., 1:, 1:], 2) * is_new, 2),
            has_rival=(is_cousin & is_new & (its_grandparents >= 0)).any(2),
        )
