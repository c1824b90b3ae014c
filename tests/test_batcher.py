import asyncio
import threading

import pytest

from lexsem.app.batcher import Batcher
from lexsem.app.errors import RefusedError
from lexsem.app.settings import ServiceLimits
from lexsem.models.tasks import ATTRIBUTES, AttributeOptions


class Echo:
    """An engine that records its batches, and holds any with an unlisted term until it is released."""

    def __init__(self, engine):
        self.read, self.batches, self.released = engine.read, [], threading.Event()

    def run(self, task, items, options):
        self.batches.append(items)
        if "bomb" in items:
            raise RuntimeError("bad item")
        if "air fryer" in items:
            assert self.released.wait(30)
        return [item.upper() for item in items]


@pytest.fixture
def echo(engine):
    return Echo(engine)


def run(echo, scenario, **limits):
    async def main():
        batcher = Batcher(echo, ServiceLimits(**limits))

        def ask(*items, **options):
            return asyncio.ensure_future(batcher.submit(ATTRIBUTES, list(items), AttributeOptions(**options)))

        try:
            return await scenario(ask)
        finally:
            batcher.close()

    return asyncio.run(main())


def test_concurrent_requests_with_equal_options_share_a_batch(echo):
    answers = run(echo, lambda ask: asyncio.gather(ask("dog"), ask("cat", top_k=1), ask("cow", "pig")))
    assert answers == [["DOG"], ["CAT"], ["COW", "PIG"]]
    assert echo.batches == [["dog", "cow", "pig"], ["cat"]]


def test_a_long_request_takes_turns_with_a_short_one(echo):
    answers = run(
        echo, lambda ask: asyncio.gather(ask("ant", "bee", "cat", "dog", "eel"), ask("fox")), max_batch_items=2
    )
    assert answers == [["ANT", "BEE", "CAT", "DOG", "EEL"], ["FOX"]]
    assert echo.batches[1] == ["fox", "cat"]


def test_an_item_that_raises_fails_only_its_own_request(echo):
    dog, bomb, cat = run(echo, lambda ask: asyncio.gather(ask("dog"), ask("bomb"), ask("cat"), return_exceptions=True))
    assert (dog, cat) == (["DOG"], ["CAT"])
    assert isinstance(bomb, RuntimeError)


def test_dictionary_terms_do_not_wait_behind_unlisted_ones(echo):
    async def scenario(ask):
        slow = ask("air fryer")
        assert await ask("dog") == ["DOG"]
        assert not slow.done()
        echo.released.set()
        return await slow

    assert run(echo, scenario) == ["AIR FRYER"]


def test_a_full_queue_refuses(echo):
    first, second = run(
        echo, lambda ask: asyncio.gather(ask("dog", "cat"), ask("cow"), return_exceptions=True), max_queued_items=2
    )
    assert first == ["DOG", "CAT"]
    assert isinstance(second, RefusedError)
    assert (second.status, second.headers) == (429, {"Retry-After": "1"})
