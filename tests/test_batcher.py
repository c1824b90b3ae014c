import asyncio
import threading

import msgspec
import pytest
from starlette.requests import ClientDisconnect

from lexsem.app.batcher import REQUEST_WORK, TURNS, Batcher
from lexsem.app.metrics import Metrics
from lexsem.app.settings import ServiceLimits
from lexsem.app.work import Question
from lexsem.models.api.tasks import ATTRIBUTES, HYPERNYMS, PARAPHRASE, AttributeOptions, InContext
from lexsem.models.entailment.hypernyms import PROPOSALS

HELD = "zorbling device"


class Echo:
    """An engine that records its batches, and holds any with one unlisted term until it is released."""

    def __init__(self, engine):
        self.index, self.batches, self.released = engine.networks.space.index, [], threading.Event()

    def run(self, task, items, options):
        self.batches.append(items)
        if "bomb" in items:
            raise RuntimeError("bad item")
        if HELD in items:
            assert self.released.wait(60)
        return [item.upper() for item in items]


@pytest.fixture
def echo(engine):
    return Echo(engine)


def run(echo, scenario, cache_size=0, **limits):
    """Unless the limits say otherwise, any unlisted term is too much for the event loop."""

    async def main():
        batcher = Batcher(
            echo,
            ServiceLimits(**{"max_quick_encoding": 0, "max_batch_work": 2048, "max_batch_items": 256, **limits}),
            Metrics(),
            cache_size,
        )

        async def answers(items, options, receive):
            question = Question(ATTRIBUTES, options, echo.index)
            return [msgspec.json.decode(answer) for answer in await batcher.answers(question, items, receive)]

        def ask(*items, receive=None, **options):
            return asyncio.ensure_future(answers(list(items), AttributeOptions(**options), receive))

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


def test_a_short_request_runs_between_the_slices_of_a_long_one(echo):
    answers = run(
        echo,
        lambda ask: together(ask("ant", "bee", "cat", "dog", "eel"), ask("qzx")),
        max_batch_items=2,
        max_quick_encoding=99,
    )
    assert answers == [["ANT", "BEE", "CAT", "DOG", "EEL"], ["QZX"]]
    assert echo.batches == [["ant", "bee"], ["qzx"], ["cat", "dog"], ["eel"]]


def test_costlier_items_make_smaller_slices(echo):
    async def scenario(ask):
        return [await ask(*["dog"] * 20, top_k=top_k) for top_k in (1, 1000)]

    assert run(echo, scenario) == [["DOG"] * 20] * 2
    assert [len(batch) for batch in echo.batches] == [20, 9, 9, 2]


def test_only_the_oldest_long_requests_are_in_progress(echo):
    words = ["ant", "bee", "cat", "dog", "eel", "fox"]
    run(echo, lambda ask: together(*(ask(word, word) for word in words)), max_batch_items=1)
    assert [word for [word] in echo.batches] == words[:TURNS] * 2 + words[TURNS:] * 2


def test_an_item_that_raises_fails_only_its_own_request(echo):
    dog, bomb, cat = run(echo, lambda ask: together(ask("dog"), ask("bomb"), ask("cat")))
    assert (dog, cat) == (["DOG"], ["CAT"])
    assert isinstance(bomb, RuntimeError)


def test_dictionary_terms_do_not_wait_behind_unlisted_ones(echo):
    async def scenario(ask):
        held = await hold(echo, ask)
        assert await ask("dog") == ["DOG"]
        assert not held.done()
        echo.released.set()
        return await held

    assert run(echo, scenario) == [HELD.upper()]


def test_a_queue_is_full_of_work_not_of_requests(echo):
    def scenario(ask):
        return together(ask("dog"), ask("cat", top_k=1000), ask("cow"))

    first, costly, cheap = run(echo, scenario, max_queued_work=2 * REQUEST_WORK + 100)
    assert (first, cheap) == (["DOG"], ["COW"])
    assert (costly.status, costly.code, costly.headers) == (429, "overloaded", {"Retry-After": "1"})
    assert "LEXSEM_MAX_QUEUED_WORK" in str(costly)


