"""A short soak of a real server, and the soak's own check of answers."""

import asyncio
import random
import sys

import pytest

from benchmarks.serving import serving
from benchmarks.soak import Soak, agree, good_requests

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")


def test_overload_and_then_sigterm_lose_no_request(engine):
    rng = random.Random(0)
    good = good_requests(engine, {1: 8, 70: 1}, rng)
    with serving(
        env={"LEXSEM_MAX_QUEUED_ITEMS": "160", "LEXSEM_DRAIN_SECONDS": "3", "LEXSEM_CACHE_SIZE": "0"}
    ) as server:
        soak = Soak(server, good, rng)
        asyncio.run(soak.overload(300, 1.5))
    assert soak.faults == []
    assert soak.outcomes["good requests: right"] > 0 < soak.outcomes["good requests: 429"]


def test_the_soak_can_tell_a_wrong_answer():
    def ranking(**scores):
        return [{"name": name, "score": score} for name, score in scores.items()]

    assert agree(ranking(a=0.9, b=0.5, c=0.499), ranking(a=0.901, c=0.5, d=0.499))
    assert not agree(ranking(a=0.9, b=0.5), ranking(b=0.9, a=0.5))
    assert not agree({"label": "animals", "score": 0.9}, {"label": "tools", "score": 0.9})
