"""A request as the batcher holds it, and the fixed limits on the size of a request and of a batch."""

import asyncio
from dataclasses import dataclass, field
from hashlib import blake2b
from time import monotonic
from typing import Any

from starlette.types import Receive

from lexsem.app.responses import RefusedError, encode
from lexsem.models.api.tasks import Options, Task, texts_in

MAX_PAIRS, MAX_REPLY_BYTES = 2_000_000, 32 * 2**20
# Other requests wait while a batch runs, so each of these is at most a few tenths of a second on one core.
BATCH_ITEMS, BATCH_CHARACTERS, BATCH_PAIRS, BATCH_BYTES = 512, 12_000, 8192, 2**21
GPU_BATCH_SCALE = 8


def check_reply_size(size: float) -> None:
    if size > MAX_REPLY_BYTES:
        message = f"The reply would be over its limit of {MAX_REPLY_BYTES} bytes. Send fewer items, or lower top_k."
        raise RefusedError(413, "reply_too_large", message)


class BatchKey:
    """A task and its options. Requests with the same key can share a batch, and cached answers."""

    def __init__(self, task: Task[Any], options: Options) -> None:
        self.task, self.options = task, options
        self.digest = blake2b(encode([task.name, options]), digest_size=16).digest()
        self.candidates = sum(map(texts_in, task.candidates(options)))
        self.pairs, self.result_bytes = task.pairs(options), task.result_bytes(options)
        self.batch_items = min(BATCH_ITEMS, BATCH_PAIRS / self.pairs, BATCH_BYTES / self.result_bytes)
        self.prepared = False  # whether the engine has embedded the candidates

    def check_size(self, items: int) -> None:
        if (pairs := items * self.pairs) > MAX_PAIRS:
            message = f"The request has {pairs} pairs to judge, and the limit is {MAX_PAIRS}."
            raise RefusedError(413, "too_much_work", f"{message} Send fewer items or candidates, or lower top_k.")
        check_reply_size(items * self.result_bytes)

    def share_of_batch(self, items: list[Any]) -> float:
        """The part of a batch that each of these items fills, on average."""
        return max(1 / self.batch_items, self.task.characters(items) / len(items) / BATCH_CHARACTERS)


@dataclass(eq=False, slots=True)
class Job:
    key: BatchKey
    items: list[Any]  # those that the cache lacks
    item_share: float  # of a batch
    reply_bytes: int  # so far
    receive: Receive  # the request's, which tells when its client has left
    ended: asyncio.Future[Exception | None]  # with its error, if it failed
    answers: list[bytes] = field(default_factory=list)
    arrived: float = field(default_factory=monotonic)
    started: bool = False
    watcher: asyncio.Task[None] | None = None

    def batches_left(self) -> float:
        unprepared = 0 if self.key.prepared else self.key.candidates / BATCH_ITEMS
        return unprepared + (len(self.items) - len(self.answers)) * self.item_share
