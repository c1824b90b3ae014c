"""Merges concurrent requests into batches. There is no timer: a batch is whatever arrived during the last."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lexsem.app.errors import RefusedError
from lexsem.app.settings import ServiceLimits
from lexsem.models.engine import LexSem
from lexsem.models.results import Failure
from lexsem.models.tasks import Options, Task

QUICK_ITEMS = 64


@dataclass(eq=False)
class Job:
    task: Task[Any]
    options: Options
    items: list[Any]
    done: asyncio.Future[list[Any]]
    answers: list[Any] = field(default_factory=list)


Slices = list[tuple[Job, list[Any]]]


class Lane:
    """A queue of jobs that take turns, a slice at a time, so that a long one never holds up a short one."""

    def __init__(self, engine: LexSem, batch_items: int, thread: ThreadPoolExecutor | None) -> None:
        self.engine, self.batch_items, self.thread = engine, batch_items, thread
        self.jobs: deque[Job] = deque()
        self.waiting = asyncio.Event()
        self.worker = asyncio.create_task(self.work())

    def add(self, job: Job) -> None:
        self.jobs.append(job)
        self.waiting.set()

    def next_batch(self) -> Slices:
        """Slices of the oldest job, and of later ones that ask the same thing."""
        first, room = self.jobs[0], self.batch_items
        batch, passed = [], []
        while self.jobs and room:
            job = self.jobs.popleft()
            if job.done.done():
                continue
            if job.task is first.task and (job.options is first.options or job.options == first.options):
                batch.append((job, job.items[len(job.answers) : len(job.answers) + room]))
                room -= len(batch[-1][1])
            else:
                passed.append(job)
        self.jobs.extendleft(reversed(passed))
        return batch

    async def answer(self, batch: Slices) -> None:
        first = batch[0][0]
        run = partial(self.engine.run, first.task, [item for _, items in batch for item in items], first.options)
        try:
            if self.thread is None:
                answers = run()
            else:
                answers = await asyncio.wrap_future(self.thread.submit(run))
        except Exception as error:
            if len(batch) > 1:  # find whose fault it is, and spare the others
                for one in batch:
                    await self.answer([one])
            elif not first.done.done():
                first.done.set_exception(error)
            return
        start = 0
        for job, items in batch:
            job.answers += answers[start : start + len(items)]
            start += len(items)
            if len(job.answers) < len(job.items):
                self.jobs.append(job)
            elif not job.done.done():
                job.done.set_result(job.answers)

    async def work(self) -> None:
        while True:
            await self.waiting.wait()
            await asyncio.sleep(0)  # let requests that have already arrived join
            if batch := self.next_batch():
                await self.answer(batch)
            if not self.jobs:
                self.waiting.clear()


class Batcher:
    """Small requests for dictionary terms run on the event loop. All others share a thread, and cannot delay them."""

    def __init__(self, engine: LexSem, limits: ServiceLimits) -> None:
        self.engine, self.limits = engine, limits
        self.thread = ThreadPoolExecutor(1, "lexsem-engine")
        self.quick = Lane(engine, limits.max_batch_items, None)
        self.slow = Lane(engine, limits.max_batch_items, self.thread)
        self.queued = 0

    @property
    def alive(self) -> bool:
        return not (self.quick.worker.done() or self.slow.worker.done())

    def is_quick(self, task: Task[Any], items: list[Any], options: Options) -> bool:
        rows = (self.engine.read(task, item, options) for item in items)
        readings = (reading for row in rows if not isinstance(row, Failure) for reading in row)
        return len(items) <= QUICK_ITEMS and not any(reading.needs_encoder for reading in readings)

    async def submit(self, task: Task[Any], items: list[Any], options: Options) -> list[Any]:
        limit = self.limits.max_queued_items
        if self.queued and self.queued + len(items) > limit:
            message = f"The queue is full: its limit is {limit} items (LEXSEM_MAX_QUEUED_ITEMS). Try again shortly."
            raise RefusedError(429, "overloaded", message, {"Retry-After": "1"})
        job = Job(task, options, items, asyncio.get_running_loop().create_future())
        (self.quick if self.is_quick(task, items, options) else self.slow).add(job)
        self.queued += len(items)
        try:
            return await job.done
        finally:
            self.queued -= len(items)

    def close(self) -> None:
        self.quick.worker.cancel()
        self.slow.worker.cancel()
        self.thread.shutdown()
