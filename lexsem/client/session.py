"""What both clients do, written once as coroutines: batching, retries and concurrent requests."""

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic

import httpx
import msgspec
import numpy as np
from numpy.typing import NDArray

from lexsem.client import replies
from lexsem.client.connections import ConnectionPools, H
from lexsem.client.errors import BusyError, ServiceError, UnreachableError
from lexsem.models.api import tasks
from lexsem.models.api.methods import Answers, Word
from lexsem.models.api.packed import unpack
from lexsem.models.api.results import AttributeMatrix, Failure, Problem, SenseList
from lexsem.models.api.tasks import Pos, R, Task
from lexsem.models.api.validation import validated, validated_items
from lexsem.models.errors import InputError

Worker = Coroutine[Any, Any, None]  # sends batches one after another, until none is left
OnAnswers = Callable[[int, Answers[Any]], None]  # called with the index of a batch's first item, and its answers
BATCH_ITEMS = 1024  # few enough to decode a batch while the next is computed, and to leave room in the queue
FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.5, 60
JITTER = random.SystemRandom()  # leaves the host's seeded generator alone, and differs between forked processes
JSON = {"Content-Type": "application/json"}
encode = msgspec.json.Encoder(enc_hook=dict).encode


def sendable(item: Any) -> Any:
    """JSON cannot carry a lone surrogate. A NUL in its place gets the same error, for that item alone."""
    if isinstance(item, str):
        return "".join("\0" if "\ud800" <= character <= "\udfff" else character for character in item)
    if isinstance(item, list | tuple):
        return [sendable(part) for part in item]
    return item and {name: sendable(part) for name, part in dict(item).items()}


def retry_delay(error: ServiceError, attempt: int) -> float:
    """What the service asked for, or more as attempts fail. Jitter keeps clients from returning together."""
    asked = error.retry_after if isinstance(error, BusyError) else 0
    backoff = min(FIRST_WAIT_SECONDS * 2.0**attempt, LONGEST_WAIT_SECONDS / 2)
    return max(asked, backoff) * JITTER.uniform(1, 1.2)


@dataclass
class BatchQueue:
    """The items of one call that are still to be sent, as ranges of their indices. Workers take them in turn."""

    task: Task[Any]
    items: list[Any]
    query: dict[str, Any]
    in_body: dict[str, Any]
    limits: replies.RequestLimits
    on_answers: OnAnswers
    size: int  # the most items to send at once, which a refusal halves
    spans: deque[range] = field(default_factory=deque)
    finished: bool = False

    def body(self, span: range) -> bytes:
        content = {self.task.field: self.items[span.start : span.stop], **self.in_body}
        try:
            return encode(content)
        except UnicodeEncodeError:
            return encode(sendable(content))

    def take(self) -> tuple[range, bytes] | None:
        """The next span that fits the limits, and its body."""
        while not self.finished:
            try:
                span = self.spans.popleft()
            except IndexError:
                break
            if len(span) <= self.size and len(body := self.body(span)) <= self.limits.max_body_bytes:
                return span, body
            if half := len(span) // 2:
                self.spans.extendleft([span[half:], span[:half]])
                continue
            limit = f"over the limit of {self.limits.max_body_bytes} bytes (LEXSEM_MAX_BODY_BYTES)."
            if len(self.body(range(0))) > self.limits.max_body_bytes:
                choices = self.task.choices.field if self.task.choices else "options"
                raise InputError(f"The {choices} alone are {limit}", "body_too_large")
            self.on_answers(span.start, [Failure(Problem("too_long", f"This item alone is {limit}"))])
        return None

    def store_reply(self, span: range, content: bytes) -> None:
        answers = replies.answers(self.task, content)
        if len(answers) != len(span):
            raise ServiceError(f"{len(span)} items got {len(answers)} results.", "invalid_reply")
        self.on_answers(span.start, answers)


