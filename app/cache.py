"""Recent answers, as JSON, within a number of entries and a number of bytes."""

from collections import OrderedDict
from typing import Any

import msgspec

from lexsem.app.errors import FAILED

ENTRY_BYTES = 200  # what Python spends on an entry, besides its key and its answer


class Cache:
    """Drops what was used least recently. Only the event loop may use it."""

    def __init__(self, size: int, budget: int) -> None:
        self.size, self.budget, self.held = size, budget, 0
        self.answers: OrderedDict[bytes, bytes] = OrderedDict()

    def get(self, key: bytes) -> bytes:
        """The answer, or nothing."""
        if answer := self.answers.get(key, b""):
            self.answers.move_to_end(key)
        return answer

    def put(self, key: bytes, answer: bytes) -> None:
        if key in self.answers:
            return
        self.answers[key] = answer
        self.held += len(key) + len(answer) + ENTRY_BYTES
        while len(self.answers) > self.size or self.held > self.budget:
            key, answer = self.answers.popitem(last=False)
            self.held -= len(key) + len(answer) + ENTRY_BYTES


class Lookup:
    """What the cache has for one request. A key holds the item exactly as it was written, with its contexts."""

    def __init__(self, cache: Cache, question: bytes, items: list[Any]) -> None:
        self.cache = cache
        self.answers: list[bytes] = []
        self.missing: list[Any] = []
        self.gaps: list[tuple[int, bytes]] = []
        for item in items:
            key = question + msgspec.json.encode(item, enc_hook=vars)
            if not (answer := cache.get(key)):
                self.missing.append(item)
                self.gaps.append((len(self.answers), key))
            self.answers.append(answer)

    def completed(self, found: list[bytes]) -> list[bytes]:
        """Every answer, given those for the missing items."""
        for (at, key), answer in zip(self.gaps, found, strict=True):
            self.answers[at] = answer
            if not answer.startswith(FAILED):
                self.cache.put(key, answer)
        return self.answers
