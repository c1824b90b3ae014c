import asyncio
import json
import threading
import time
from functools import cache

import pytest
import torch
from starlette.requests import ClientDisconnect

from lexsem.app.batcher import Batcher
from lexsem.app.jobs import BatchKey
from lexsem.app.metrics import Metrics
from lexsem.app.settings import Settings
from lexsem.models.api.tasks import ATTRIBUTES, HYPERNYMS, InContext

HELD = "held"


class Echo:
    """An engine that records its batches, and holds any with one term until it is released."""

    device, device_lost = torch.device("cpu"), False

    def __init__(self):
        self.batches, self.released, self.steps = [], threading.Event(), 0

    def prepare(self, task, options):
        if getattr(options, "candidates", None):
            self.steps += 1
            self.batches.append("step")
            assert self.released.wait(60)
            return self.steps >= 5
        return True

    def run(self, task, items, options):
        self.batches.append(items)
        if "bomb" in items:
            raise RuntimeError("bad item")
        if HELD in items:
            assert self.released.wait(60)
        if "slow" in items:
            time.sleep(0.02)
        return [str(item).upper() for item in items]


@pytest.fixture
def echo():
    return Echo()


@pytest.fixture
def batch_items(monkeypatch):
    return lambda count: monkeypatch.setattr("lexsem.app.jobs.BATCH_ITEMS", count)


def run(echo, scenario, cache_size=0, **settings):
    async def main():
        batcher = Batcher(echo, Settings(cache_size=cache_size, **settings), Metrics())
        key = cache(lambda task, **options: BatchKey(task, task.options(**options)))

        async def ask_now(items, task, receive, options):
            return [json.loads(answer) for answer in await batcher.answer(key(task, **options), items, receive)]

        def ask(*items, task=ATTRIBUTES, receive=asyncio.Future, **options):
            return asyncio.ensure_future(ask_now(list(items), task, receive, options))

        ask.batcher = batcher
        try:
            return await asyncio.wait_for(scenario(ask), 60)
        finally:
            echo.released.set()
            batcher.close()

    return asyncio.run(main())


async def hold(echo, ask):
    """Occupy the engine's thread."""
    held = ask(HELD)
    while [HELD] not in echo.batches:
        await asyncio.sleep(0.001)
    return held


def together(*futures):
    return asyncio.gather(*futures, return_exceptions=True)


def test_concurrent_requests_with_equal_options_share_a_batch(echo):
    answers = run(echo, lambda ask: together(ask("dog"), ask("cat", top_k=1), ask("cow", "pig")))
    assert answers == [["DOG"], ["CAT"], ["COW", "PIG"]]
    assert echo.batches == [["dog", "cow", "pig"], ["cat"]]


def test_a_short_request_runs_between_the_slices_of_long_ones(echo, batch_items):
    batch_items(2)
    answers = run(echo, lambda ask: together(ask(*"abcde"), ask(*"fghij"), ask("z")))
    assert answers == [[*"ABCDE"], [*"FGHIJ"], ["Z"]]
    assert echo.batches[:2] == [["a", "b"], ["z"]]


def test_a_stream_of_short_requests_does_not_starve_a_long_one(echo, batch_items):
    async def scenario(ask):
        async def pester(top_k):
            while not long.done():
                await ask("slow", top_k=top_k)

        long = ask(*"abcde")
        await together(*map(pester, (1, 2, 3)))
        return await long

    batch_items(1)
    assert run(echo, scenario) == [*"ABCDE"]


@pytest.mark.parametrize(
    ("item", "options", "size"),
    [
        ("dog", {}, 512),
        ("dog", {"top_k": 1000}, 46),
        (InContext(text="dog", context="It barks. " * 200), {}, 75),
        ("dog", {"task": HYPERNYMS}, 315),
        ("dog", {"task": HYPERNYMS, "candidates": ("cat",) * 1024}, 8),
    ],
    ids=["plain", "long lists", "long contexts", "proposals", "candidates"],
)
def test_costlier_items_make_smaller_slices(echo, item, options, size):
    echo.released.set()
    assert len(run(echo, lambda ask: ask(*[item] * 600, **options))) == 600
    assert max(len(batch) for batch in echo.batches if batch != "step") == size


def test_a_gpu_gets_larger_batches(echo):
    echo.device = torch.device("cuda")
    run(echo, lambda ask: ask(*["dog"] * 4096))
    assert len(echo.batches) == 1


