"""Merges concurrent requests into batches. There is no timer: a batch is whatever arrived during the last."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect

from lexsem.app.cache import Cache, Lookup
from lexsem.app.errors import RefusedError
from lexsem.app.metrics import Metrics
from lexsem.app.settings import ServiceLimits
from lexsem.app.work import Question
from lexsem.models.api.results import Failure
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError

QUICK_WORK = 1024
REQUEST_WORK = 20  # what any request adds to its queue, for the memory that it holds
TURNS = 4  # how many long jobs are in progress, and hold answers in memory, at once
TICK_SECONDS = 0.05
GATHER_SECONDS = 0.005
logger = logging.getLogger(__name__)
Receive = Callable[[], Any]
Outcome = list[bytes] | Exception


@dataclass(eq=False, slots=True)
class Job:
    lane: "Lane"
    question: Question
    items: list[Any]
    each: float  # the work of one item
    work: int
    encoding: int  # the encoder's part of it
    lookup: Lookup | None
    reply: Callable[[Outcome], None]
    arrived: float
    answers: list[bytes]
    started: bool = False
    ended: bool = False
    receive: Receive | None = None
    watcher: asyncio.Task[None] | None = None

    def finish(self) -> None:
        self.end(self.lookup.completed(self.answers) if self.lookup else self.answers)

    def end(self, outcome: Outcome) -> None:
        if not self.ended:
            self.lane.release(self)
            self.ended, self.items, self.answers, self.lookup = True, [], [], None
            if self.watcher:
                self.watcher.cancel()
            self.reply(outcome)

    async def watch(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.end(ClientDisconnect())


def settle(future: asyncio.Future[list[bytes]], outcome: Outcome) -> None:
    if future.done():
        return
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)


Slices = list[tuple[Job, list[Any]]]


class Lane:
    """A queue with its own budget of work. The oldest jobs take turns, a slice at a time."""

    def __init__(self, name: str, batcher: "Batcher", thread: ThreadPoolExecutor | None) -> None:
        self.name, self.batcher, self.thread = name, batcher, thread
        self.limits, self.metrics = batcher.limits, batcher.metrics
        self.jobs: deque[Job] = deque()
        self.admitted: set[Job] = set()  # those, and the ones in the running batch
        self.queued = self.encoding = 0
        self.waiting = asyncio.Event()
        self.running_since: float | None = None
        self.worker = asyncio.create_task(self.work())

    def admit(self, job: Job) -> None:
        if self.queued and self.queued + job.work > self.limits.max_queued_work:
            limit = self.limits.named("max_queued_work")
            raise RefusedError(
                429, "overloaded", f"The queue is full: its limit of work is {limit}. Try again shortly."
            )
        self.queued += job.work
        self.encoding += job.encoding
        self.admitted.add(job)
        self.jobs.append(job)
        self.waiting.set()

    def release(self, job: Job) -> None:
        self.queued -= job.work
        self.encoding -= job.encoding
        self.admitted.remove(job)

    def next_batch(self) -> Slices:
        """A slice of the first job, and the rest of any later ones that ask the same thing and fit."""
        room, work = self.limits.max_batch_items, float(self.limits.max_batch_work)
        batch: Slices = []
        passed, key = [], b""
        while self.jobs:
            job = self.jobs.popleft()
            if job.ended:
                continue
            if batch and job.question.key != key:
                passed.append(job)
                continue
            start, count = len(job.answers), len(job.items) - len(job.answers)
            if count > room or count * job.each > work:
                if batch:
                    passed.append(job)
                    break
                count = max(1, min(room, int(work / job.each)))
            batch.append((job, job.items[start : start + count]))
            room, work, key = room - count, work - job.each * count, job.question.key
        self.jobs.extendleft(reversed(passed))
        return batch

    def compute(self, job: Job, items: list[Any]) -> tuple[list[bytes], list[str], float]:
        """Each answer as JSON, which is a tenth of its objects' size; the codes of the failures; the time taken."""
        self.running_since = start = monotonic()
        try:
            answers = self.batcher.engine.run(job.question.task, items, job.question.options)
            codes = [answer.error.code for answer in answers if isinstance(answer, Failure)]
            encoded = [msgspec.json.encode(answer) for answer in answers]
            return encoded, codes, monotonic() - start
        finally:
            self.running_since = None

    async def answer(self, batch: Slices) -> None:
        first, items = batch[0][0], [item for _, items in batch for item in items]
        try:
            if self.thread is None:
                answers, codes, seconds = self.compute(first, items)
            else:
                answers, codes, seconds = await asyncio.wrap_future(self.thread.submit(self.compute, first, items))
        except Exception as error:
            if len(batch) == 1:
                self.batcher.doubted |= not isinstance(error, InputError)
                first.end(error)
                return
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # find whose fault it is
                await self.answer(half)
            return
        task, start = (first.question.task.name,), 0
        self.metrics.add("items", task, len(items))
        self.metrics.observe("batch_items", task, len(items))
        self.metrics.observe("inference_seconds", task, seconds)
        for code in codes:
            self.metrics.add("item_errors", (*task, code))
        for job, items in batch:
            job.answers += answers[start : start + len(items)]
            start += len(items)
            if len(job.answers) < len(job.items):
                self.jobs.insert(TURNS - 1, job)
            else:
                job.finish()

    async def step(self) -> None:
        if batch := self.next_batch():
            now, lane = monotonic(), (self.name,)
            for job, _ in batch:
                if not job.started:
                    job.started = True
                    self.metrics.observe("queue_seconds", lane, now - job.arrived)
            await self.answer(batch)

    async def gather(self) -> None:
        """Let requests that have already arrived join, for a batch costs far more than one more item in it.

        uvloop accepts one connection in each pass of the loop, and a request may take two passes to get here.
        """
        end = monotonic() + GATHER_SECONDS
        for _ in range(1 if self.thread else self.limits.max_batch_items):
            jobs, connections = len(self.jobs), self.batcher.connections
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            if connections == self.batcher.connections and (jobs == len(self.jobs) or monotonic() > end):
                break

    async def work(self) -> None:
        while True:
            await self.waiting.wait()
            await self.gather()
            await self.step()
            if not self.jobs:
                self.waiting.clear()

    def sweep(self) -> None:
        """Drop jobs that have waited too long, and watch the clients of the others. Most are gone before a sweep."""
        oldest = monotonic() - self.limits.max_queue_seconds
        for job in list(self.admitted):
            if not job.started and job.arrived < oldest:
                message = f"The request waited past its limit in seconds, {self.limits.named('max_queue_seconds')}."
                job.end(RefusedError(429, "queue_timeout", f"{message} Try again shortly."))
            elif job.receive and not job.watcher:
                job.watcher = asyncio.create_task(job.watch(job.receive))
        self.metrics.set("queued_requests", (self.name,), len(self.admitted))
        self.metrics.set("queued_work", (self.name,), self.queued)


