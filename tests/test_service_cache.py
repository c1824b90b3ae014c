"""The service's cache of answers."""

import random

from fastapi.testclient import TestClient

from lexsem.app.cache import AVERAGE_BYTES, ENTRY_BYTES, Cache
from lexsem.app.service import create_app
from lexsem.app.settings import Settings


def test_the_cache_tells_apart_tasks_options_contexts_and_spellings(engine):
    river, money = (
        {"text": "bank", "context": text} for text in ("The muddy bank of a river.", "The bank lent money.")
    )
    requests = [
        *(
            ("/attributes" + query, {"words": ["bank", "Bank", river, money, ""]})
            for query in ("", "?top_k=2", "?pos=verb")
        ),
        *(
            ("/hypernyms?top_k=1", {"words": ["bank"], "candidates": some})
            for some in (None, ["slope"], [river], [money])
        ),
        *((path, {"pairs": [["dog", "animal"], ["animal", "dog"]]}) for path in ("/entailment", "/similarity")),
        *((f"/paraphrase?w_l={w_l}", {"compounds": ["ice cream van", ["ice", "cream van"]]}) for w_l in (0, 1)),
    ]
    with (
        TestClient(create_app(Settings(cache_size=0), engine)) as off,
        TestClient(create_app(Settings(), engine)) as on,
    ):
        expected = [off.post(url, json=body).json() for url, body in requests]
        for _ in range(2):
            assert [on.post(url, json=body).json() for url, body in requests] == expected
        assert 'lexsem_cache_hits_total{task="attributes"} 12.0' in on.get("/metrics").text
        assert "lexsem_cache_hits_total{" not in off.get("/metrics").text


def test_the_cache_keeps_the_latest_answers_that_fit_both_bounds():
    rng = random.Random(0)
    for _ in range(50):
        cache, recent = Cache(rng.randint(1, 9)), {}
        for item in rng.choices(range(10), k=100):
            answer = b"%d" % item * (1 + 200 * item)
            assert cache.get(b"%d" % item) == recent.pop(item, b"")
            cache.put(b"%d" % item, answer)
            recent[item] = answer
            budget = cache.size * AVERAGE_BYTES
            while len(recent) > cache.size or sum(1 + len(kept) + ENTRY_BYTES for kept in recent.values()) > budget:
                del recent[next(iter(recent))]
