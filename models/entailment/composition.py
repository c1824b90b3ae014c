"""Judges a phrase that joins or denies kinds from the pair network's answers for its parts."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Self

import torch
from torch import Tensor

from lexsem.models.entailment.phrase_meaning import Denial, Members, denial_in, joined_parts, lists_plurals
from lexsem.models.entailment.word_overlap import content_words
from lexsem.models.runtime.devices import upload
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.space import Terms

NONE = -1  # pads a table of rows
STEM_LETTERS = 5  # compared, so that `alcohol` matches `alcoholic`
MAX_UNSTATED_SCORE = 0.4  # the most that a pair may score where only a stated denial could make it true
DOUBTFUL, SURE = 0.35, 0.65  # an `entails` below the first rules nothing out, and one above the second does so fully

BothWays = Callable[[Tensor, Tensor], Tensor]  # from two lists of rows to (2, pairs): `entails`, and its converse


def padded(lists: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    width = max(1, *map(len, lists))
    return upload([[*each, *[NONE] * (width - len(each))] for each in lists], device)


@lru_cache(maxsize=1 << 14)
def stem_key(word: str) -> int:
    return zlib.crc32(word.removesuffix("s")[:STEM_LETTERS].encode())


def decided(entails: Tensor) -> Tensor:
    """`entails`, sharpened: 0 up to DOUBTFUL, and 1 from SURE."""
    return ((entails - DOUBTFUL) / (SURE - DOUBTFUL)).clamp(0, 1)


def is_thing(lexicon: Lexicon, reading: Reading) -> bool:
    """Whether the dictionary can tell what a term is not. It cannot for a person, or for an unknown word."""
    return reading.entry > 0 and (not lexicon.roles or ROLES[lexicon.usual_roles[reading.entry]] in ("other", "animal"))


class Composer:
    """`terms` are a batch's own, then the parts of those that are joined, then whatever any of them denies."""

    @classmethod
    def of(cls, terms: Terms) -> Self | None:
        """None if every term is plain, as most are."""
        lexicon = terms.space
        if not isinstance(lexicon, Lexicon):
            return None
        parts = [joined_parts(lexicon, reading) for reading in terms.readings]
        denials = [None if own else denial_in(lexicon, each) for own, each in zip(parts, terms.readings, strict=True)]
        return cls(lexicon, terms, parts, denials) if any(parts) or any(denials) else None

    def __init__(self, lexicon: Lexicon, terms: Terms, parts: list[list[str]], denials: list[Denial | None]) -> None:
        readings, device, rows = list(terms.readings), terms.weights.device, dict[str, int]()

        def row(text: str) -> int:
            if text not in rows:
                rows[text] = len(readings)
                readings.append(lexicon.read(text))
            return rows[text]

        own = [list(map(row, texts)) or [at] for at, texts in enumerate(parts)]
        self.is_composed = (
            upload([bool(texts or denial) for texts, denial in zip(parts, denials, strict=True)], device) > 0
        )
        denials = denials + [denial_in(lexicon, reading) for reading in readings[len(denials) :]]
        # As a category, a joined name may mean more than its parts, as `Lawn & Garden` does. So it is tried whole too.
        whole = [
            [at] if texts and not (any(denials[part] for part in own[at]) or lists_plurals(readings[at])) else []
            for at, texts in enumerate(parts)
        ]
        self.parts = padded(own, device)
        self.alternatives = padded([a + b for a, b in zip(own, whole, strict=True)], device)
        facts = [
            (is_thing(lexicon, reading), row(denial.head) if denial and denial.head else NONE)
            for reading, denial in zip(list(readings), denials, strict=True)
        ]
        is_a_thing, self.head = upload(facts, device).T
        stated = [denial or Denial("", []) for denial in denials]
        flags = [(each.is_like_head, each.takes is Members.COMPLEMENT, each.takes is Members.NONE) for each in stated]
        self.is_like_head, self.is_complement, self.needs_denial = upload(flags, device).T > 0
        self.is_thing = is_a_thing > 0
        self.words = padded(
            [list(map(stem_key, content_words(reading))) for reading in readings[: len(stated)]], device
        )
        self.denied_words = padded([[stem_key(name.split()[0]) for name in each.denied] for each in stated], device)
        self.denied = padded([list(map(row, denial.denied)) for denial in stated], device)
        self.terms = Terms.joined([terms, lexicon.embed(readings[len(terms.readings) :])])
        self.is_known = upload(self.terms.known, device) > 0

    def entails(self, judged: BothWays, first: Tensor, second: Tensor) -> Tensor:
        """Every part of the first term must be a kind of some part of the second."""
        lower, upper = torch.broadcast_tensors(self.parts[first][:, :, None], self.alternatives[second][:, None])
        scores = self.kinds(judged, lower, upper)[0]
        is_real = (lower >= 0) & (upper >= 0)
        denies = is_real & ((self.denied[lower, 0] >= 0) | (self.denied[upper, 0] >= 0))
        if denies.any():
            scores[denies] = self.with_denials(judged, lower[denies], upper[denies], scores[denies])
        return scores.amax(2).masked_fill(lower[..., 0] < 0, 1).amin(1)

    def kinds(self, judged: BothWays, first: Tensor, second: Tensor) -> Tensor:
        """`judged` for rows of any shape, each pair once. It is 0 where a term is missing or unknown."""
        first, second = torch.broadcast_tensors(first, second)
        is_real = (first >= 0) & (second >= 0) & self.is_known[first] & self.is_known[second]
        found, count = torch.zeros(2, *first.shape, device=first.device), len(self.is_known)
        if is_real.any():
            low, high = first.minimum(second)[is_real], first.maximum(second)[is_real]
            keys, inverse = (low * count + high).unique(return_inverse=True)
            both = judged(keys // count, keys % count)[:, inverse]
            found[:, is_real] = torch.where(first[is_real] == low, both, both.flip(0))
        return found

    def with_denials(self, judged: BothWays, first: Tensor, second: Tensor, whole: Tensor) -> Tensor:
        """Correct `whole`, the network's answers for pairs in which a term denies something."""
        head, its_head, its_denied = self.head[first], self.head[second], self.denied[second]
        like = head.where(self.is_like_head[first], NONE)
        head_is_kind, is_kind_of_head = self.kinds(judged, like, second)
        usual = whole.maximum(head_is_kind)

        # A plain category is ruled out if it names, or falls under, what the term denies. Its own head is not.
        under = decided(self.kinds(judged, second[:, None], self.denied[first])[0])
        words, denied_words = self.words[second][:, None], self.denied_words[first][..., None]
        is_named = ((words == denied_words) & (words >= 0)).flatten(1).any(1)
        is_head = decided(head_is_kind.minimum(is_kind_of_head))
        plain = usual * (1 - under.amax(1) * (1 - is_head)) * ~is_named

        # A category that denies something takes a term that denies the same, or that is clear of it.
        same_denials = decided(self.kinds(judged, its_denied[..., None], self.denied[first][:, None])[0]).amax(2)
        denies_the_same = same_denials.amax(1)
        overlap = decided(self.kinds(judged, first[:, None], its_denied).amax(0))
        excused = denies_the_same[:, None] * self.is_like_head[first, None]
        clear = (1 - overlap * (1 - excused) * (1 - same_denials)).amin(1)
        under_its_head, covers_its_head = self.kinds(judged, first, its_head)
        under_its_head = under_its_head.maximum(self.kinds(judged, head, its_head)[0]).masked_fill(its_head < 0, 1)
        unsaid = torch.where(self.is_complement[second], under_its_head, usual)
        unsaid = unsaid * (1 - decided(covers_its_head))  # not every cookie is a vegan cookie
        needs_stated_denial = self.is_complement[second] & ~self.is_thing[first] | self.needs_denial[second]
        unsaid = unsaid * torch.where(needs_stated_denial, MAX_UNSTATED_SCORE, 1)
        denying = clear * torch.lerp(unsaid, usual.maximum(under_its_head), denies_the_same)
        return torch.where(its_denied[:, 0] >= 0, denying, plain)
