"""The clients of a running service. They have the methods and results of `LexSem`, and need no PyTorch."""

import asyncio
import time
from collections.abc import Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Self, TypeVar, cast

import httpx
import numpy as np
from numpy.typing import NDArray

from lexsem.client.session import Session, Worker
from lexsem.models.api.methods import Answers, Awaiting, Blocking, Word, listed
from lexsem.models.api.results import AttributeMatrix
from lexsem.models.api.tasks import Pos, R, Task

T = TypeVar("T")


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks and never suspends. That takes no event loop, so it also works inside one."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    raise RuntimeError("A blocking client's coroutine was suspended.")


class Client(Session[httpx.Client], Blocking):
    """Takes lists of any length, and waits for a busy service. Threads and processes may share one."""

    _http_type = httpx.Client

    @property
    def http(self) -> httpx.Client:
        return self._pools.get()

    def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> Answers[R]:
        return run_blocking(self._ask(task, items, options))

    def attribute_matrix(
        self, words: Iterable[Word], *, candidates: Iterable[str] | None = None, pos: Pos | None = None
    ) -> AttributeMatrix:
        """Every attribute's score for every word, or each of `candidates`', for use as features."""
        return run_blocking(self._attribute_matrix(words, listed(candidates), pos))

    def vectors(self, words: Iterable[Word], *, pos: Pos | None = None) -> NDArray[np.float32]:
        """A row for each word, of about unit length. A word without an answer has a row of NaN."""
        return run_blocking(self._vectors(words, pos))

    def senses(self, word: str) -> dict[str, str]:
        """The id and the gloss of each sense that the dictionary has for a word, likeliest first."""
        return run_blocking(self._senses(word))

    def info(self) -> dict[str, Any]:
        """The service's limits, its bundle, and the values that options accept."""
        return run_blocking(self._info())

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return self.http.send(request)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def _run_concurrently(self, workers: list[Worker]) -> None:
        threads = ThreadPoolExecutor(len(workers), "lexsem-client")
        try:
            for future in as_completed([threads.submit(run_blocking, worker) for worker in workers]):
                future.result()
        finally:
            threads.shutdown(wait=False)


class AsyncClient(Session[httpx.AsyncClient], Awaiting):
    """`Client` for asyncio: every method is awaited."""

    _http_type = httpx.AsyncClient

    @property
    def http(self) -> httpx.AsyncClient:
        return self._pools.get(asyncio.get_running_loop())

    async def ask(self, task: Task[R], items: Iterable[Any], **options: Any) -> Answers[R]:
        return await self._ask(task, items, options)

    async def attribute_matrix(
        self, words: Iterable[Word], *, candidates: Iterable[str] | None = None, pos: Pos | None = None
    ) -> AttributeMatrix:
        return await self._attribute_matrix(words, listed(candidates), pos)

    async def vectors(self, words: Iterable[Word], *, pos: Pos | None = None) -> NDArray[np.float32]:
        return await self._vectors(words, pos)

    async def senses(self, word: str) -> dict[str, str]:
        return await self._senses(word)

    async def info(self) -> dict[str, Any]:
        return await self._info()

    async def aclose(self) -> None:
        await self.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def _send(self, request: httpx.Request) -> httpx.Response:
        return await self.http.send(request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _run_concurrently(self, workers: list[Worker]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for worker in workers:
                    group.create_task(worker)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
