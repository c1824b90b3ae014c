"""Recent answers, as JSON, within a number of entries and a number of bytes."""

from collections import OrderedDict
from typing import Any

import orjson

ENTRY_BYTES = 200  # what Python spends on an entry, besides its key and its answer


class Cache:
    """Drops what was used least recently. Only the event loop may use it."""

    def __init__(self, size: int, budget: int) -> None:
        self.size, self.budget, self.held = size, budget, 0
        self.answers: OrderedDict[bytes, bytes] = OrderedDict()

    @staticmethod
    def key(question: bytes, item: Any) -> bytes:
        """The item exactly as it was written, with its contexts: an answer quotes it, and its case is evidence."""
        return question + orjson.dumps(item, default=vars)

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
