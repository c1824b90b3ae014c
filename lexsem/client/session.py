"""All that a client does, written once as coroutines over three kinds of waiting."""

import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

import httpx
import msgspec
import numpy as np

from lexsem.client import replies
from lexsem.client.errors import BusyError, ServiceError, UnreachableError
from lexsem.models.api import tasks
from lexsem.models.api.methods import Answers, Word
from lexsem.models.api.results import AttributeMatrix, Failure, Problem, SenseList
from lexsem.models.api.tasks import Pos, R, Task
from lexsem.models.api.validation import validated, validated_items
from lexsem.models.errors import InputError

H = TypeVar("H", httpx.Client, httpx.AsyncClient)
Lane = Coroutine[Any, Any, None]
Keep = Callable[[int, Answers[Any]], None]  # takes a run of answers as it arrives, and the place of its first
BATCH = 1024  # small enough to decode one while the service computes the next, and to leave its queue room for others
LONGEST_WAIT = 60
JSON = {"Content-Type": "application/json"}
encode = msgspec.json.Encoder(enc_hook=dict).encode


def sendable(item: Any) -> Any:
    """JSON cannot carry a lone surrogate. A NUL in its place gets the same error, for that item alone."""
    if isinstance(item, str):
        return "".join("\0" if "\ud800" <= character <= "\udfff" else character for character in item)
    if isinstance(item, list | tuple):
        return [sendable(part) for part in item]
    return item and {name: sendable(part) for name, part in dict(item).items()}


def pause(error: ServiceError, attempt: int) -> float:
    """What the service asked for, or more as attempts fail. Chance keeps clients from returning together."""
    asked = error.retry_after if isinstance(error, BusyError) else 0
    return max(asked, min(0.5 * 2.0**attempt, LONGEST_WAIT / 2)) * random.uniform(1, 1.2)


@dataclass
class Call:
    """A list on its way, as spans that lanes take from one queue."""

    task: Task[Any]
    items: list[Any]
    query: dict[str, Any]
    in_body: dict[str, Any]
    limits: replies.Capacity
    keep: Keep
    size: int  # the most items to send at once, which a refusal halves
    spans: deque[range] = field(default_factory=deque)
    over: bool = False

    def body(self, span: range) -> bytes:
        content = {self.task.field: self.items[span.start : span.stop], **self.in_body}
        try:
            return encode(content)
        except UnicodeEncodeError:
            return encode(sendable(content))

    def take(self) -> tuple[range, bytes] | None:
        """The next span that fits the limits, and its body."""
        while not self.over:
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
                raise InputError(f"The candidates alone are {limit}", "body_too_large")
            self.keep(span.start, [Failure(Problem("too_long", f"This item alone is {limit}"))])
        return None

    def settle(self, span: range, content: bytes) -> None:
        answers = replies.answers(self.task, content)
        if len(answers) != len(span):
            raise ServiceError(f"{len(span)} items got {len(answers)} results.", "invalid_reply")
        self.keep(span.start, answers)


class Session(ABC, Generic[H]):
    """A subclass says how to send, to sleep, and to run lanes side by side."""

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
        try:
            self.http: H = self._connect(base_url=url, timeout=timeout, **http_options)
        except httpx.InvalidURL as error:
            raise InputError(f"The URL is not valid: {error}.") from None
        if api_key and api_key.strip():
            self.http.headers["Authorization"] = f"Bearer {api_key.strip()}"
        self.retries, self.concurrency = retries, concurrency
        self.limits: replies.Capacity | None = None

    @abstractmethod
    def _connect(self, **options: Any) -> H: ...

    @abstractmethod
    async def _send(self, request: httpx.Request) -> httpx.Response: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def _together(self, lanes: list[Lane]) -> None: ...

    def _may_pass(self, error: ServiceError) -> bool:
        """A service that has never answered is a wrong address, and one that has is restarting."""
        if isinstance(error, BusyError):
            return error.retry_after <= LONGEST_WAIT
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
            raise replies.refusal(reply)
        return reply.content

    async def _request(self, request: httpx.Request, retries: int) -> bytes:
        for attempt in range(retries):
            try:
                return await self._attempt(request)
            except ServiceError as error:
                if not self._may_pass(error):
                    raise
                await self._sleep(pause(error, attempt))
        return await self._attempt(request)

    async def _info(self) -> dict[str, Any]:
        content = await self._request(self.http.build_request("GET", "info"), self.retries)
        self.limits = replies.decoded(content, replies.Info).limits
        return replies.decoded(content, dict)

    async def _senses(self, word: str) -> dict[str, str]:
        request = self.http.build_request("GET", "senses", params={"word": sendable(word)})
        found = replies.decoded(await self._request(request, self.retries), SenseList)
        return {entry.sense: entry.gloss for entry in found.senses}

    async def _drain(self, call: Call, *, alone: bool) -> None:
        """A lane among others retires when the service is busy, since its own fellows may be what fills the queue."""
        while taken := call.take():
            span, body = taken
            request = self.http.build_request("POST", call.task.name, params=call.query, content=body, headers=JSON)
            try:
                content = await self._request(request, self.retries if alone else 0)
            except replies.TooLargeError:  # only the service can reckon a request's work, from its own dictionary
                if len(span) == 1:
                    raise
                call.size = min(call.size, (len(span) + 1) // 2)
                call.spans.appendleft(span)
                continue
            except ServiceError as error:
                if alone or not (self.retries and self._may_pass(error)):
                    raise
                call.spans.appendleft(span)
                return await self._sleep(pause(error, 0))
            call.settle(span, content)
        return None

    async def _run(self, task: Task[Any], items: list[Any], options: dict[str, Any], keep: Keep) -> None:
        in_body = validated(task.options, options).model_dump(exclude_defaults=True)
        query = {name: in_body.pop(name) for name in (task.query or task.options).model_fields if name in in_body}
        limits = self.limits or msgspec.convert((await self._info())["limits"], replies.Capacity)
        call = Call(task, items, query, in_body, limits, keep, min(BATCH, limits.max_items))
        call.spans += (range(len(items))[start : start + call.size] for start in range(0, len(items), call.size))
        try:
            if (lanes := min(self.concurrency, len(call.spans))) > 1:
                await self._together([self._drain(call, alone=False) for _ in range(lanes)])
            await self._drain(call, alone=True)
        finally:
            call.over = True

    async def _ask(self, task: Task[R], items: Iterable[Any], options: dict[str, Any]) -> Answers[R]:
        done: dict[int, Answers[R]] = {}
        await self._run(task, validated_items(task, items), options, done.__setitem__)
        return [answer for start in sorted(done) for answer in done[start]]

    async def _attribute_matrix(self, words: Iterable[Word], pos: Pos | None) -> AttributeMatrix:
        items = validated_items(tasks.MATRIX, words)
        names = [entry["name"] for entry in (await self._info())["attributes"]]
        values = np.empty((len(items), len(names)), np.float32)
        await self._run(tasks.MATRIX, items, {"pos": pos}, partial(replies.unpack, values))
        return AttributeMatrix(values, names)