def test_others_are_answered_between_the_steps_that_embed_candidates(echo):
    async def scenario(ask):
        sorting = ask("dog", task=HYPERNYMS, candidates=("cat",) * 300)
        while not echo.batches:
            await asyncio.sleep(0.001)
        small = ask("cow")
        await asyncio.sleep(0)
        echo.released.set()
        return await together(sorting, small)

    assert run(echo, scenario) == [["DOG"], ["COW"]]
    assert echo.batches == ["step", ["cow"], *["step"] * 4, ["dog"]]


def test_a_reply_that_outgrows_its_estimate_is_stopped(echo, batch_items, monkeypatch):
    async def scenario(ask):
        return await together(ask(*["x" * 3000] * 5)) + await together(ask("y" * 3000), ask("y" * 3000))

    async def from_the_cache(ask):
        await ask("x" * 3000)
        return await together(ask(*["x" * 3000] * 5))

    batch_items(1)
    for module in "jobs", "batcher":
        monkeypatch.setattr(f"lexsem.app.{module}.MAX_REPLY_BYTES", 5000)
    error, *others = run(echo, scenario)
    assert (error.code, others, len(echo.batches)) == ("reply_too_large", [["Y" * 3000]] * 2, 4)
    assert [error.code for error in run(echo, from_the_cache, cache_size=99)] == ["reply_too_large"]


def test_an_item_that_raises_fails_only_its_own_request(echo):
    dog, bomb, cat = run(echo, lambda ask: together(ask("dog"), ask("bomb"), ask("cat")))
    assert (dog, cat) == (["DOG"], ["CAT"])
    assert isinstance(bomb, RuntimeError)


def test_a_full_queue_says_when_to_retry(echo):
    *answers, error = run(echo, lambda ask: together(*map(ask, "abcd")), max_queued_items=4)
    assert answers == [["A"], ["B"], ["C"]]
    assert (error.status, error.code, error.headers) == (429, "overloaded", {"Retry-After": "1"})
    assert "LEXSEM_MAX_QUEUED_ITEMS" in str(error)


def test_long_requests_never_shut_out_short_ones(echo):
    def scenario(ask):
        return together(ask(*["dog"] * 300), ask(*["cat"] * 300), ask("qzx"), ask("cow"))

    first, second, *short = run(echo, scenario, max_queued_items=100)
    assert (len(first), second.status, short) == (300, 429, [["QZX"], ["COW"]])


def test_work_past_its_deadline_is_dropped_and_started_work_is_not(echo):
    async def scenario(ask):
        held = await hold(echo, ask)
        [late] = await together(ask("qzx"))
        echo.released.set()
        return await held, late, await ask("xqz")

    held, late, after = run(echo, scenario, timeout_seconds=0.5)
    assert (held, late.status, late.code, after) == ([HELD.upper()], 429, "queue_timeout", ["XQZ"])
    assert "LEXSEM_TIMEOUT_SECONDS" in str(late)
    assert ["qzx"] not in echo.batches


def test_the_rest_of_a_long_request_is_dropped_when_its_client_leaves(echo, batch_items):
    async def left():
        return {"type": "http.disconnect"}

    async def scenario(ask):
        [error] = await together(ask(HELD, "dog", "cat", receive=left))
        echo.released.set()
        await ask("qzx", "xqz")
        return error, ask.batcher.queued_items

    batch_items(1)
    error, queued = run(echo, scenario)
    assert (type(error), queued) == (ClientDisconnect, 0)
    assert ["dog"] not in echo.batches


def test_a_stuck_batch_fails_every_waiting_request_and_the_probes(echo, monkeypatch):
    async def scenario(ask):
        errors = await together(await hold(echo, ask), ask("qzx"))
        return errors + await together(ask("dog"), ask.batcher.check_ready())

    monkeypatch.setattr("lexsem.app.batcher.STUCK_SECONDS", 0.2)
    errors = run(echo, scenario)
    assert [(error.status, "0.2 seconds" in str(error)) for error in errors] == [(503, True)] * 4


def test_only_what_the_cache_lacks_is_computed(echo):
    async def scenario(ask):
        return [await ask("dog", "cat"), await ask("cat", "cow", "dog"), await ask("dog"), await ask("dog", top_k=1)]

    assert run(echo, scenario, cache_size=9) == [["DOG", "CAT"], ["CAT", "COW", "DOG"], ["DOG"], ["DOG"]]
    assert echo.batches == [["dog", "cat"], ["cow"], ["dog"]]
