"""One queue of requests, merged or cut into batches for the engine's thread. No timer holds a batch back."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from lexsem.app.cache import Cache
from lexsem.app.jobs import GPU_BATCH_SCALE, MAX_REPLY_BYTES, BatchKey, Job, check_reply_size
from lexsem.app.metrics import Metrics
from lexsem.app.responses import RefusedError, encode
from lexsem.app.settings import Settings
from lexsem.models.api.results import Failure
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError

GATHER_SECONDS, SWEEP_SECONDS, STUCK_SECONDS = 0.01, 0.05, 60
GATHER_PASSES = 4  # of the event loop: to send the last answers, read the next requests, and bring them here
logger = logging.getLogger(__name__)
Batch = list[tuple[Job, list[Any]]]


class Batcher:
    def __init__(self, engine: LexSem, settings: Settings, metrics: Metrics) -> None:
        self.engine, self.settings, self.metrics = engine, settings, metrics
        self.cache = Cache(settings.cache_size)
        self.batch_scale = GPU_BATCH_SCALE if engine.device.type == "cuda" else 1
        self.queue: dict[Job, int] = {}  # each job until it ends, oldest first, with what it adds to queued_items
        self.queued_items = 0
        self.arrival = asyncio.Event()
        self.running_since: float | None = None
        self.model_raised = False  # since readiness was last checked
        self.fault: str | None = None
        self.loop, self.thread = asyncio.get_running_loop(), ThreadPoolExecutor(1, "lexsem-engine")
        self.runner, self.sweeper = asyncio.create_task(self.run_batches()), asyncio.create_task(self.sweep())

    async def answer(self, key: BatchKey, items: list[Any], receive: Receive) -> list[bytes]:
        """Each item's answer as JSON, from the cache or else from the engine."""
        self.check_alive()
        key.check_size(len(items))
        if not self.cache.size:
            return await self.enqueue(key, items, receive, 0)
        cache_keys = [key.digest + encode(item) for item in items]
        answers = [self.cache.get(cache_key) for cache_key in cache_keys]
        missing = [at for at, answer in enumerate(answers) if not answer]
        self.metrics.cache_hits(key.task.name).inc(len(items) - len(missing))
        computed = await self.enqueue(key, [items[at] for at in missing], receive, sum(map(len, answers)))
        for at, answer in zip(missing, computed, strict=True):
            answers[at] = answer
            self.cache.put(cache_keys[at], answer)
        return answers

    async def enqueue(self, key: BatchKey, items: list[Any], receive: Receive, cached_bytes: int) -> list[bytes]:
        """A request must leave as much of the queue free as it takes, so large ones never shut out small ones."""
        check_reply_size(cached_bytes)
        if not items:
            return []
        places = min(len(items) + key.candidates, self.settings.max_queued_items // 2)
        if self.queued_items + 2 * places > self.settings.max_queued_items:
            limit = self.settings.named("max_queued_items")
            raise RefusedError(429, "overloaded", f"The queue is near its limit of items, {limit}.")
        share = key.share_of_batch(items) / self.batch_scale
        job = Job(key, items, share, cached_bytes, receive, self.loop.create_future())
        self.queue[job] = places
        self.queued_items += places
        self.arrival.set()
        try:
            if error := await job.ended:
                raise error
        finally:
            self.end(job)  # in case this request was cancelled
        check_reply_size(job.reply_bytes)  # the check before the work was of an estimate
        return job.answers

    def end(self, job: Job, error: Exception | None = None) -> None:
        self.queued_items -= self.queue.pop(job, 0)
        if job.watcher:
            job.watcher.cancel()
            job.watcher = None  # a cancelled task keeps its frame, and that cycle would keep the job's answers
        if not job.ended.done():
            job.ended.set_result(error)

    async def run_batches(self) -> None:
        """The shortest jobs get as much time as the oldest, so that small ones are prompt and none starves."""
        owed_seconds = 0.0  # to the shortest jobs
        while await self.arrival.wait():
            await self.gather_arrivals()
            if self.queue:
                oldest = next(iter(self.queue))
                first = min(self.queue, key=Job.batches_left) if owed_seconds > 0 else oldest
                self.running_since = monotonic()
                await self.run_batch(self.fill_batch(first))
                seconds, self.running_since = monotonic() - self.running_since, None
                owed_seconds = seconds if first is oldest else owed_seconds - seconds
            if not self.queue:
                self.arrival.clear()

    async def gather_arrivals(self) -> None:
        """Let the event loop read the requests that have arrived. One more batch costs far more than one more item."""
        end, seen = monotonic() + GATHER_SECONDS, -1
        while seen != len(self.queue) and monotonic() < end:
            seen = len(self.queue)
            for _ in range(GATHER_PASSES):
                await asyncio.sleep(0)

    def fill_batch(self, first: Job) -> Batch:
        """As much of `first` as fits, and then the whole of any other jobs that have its key and fit."""
        start, count = len(first.answers), max(1, round(1 / first.item_share))
        batch, room = [(first, first.items[start : start + count])], 1 - first.batches_left()
        for job in self.queue:
            if job.key is first.key and job is not first and (share := job.batches_left()) <= room:
                batch.append((job, job.items[len(job.answers) :]))
                room -= share
        for job, _ in batch:
            if not job.started:
                job.started = True
                self.metrics.queue_seconds.observe(monotonic() - job.arrived)
        return batch

    async def run_batch(self, batch: Batch) -> None:
        first, items = batch[0][0], [item for _, part in batch for item in part]
        try:
            answers = await self.loop.run_in_executor(self.thread, self.call_engine, first.key, items)
        except Exception as error:
            if len(batch) == 1:
                self.model_raised |= not isinstance(error, InputError)
                self.end(first, error)
            else:  # halve it until the job at fault is alone
                await self.run_batch(batch[: len(batch) // 2])
                await self.run_batch(batch[len(batch) // 2 :])
            return
        for job, part in batch:
            own, answers = answers[: len(part)], answers[len(part) :]
            job.answers += own
            job.reply_bytes += sum(map(len, own))
            if len(job.answers) == len(job.items) or job.reply_bytes > MAX_REPLY_BYTES:
                self.end(job)

    def call_engine(self, key: BatchKey, items: list[Any]) -> list[bytes]:
        """Each answer as JSON, a tenth the size of its objects. There are none until candidates are embedded."""
        key.prepared = key.prepared or self.engine.prepare(key.task, key.options)
        if not key.prepared:
            return []
        name, start = key.task.name, monotonic()
        answers = self.engine.run(key.task, items, key.options)
        self.metrics.inference_seconds(name).observe(monotonic() - start)
        self.metrics.items(name).inc(len(items))
        self.metrics.batch_items(name).observe(len(items))
        for failure in (answer for answer in answers if isinstance(answer, Failure)):
            self.metrics.item_errors(name, failure.error.code).inc()
        return [encode(answer) for answer in answers]

    async def sweep(self) -> None:
        """Drop jobs that have waited too long or lost their clients. If the batcher breaks, fail them all."""
        while not (fault := self.find_fault()):
            for job in list(self.queue):
                age = monotonic() - job.arrived
                if not job.started and age > self.settings.timeout_seconds:
                    message = f"The request waited past its limit in seconds, {self.settings.named('timeout_seconds')}."
                    self.end(job, RefusedError(429, "queue_timeout", message))
                elif age > SWEEP_SECONDS and not job.watcher:  # most jobs end sooner, and need no watcher
                    job.watcher = asyncio.create_task(self.end_on_disconnect(job))
            self.metrics.queued_requests.set(len(self.queue))
            self.metrics.queued_items.set(self.queued_items)
            await asyncio.sleep(SWEEP_SECONDS)
        self.fault = fault
        logger.error(fault, exc_info=self.runner.done() and not self.runner.cancelled() and self.runner.exception())
        for job in list(self.queue):
            self.end(job, RefusedError(503, "unavailable", fault))

    async def end_on_disconnect(self, job: Job) -> None:
        while (await job.receive())["type"] != "http.disconnect":
            pass
        self.end(job, ClientDisconnect())

    def find_fault(self) -> str | None:
        if self.engine.device_lost:
            return "The GPU has stopped working."
        if self.running_since and monotonic() - self.running_since > STUCK_SECONDS:
            return f"A batch has run for over {STUCK_SECONDS} seconds."
        return "The batcher has stopped." if self.runner.done() else None

    def check_alive(self) -> None:
        if self.fault:
            raise RefusedError(503, "unavailable", self.fault)

    async def check_ready(self) -> None:
        """After a model has raised, tell one bad item from a model that no longer answers at all."""
        self.check_alive()
        if self.model_raised:
            try:
                await self.loop.run_in_executor(self.thread, self.engine.warm_up)
            except Exception as error:
                logger.exception("The models do not answer.")
                raise RefusedError(503, "unavailable", "The models do not answer.") from error
            self.model_raised = False

    def close(self) -> None:
        self.runner.cancel()
        self.sweeper.cancel()
        self.thread.shutdown(wait=False, cancel_futures=True)
