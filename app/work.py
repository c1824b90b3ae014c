"""What a request will cost, in units of one pair of terms judged."""

from collections.abc import Container, Iterable, Sequence
from hashlib import blake2b
from math import ceil
from typing import Any

import msgspec

from lexsem.models.api.tasks import HypernymOptions, ListOptions, Options, Task
from lexsem.models.entailment.hypernyms import PROPOSALS

ITEM = 5
EXPLANATION = 20
ENTRIES_PER_UNIT = 5
USUAL_ENTRIES, MOST_ENTRIES = 10, 1000
ENCODER_LEAST, ENCODER_MOST = 10, 160  # and one for each character in between: the encoder reads only so many


def entries(options: Options) -> float:
    """How long each answer's list may be."""
    if not isinstance(options, ListOptions):
        return 0
    if options.top_k or options.threshold is None:
        return options.top_k or USUAL_ENTRIES
    return USUAL_ENTRIES / max(options.threshold, USUAL_ENTRIES / MOST_ENTRIES)


def encoding(dictionary: Container[str], items: Iterable[Any], compounds: bool = False) -> int:
    """The most that the encoder may have to do. An inflected word counts as unlisted, to save reading it twice."""
    work = 0
    for item in items:
        terms = item.split(" ", 1) if compounds and isinstance(item, str) else item
        for term in terms if isinstance(terms, (tuple, list)) else (terms,):
            if not isinstance(term, str):
                work += min(ENCODER_MOST, ENCODER_LEAST + len(term.text) + len(term.context or ""))
            elif term not in dictionary and term.lower() not in dictionary:
                work += min(ENCODER_MOST, ENCODER_LEAST + len(term))
    return work


class Question:
    """What a request asks of each item. Those with equal keys can share a batch, and answers."""

    def __init__(self, task: Task[Any], options: Options, dictionary: Container[str]) -> None:
        self.task, self.options, self.dictionary = task, options, dictionary
        self.key = blake2b(msgspec.json.encode([task.name, options], enc_hook=vars), digest_size=16).digest()
        each, length = ITEM + EXPLANATION * getattr(options, "explain", False), entries(options)
        self.once = self.encoded = 0  # the work of reading the candidates, and the encoder's part of it
        if isinstance(options, HypernymOptions):
            pairs = len(options.candidates) if options.candidates else PROPOSALS + (options.top_k or 0)
            each, length = each + pairs, min(length, pairs)
            if options.candidates:
                self.encoded = encoding(dictionary, options.candidates)
                self.once = pairs * ITEM + self.encoded
        self.each = each + length / ENTRIES_PER_UNIT

    def cost(self, items: Sequence[Any]) -> tuple[float, int, int]:
        """The work of the average item, that of the request, and the encoder's part of it."""
        encoded = encoding(self.dictionary, items, self.task.compound)
        each = self.each + encoded / len(items)
        return each, ceil(self.once + each * len(items)), self.encoded + encoded
