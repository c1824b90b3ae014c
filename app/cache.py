"""Recent answers, as JSON. A key holds the item exactly as it was written, with its contexts."""

from collections import OrderedDict

from lexsem.app.responses import FAILED

AVERAGE_BYTES = 1024  # the memory that the cache may use for each entry of its size
ENTRY_BYTES = 200  # what Python spends on an entry, besides its key and its answer


class Cache:
    """Drops what was used least recently. Only the event loop may use it."""

    def __init__(self, size: int) -> None:
        self.size, self.held_bytes = size, 0
        self.answers: OrderedDict[bytes, bytes] = OrderedDict()

    def get(self, key: bytes) -> bytes:
        """The answer, or nothing."""
        if answer := self.answers.get(key, b""):
            self.answers.move_to_end(key)
        return answer

    def put(self, key: bytes, answer: bytes) -> None:
        if key in self.answers or answer.startswith(FAILED):
            return
        self.answers[key] = answer
        self.held_bytes += len(key) + len(answer) + ENTRY_BYTES
        while len(self.answers) > self.size or self.held_bytes > self.size * AVERAGE_BYTES:
            key, answer = self.answers.popitem(last=False)
            self.held_bytes -= len(key) + len(answer) + ENTRY_BYTES