class Batcher:
    """Small requests run on the event loop, which saves two changes of thread. All others share one thread.

    Those that need the encoder stay on the loop only within a budget, so they never delay the rest for long.
    On the thread, batches of short requests alternate with slices of long ones.
    """

    def __init__(self, engine: LexSem, limits: ServiceLimits, metrics: Metrics, cache_size: int = 0) -> None:
        self.engine, self.limits, self.metrics = engine, limits, metrics
        self.cache = Cache(cache_size, limits.max_cache_bytes)
        self.loop = asyncio.get_running_loop()
        self.thread = ThreadPoolExecutor(1, "lexsem-engine")
        self.quick = Lane("quick", self, None)
        self.short = Lane("short", self, self.thread)
        self.long = Lane("long", self, self.thread)
        self.lanes = (self.quick, self.short, self.long)
        self.connections = 0  # accepted so far
        self.doubted = False  # whether a model has raised since it was last checked
        self.fault: str | None = None
        self.keeper = asyncio.create_task(self.keep())

    async def answers(self, question: Question, items: list[Any], receive: Receive | None = None) -> list[bytes]:
        """Each item's answer as JSON. `receive` is the request's, and tells when its client has left."""
        done: asyncio.Future[list[bytes]] = self.loop.create_future()
        if not (job := self.submit(question, items, partial(settle, done))):
            return done.result()
        job.receive = receive
        try:
            return await done
        finally:
            job.end([])  # if this task was cancelled

    def submit(self, question: Question, items: list[Any], reply: Callable[[Outcome], None]) -> Job | None:
        """Raises a refusal, or calls `reply` once: now if the cache has every answer, and else when the job ends."""
        self.check_alive()
        lookup = None
        if self.cache.size:
            lookup = Lookup(self.cache, question.key, items)
            self.metrics.add("cache_hits", (question.task.name,), len(items) - len(lookup.missing))
            items = lookup.missing
        if not items:
            reply(lookup.answers if lookup else [])
            return None
        limits, (each, work, encoding) = self.limits, question.cost(items)
        if work > limits.max_request_work:
            message = f"The request's work is {work}, and the limit is {limits.named('max_request_work')}."
            raise RefusedError(413, "too_much_work", f"{message} Send fewer items or candidates, or lower top_k.")
        if work > limits.max_batch_work or len(items) > limits.max_batch_items:
            lane = self.long
        elif work - encoding <= QUICK_WORK and (not encoding or self.can_encode_on_loop(encoding)):
            lane = self.quick
        else:
            lane = self.short
        job = Job(lane, question, items, each, work + REQUEST_WORK, encoding, lookup, reply, monotonic(), [])
        lane.admit(job)
        return job

    def can_encode_on_loop(self, encoding: int) -> bool:
        """Beside a long request, each of the encoder's many steps would wait for the GIL, and probes would wait too."""
        return not self.long.queued and self.quick.encoding + encoding <= self.limits.max_quick_encoding

    def check_alive(self) -> None:
        if self.keeper.done():
            raise RefusedError(503, "unavailable", self.fault or "The batcher has stopped.")

    async def check_ready(self) -> None:
        """After a model has raised, tell one bad item from a model that no longer answers at all."""
        self.check_alive()
        if self.doubted:
            try:
                await asyncio.wrap_future(self.thread.submit(self.engine.warm_up))
            except Exception as error:
                logger.exception("The models do not answer.")
                raise RefusedError(503, "unavailable", "The models do not answer.") from error
            self.doubted = False

    def find_fault(self) -> str | None:
        for lane in self.lanes:
            if lane.worker.done():
                return "The batcher has stopped."
            if (since := lane.running_since) and monotonic() - since > self.limits.max_batch_seconds:
                return f"A batch has run past its limit in seconds, {self.limits.named('max_batch_seconds')}."
        return None

    async def keep(self) -> None:
        """Sweep until the batcher breaks, and then leave no request waiting for it."""
        while not (fault := self.find_fault()):
            for lane in self.lanes:
                lane.sweep()
            self.metrics.beat()
            await asyncio.sleep(TICK_SECONDS)
        self.fault = fault
        causes = (lane.worker.exception() for lane in self.lanes if lane.worker.done() and not lane.worker.cancelled())
        logger.error(fault, exc_info=next(causes, None))
        for lane in self.lanes:
            for job in list(lane.admitted):
                job.end(RefusedError(503, "unavailable", fault))

    def close(self) -> None:
        for task in (self.keeper, *(lane.worker for lane in self.lanes)):
            task.cancel()
        self.thread.shutdown(wait=False, cancel_futures=True)