def test_long_requests_never_fill_the_queue_of_short_ones(echo):
    def scenario(ask):
        return together(ask(*["dog"] * 300), ask(*["cat"] * 300), ask("qzx"), ask("cow"))

    first, second, *short = run(echo, scenario, max_queued_work=100)
    assert (len(first), second.status, short) == (300, 429, [["QZX"], ["COW"]])


def test_work_past_its_deadline_is_dropped_and_started_work_is_not(echo):
    async def scenario(ask):
        held = await hold(echo, ask)
        [late] = await together(ask("qzx"))
        echo.released.set()
        return await held, late, await ask("xqz")

    held, late, after = run(echo, scenario, max_queue_seconds=0.5)
    assert (held, late.status, late.code, after) == ([HELD.upper()], 429, "queue_timeout", ["XQZ"])
    assert "LEXSEM_MAX_QUEUE_SECONDS" in str(late)
    assert ["qzx"] not in echo.batches


def test_the_rest_of_a_long_request_is_dropped_when_its_client_leaves(echo):
    async def left():
        return {"type": "http.disconnect"}

    async def scenario(ask):
        [error] = await together(ask(HELD, "dog", "cat", receive=left))
        echo.released.set()
        await ask("qzx", "xqz")
        return error, ask.batcher.long.queued

    error, queued = run(echo, scenario, max_batch_items=1)
    assert (type(error), queued) == (ClientDisconnect, 0)
    assert ["dog"] not in echo.batches


def test_a_stuck_batch_fails_every_waiting_request_and_the_probes(echo):
    async def scenario(ask):
        errors = await together(await hold(echo, ask), ask("qzx"))
        return errors + await together(ask("dog"), ask.batcher.check_ready())

    errors = run(echo, scenario, max_batch_seconds=0.2)
    assert [(error.status, "LEXSEM_MAX_BATCH_SECONDS" in str(error)) for error in errors] == [(503, True)] * 4


def test_work_grows_with_items_candidates_list_length_and_the_encoder(engine):
    def work(task, items, **options):
        return Question(task, task.options(**options), engine.networks.space.index).cost(items)[1]

    plain = work(ATTRIBUTES, ["dog"] * 1000)
    assert work(ATTRIBUTES, ["dog"] * 2000) == 2 * plain
    assert work(ATTRIBUTES, ["dog"] * 1000, threshold=0) == work(ATTRIBUTES, ["dog"] * 1000, top_k=1000) > 20 * plain
    assert work(ATTRIBUTES, [InContext(text="dog", context="It barks.")] * 1000) > 2 * plain
    assert work(HYPERNYMS, ["dog"] * 1000) == plain + PROPOSALS * 1000
    assert work(HYPERNYMS, ["dog"] * 1000, candidates=["cat"] * 500) == pytest.approx(500 * 1000, rel=0.05)


def test_one_unlisted_term_anywhere_is_counted(engine):
    def is_listed(task, items, **options):
        return not Question(task, task.options(**options), engine.networks.space.index).cost(items)[2]

    assert is_listed(ATTRIBUTES, ["dog", "Ice cream"])
    assert is_listed(PARAPHRASE, ["office desk", ("ice cream", "van")])
    assert not is_listed(ATTRIBUTES, ["dog"] * 999 + [HELD])
    assert not is_listed(HYPERNYMS, ["dog"], candidates=["cat", HELD])
    assert not is_listed(PARAPHRASE, ["plastic dog van"])


def test_unlisted_terms_share_the_quick_batch_until_it_is_busy(echo):
    words = ["dog", "qzx", "xqz", "zqx", "cat"]
    run(echo, lambda ask: together(*map(ask, words)), max_quick_encoding=30)
    assert sorted(echo.batches) == [["dog", "qzx", "xqz", "cat"], ["zqx"]]


def test_only_what_the_cache_lacks_is_computed(echo):
    async def scenario(ask):
        return [await ask("dog", "cat"), await ask("cat", "cow", "dog"), await ask("dog"), await ask("dog", top_k=1)]

    assert run(echo, scenario, cache_size=9) == [["DOG", "CAT"], ["CAT", "COW", "DOG"], ["DOG"], ["DOG"]]
    assert echo.batches == [["dog", "cat"], ["cow"], ["dog"]]