class Session(ABC, Generic[H]):
    """A subclass says how to send, to sleep, and to run workers concurrently."""

    _http_type: type[H]

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float | None = 120,
        retries: int = 6,
        concurrency: int = 3,
        **http_options: Any,
    ) -> None:
        """`concurrency` is how many requests a long list has in flight. Other keywords go to httpx."""
        if retries < 0 or concurrency < 1:
            raise InputError("retries must be 0 or more, and concurrency 1 or more.")
        if not url.lower().startswith(("http://", "https://")):
            raise InputError("The URL must start with http:// or https://, as in http://127.0.0.1:8000.")
        if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
            raise InputError("api_key holds a character that cannot go in a header.")
        headers = httpx.Headers(http_options.pop("headers", None))
        if api_key and api_key.strip():
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        try:
            options = dict(base_url=url, timeout=timeout, headers=headers, **http_options)
            self._pools: ConnectionPools[H] = ConnectionPools(self._http_type, options)
        except httpx.InvalidURL as error:
            raise InputError(f"The URL is not valid: {error}.") from None
        self.retries, self.concurrency = retries, concurrency
        self.limits: replies.RequestLimits | None = None

    @property
    @abstractmethod
    def http(self) -> H: ...

    @abstractmethod
    async def _send(self, request: httpx.Request) -> httpx.Response: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _run_concurrently(self, workers: list[Worker]) -> None: ...

    def _is_retryable(self, error: ServiceError) -> bool:
        """An unreachable service may be restarting if it has answered before. If not, the address is likely wrong."""
        if isinstance(error, BusyError):
            return error.retry_after <= LONGEST_WAIT_SECONDS
        return error.code == UnreachableError.code and self.limits is not None

    async def _attempt(self, request: httpx.Request) -> bytes:
        try:
            reply = await self._send(request)
        except httpx.RequestError as error:
            address = self.http.base_url.netloc.decode()
            if isinstance(error, httpx.TimeoutException):
                raise UnreachableError(f"{address} did not answer in time. Raise `timeout`.", "timeout") from error
            raise UnreachableError(f"{address} cannot be reached: {error!r}. Is `lexsem serve` running?") from error
        if not reply.is_success:
            raise replies.error_for(reply)
        return reply.content

    async def _request(self, request: httpx.Request, retries: int) -> bytes:
        for attempt in range(retries):
            try:
                return await self._attempt(request)
            except ServiceError as error:
                if not self._is_retryable(error):
                    raise
                await self._sleep(retry_delay(error, attempt))
        return await self._attempt(request)

    async def _info(self) -> dict[str, Any]:
        content = await self._request(self.http.build_request("GET", "info"), self.retries)
        self.limits = replies.decoded(content, replies.Info).limits
        return replies.decoded(content, dict)

    async def _senses(self, word: str) -> dict[str, str]:
        request = self.http.build_request("GET", "senses", params={"word": sendable(word)})
        found = replies.decoded(await self._request(request, self.retries), SenseList)
        return {entry.sense: entry.gloss for entry in found.senses}

    async def _send_batches(self, queue: BatchQueue, *, alone: bool) -> None:
        """Unless it is `alone`, a worker stops when the service is busy, since the other workers may be the cause."""
        while taken := queue.take():
            span, body = taken
            request = self.http.build_request("POST", queue.task.name, params=queue.query, content=body, headers=JSON)
            try:
                content = await self._request(request, self.retries if alone else 0)
            except replies.TooLargeError:  # only the service can count a request's work, from its own dictionary
                if len(span) == 1:
                    raise
                queue.size = min(queue.size, (len(span) + 1) // 2)
                queue.spans.appendleft(span)
                continue
            except ServiceError as error:
                if alone or not (self.retries and self._is_retryable(error)):
                    raise
                queue.spans.appendleft(span)
                return await self._sleep(retry_delay(error, 0))
            queue.store_reply(span, content)
        return None

    async def _run(self, task: Task[Any], items: list[Any], options: dict[str, Any], on_answers: OnAnswers) -> None:
        in_body = validated(task.options, options).model_dump(exclude_defaults=True)
        query = {name: in_body.pop(name) for name in (task.query or task.options).model_fields if name in in_body}
        limits = self.limits or msgspec.convert((await self._info())["limits"], replies.RequestLimits)
        queue = BatchQueue(task, items, query, in_body, limits, on_answers, min(BATCH_ITEMS, limits.max_items))
        indices = range(len(items))
        queue.spans += (indices[start : start + queue.size] for start in indices[:: queue.size])
        try:
            if (workers := min(self.concurrency, len(queue.spans))) > 1:
                await self._run_concurrently([self._send_batches(queue, alone=False) for _ in range(workers)])
            await self._send_batches(queue, alone=True)
        finally:
            queue.finished = True

    async def _ask(self, task: Task[R], items: Iterable[Any], options: dict[str, Any]) -> Answers[R]:
        done: dict[int, Answers[R]] = {}
        await self._run(task, validated_items(task, items), options, done.__setitem__)
        return [answer for start in sorted(done) for answer in done[start]]

    async def _attribute_matrix(
        self, words: Iterable[Word], candidates: list[str] | None, pos: Pos | None
    ) -> AttributeMatrix:
        items = validated_items(tasks.MATRIX, words)
        names = candidates or [entry["name"] for entry in (await self._info())["attributes"]]
        values = np.empty((len(items), len(names)), np.float32)
        await self._run(tasks.MATRIX, items, {"candidates": candidates, "pos": pos}, partial(unpack, values))
        return AttributeMatrix(values, names)

    async def _vectors(self, words: Iterable[Word], pos: Pos | None) -> NDArray[np.float32]:
        items = validated_items(tasks.VECTORS, words)
        values = np.empty((len(items), (await self._info())["dimensions"]), np.float32)
        await self._run(tasks.VECTORS, items, {"pos": pos}, partial(unpack, values))
        return values
