import asyncio
import json
import pickle
import random
import socket
import subprocess
import sys
import time
from base64 import b64decode
from email.utils import formatdate
from threading import Barrier
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from benchmarks.soak import agree
from lexsem import (
    AsyncClient,
    AuthenticationError,
    BusyError,
    Client,
    Failure,
    InputError,
    ServiceError,
    UnreachableError,
    to_columns,
)

WORDS = ["poodle", "hammer", "apple", "violin", "oak", "canoe", "spoon", "eagle"]


class Blocked:
    """An `AsyncClient` for each call, behind blocking methods."""

    def __init__(self, *arguments, **options):
        self.make = lambda: AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        async def call(*arguments, **options):
            async with self.make() as client:
                return await getattr(client, name)(*arguments, **options)

        return lambda *arguments, **options: asyncio.run(call(*arguments, **options))


@pytest.fixture(params=[Client, Blocked], ids=["sync", "async"])
def connect(request):
    return lambda *url, **options: request.param(*url, trust_env=False, **options)


@pytest.fixture
def waits(monkeypatch):
    waited = []

    async def sleep(self, seconds):
        waited.append(seconds)

    for kind in (Client, AsyncClient):
        monkeypatch.setattr(kind, "_sleep", sleep)
    return waited


def refusal(status, code, **headers):
    return httpx.Response(status, headers=headers, json={"error": {"code": code, "message": code}})


def mock(refuse, max_items=4096, max_body_bytes=2**20):
    """A service that echoes each word, unless `refuse` has another reply for the request."""

    def handle(request):
        if request.url.path.endswith("/info"):
            return httpx.Response(200, json={"limits": {"max_items": max_items, "max_body_bytes": max_body_bytes}})
        words = json.loads(request.content)["words"]
        assert len(words) <= max_items
        assert len(request.content) <= max_body_bytes
        terms = [{"text": word, "lemma": word, "sense": None, "source": "unknown"} for word in words]
        results = [{"terms": [term], "hypernyms": [], "added_later": 1} for term in terms]
        reply = refuse(words) or httpx.Response(200, json={"results": results})
        return httpx.Response(reply.status_code, headers=reply.headers, content=reply.content)

    return httpx.MockTransport(handle)


def texts(answers):
    return [answer.terms[0].text for answer in answers]


def test_a_client_does_not_import_torch(service):
    program = (
        f"import sys, lexsem; [dog] = lexsem.Client({service()!r}, trust_env=False).attributes(['dogs'])\n"
        "print(dog.terms[0].lemma, 'LexSem' in dir(lexsem), {'torch', 'fastapi'} & sys.modules.keys())"
    )
    run = subprocess.run([sys.executable, "-W", "error", "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("dog True set()\n", "")


@pytest.mark.parametrize("limit", [{"max_items": 3}, {"max_body_bytes": 80}, {}])
def test_a_long_list_is_split_by_each_limit(connect, service, engine, limit, monkeypatch):
    if not limit:
        monkeypatch.setattr("lexsem.app.jobs.MAX_PAIRS", 10)
    words, candidates = WORDS * 4, ["animal", "tool"]
    answers = connect(service(**limit)).hypernyms(words, candidates=candidates, top_k=1)
    expected = engine.hypernyms(words, candidates=candidates, top_k=1)
    assert agree([answer.to_dict() for answer in answers], [answer.to_dict() for answer in expected])


@pytest.mark.parametrize("seed", range(12))
def test_order_survives_any_limits_and_refusals(connect, waits, seed):
    rng = random.Random(seed)
    words = [f"{at}{'é' * rng.randrange(20)}" for at in range(rng.randrange(200))]
    heaviest, refusals = rng.randint(1, 40), [refusal(429, "overloaded"), refusal(503, "unavailable")]

    def refuse(words):
        if len(words) > heaviest:
            return refusal(413, "too_much_work")
        return rng.choice(refusals) if rng.random() < 0.1 else None

    transport = mock(refuse, max_items=rng.randint(1, 60), max_body_bytes=rng.randint(60, 600))
    assert texts(connect(transport=transport, concurrency=rng.randint(1, 4), retries=20).hypernyms(words)) == words


def test_what_cannot_be_sent_costs_the_others_nothing(connect, service):
    words = ["dog", "x" * 100, "a\ud800", {"text": "bat", "context": "\udfff"}, "", "cat"]
    answers = connect(service(max_body_bytes=80)).attributes(words)
    codes = [answer.error.code if isinstance(answer, Failure) else None for answer in answers]
    assert codes == [None, "too_long", "invalid_text", "invalid_text", "empty_term", None]


@pytest.mark.parametrize(("task", "option"), [("hypernyms", "candidates"), ("classify", "labels")])
def test_a_list_that_no_request_could_hold_is_named(connect, task, option):
    client = connect(transport=mock(lambda words: None, max_body_bytes=80))
    with pytest.raises(InputError, match=f"The {option} alone are over the limit of 80 bytes"):
        getattr(client, task)(["dog"], **{option: ["x" * 100]})


def test_requests_overlap():
    both = Barrier(2, timeout=10)
    client = Client(transport=mock(lambda words: both.wait() and None, max_items=1), concurrency=2)
    assert texts(client.hypernyms(["a", "b"])) == ["a", "b"]


def test_a_busy_service_is_given_the_time_that_it_asks_for(connect, waits):
    later = formatdate(time.time() + 40, usegmt=True)
    replies = [
        refusal(429, "overloaded", **{"Retry-After": "7"}),
        refusal(503, "unavailable", **{"Retry-After": later}),
    ]
    replies += [httpx.Response(502, text="<html>"), None]
    assert texts(connect(transport=mock(lambda words: replies.pop(0))).hypernyms(["dog"])) == ["dog"]
    assert all(
        least <= wait <= 1.2 * most for wait, (least, most) in zip(waits, [(7, 7), (20, 40), (2, 2)], strict=True)
    )


def test_a_dropped_connection_is_tried_again(connect, waits):
    def drop(words):
        if not waits:
            raise httpx.ReadError("reset")

    assert texts(connect(transport=mock(drop)).hypernyms(["dog"])) == ["dog"]


@pytest.mark.parametrize(
    ("reply", "kind", "code", "retried"),
    [
        (refusal(429, "overloaded"), BusyError, "overloaded", 2),
        (refusal(503, "unavailable", **{"Retry-After": "3600"}), BusyError, "unavailable", 0),
        (refusal(500, "internal_error"), ServiceError, "internal_error", 0),
        (refusal(413, "too_much_work"), InputError, "too_much_work", 0),
        (httpx.Response(404, text="<html>"), ServiceError, "service_error", 0),
        (httpx.Response(200, text="<html>"), ServiceError, "invalid_reply", 0),
        (httpx.Response(200, json={"results": []}), ServiceError, "invalid_reply", 0),
    ],
)
def test_errors_are_typed(connect, waits, reply, kind, code, retried):
    with pytest.raises(kind) as caught:
        connect(transport=mock(lambda words: reply), retries=2).hypernyms(["dog"])
    assert (pickle.loads(pickle.dumps(caught.value)).code, len(waits)) == (code, retried)


def test_one_workers_error_is_raised_as_itself(connect):
    transport = mock(lambda words: refusal(500, "internal_error") if "oak" in words else None, max_items=1)
    with pytest.raises(ServiceError) as caught:
        connect(transport=transport).hypernyms(WORDS)
    assert caught.value.status == 500


def test_the_key_is_sent(connect, service):
    url = service(api_key="sesame", max_candidates=2)
    assert texts(connect(url, api_key="sesame\n").attributes(["dog"])) == ["dog"]
    with pytest.raises(InputError, match="LEXSEM_MAX_CANDIDATES"):
        connect(url, api_key="sesame").hypernyms(WORDS, candidates=WORDS)
    with pytest.raises(AuthenticationError, match="api_key") as caught:
        connect(url, api_key="wrong").attributes(["dog"])
    assert caught.value.request_id


def test_a_wrong_address_fails_at_once_and_hides_its_password(connect, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UnreachableError, match="lexsem serve") as caught:
            connect(f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}").attributes(["dog"])
    assert not waits
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ("dog", {}, "takes a list"),
        (None, {}, "takes a list"),
        (SimpleNamespace(columns=["word"]), {}, "got a table"),
        (["dog", {"text": "bat", "sentence": "x"}], {}, r"words\[1\] is .* should be like 'poodle'.*context"),
        (["dog"], {"top_k": 0}, "top_k"),
        (["dog"], {"type": "colur"}, "Unknown type"),
    ],
)
def test_a_mistake_reads_as_it_does_in_process(connect, service, engine, words, options, message):
    with pytest.raises(InputError, match=message) as remote:
        connect(service()).attributes(words, **options)
    with pytest.raises(InputError) as local:
        engine.attributes(words, **options)
    assert str(remote.value) == str(local.value)


def test_a_pair_or_a_candidate_outside_a_list_is_explained(engine):
    with pytest.raises(InputError, match=r"is 'oak', and should be like \('poodle', 'dog'\)"):
        engine.entailment(("oak", "tree"))
    with pytest.raises(InputError, match=r"Write \['pet'\]"):
        engine.hypernyms(["dog"], candidates="pet")


def test_a_missing_value_costs_the_others_nothing(connect, service):
    client = connect(service())
    pairs = np.array([["oak", "elm"], ["oak", None], [np.nan, "elm"]], object)
    for answers in client.attributes(["dog", None, np.nan]), client.similarity(pairs):
        assert to_columns(answers)["error"] == [None, "A term is empty.", "A term is empty."]


def test_the_senses_are_the_engines(connect, service, engine):
    assert list(connect(service()).senses("bat").items()) == list(engine.senses("bat").items())


def test_the_blocking_client_works_inside_an_event_loop(service):
    async def notebook():
        return Client(service(max_items=3), trust_env=False).attributes(WORDS)

    assert texts(asyncio.run(notebook())) == WORDS


WORKERS = """
import asyncio, gc, json, multiprocessing, sys
import lexsem

def ask(word, own=None):
    answers = (own or client).attributes([word])
    return (asyncio.run(answers) if asyncio.iscoroutine(answers) else answers)[0].terms[0].text

def close():
    global client
    asyncio.run(client.aclose()) if isinstance(client, lexsem.AsyncClient) else client.close()
    del client
    gc.collect()

async def ask_here():
    "The local port that a request leaves from."
    reply = client.http.get("info")
    reply = await reply if asyncio.iscoroutine(reply) else reply
    return reply.extensions["network_stream"].get_extra_info("client_addr")[1]

if __name__ == "__main__":
    kind, url, *words = sys.argv[1:]
    client = getattr(lexsem, kind)(url, api_key="sesame", trust_env=False, timeout=10, retries=0)
    loop, fork = asyncio.new_event_loop(), multiprocessing.get_context("fork")
    port = loop.run_until_complete(ask_here())
    with fork.Pool(3) as pool:
        forked = pool.map(ask, words, 1)
    with fork.Pool(1) as pool:
        pool.apply(close)
    same_connection = loop.run_until_complete(ask_here()) == port
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        spawned = pool.starmap(ask, [(word, client) for word in words[:2]])
    print(json.dumps([forked, same_connection, spawned]))
"""


@pytest.mark.parametrize("kind", ["Client", "AsyncClient"])
def test_workers_get_their_own_answers_and_leave_the_parents_connection_open(service, tmp_path, kind):
    (tmp_path / "workers.py").write_text(WORKERS)
    url = service(api_key="sesame", max_candidates=2)
    program = [sys.executable, tmp_path / "workers.py", kind, url, *WORDS * 3]
    done = subprocess.run(program, capture_output=True, text=True, timeout=120)
    assert not done.stderr
    assert json.loads(done.stdout) == [WORDS * 3, True, WORDS[:2]]


def test_a_callers_transport_is_not_shared_with_a_forked_child(monkeypatch):
    used, unused = (Client(transport=mock(lambda words: None)) for _ in range(2))
    used.hypernyms(["dog"])
    monkeypatch.setattr("lexsem.client.connections.os", SimpleNamespace(getpid=lambda: -1))
    assert texts(unused.hypernyms(["dog"])) == ["dog"]
    with pytest.raises(InputError, match="new client in each process"):
        used.hypernyms(["dog"])


def test_a_retry_leaves_the_global_random_generator_alone(connect, waits):
    replies, before = [refusal(429, "overloaded"), None], random.getstate()
    connect(transport=mock(lambda words: replies.pop(0))).hypernyms(["dog"])
    assert len(waits) == 1
    assert random.getstate() == before


def test_the_matrix_is_the_engines(connect, service, engine):
    words = ["poodle", "犬", "", "air fryer"]
    (values, names), expected = connect(service(max_items=3)).attribute_matrix(words), engine.attribute_matrix(words)
    assert (names, values.dtype) == (expected.names, np.float32)
    np.testing.assert_allclose(values, expected.values, atol=0.001)
    assert np.isnan(values).all(1).tolist() == [False, True, True, False]
    assert connect(service()).attribute_matrix([]).values.shape == (0, len(names))


def test_a_packed_row_is_as_documented_and_needs_the_key(service, engine):
    url = f"{service(api_key='sesame', max_candidates=2)}/matrix?word=poodle"
    assert httpx.get(url, trust_env=False).status_code == 401
    row = httpx.get(url, headers={"Authorization": "Bearer sesame"}, trust_env=False).json()
    [expected] = engine.attribute_matrix(["poodle"]).values
    np.testing.assert_allclose(np.frombuffer(b64decode(row["scores"]), "<i2") / 1000, expected, atol=0.001)


def test_results_become_flat_columns(engine):
    columns = to_columns(engine.attributes(["Poodles", "犬", ""], top_k=2))
    assert columns["lemma"] == ["poodle", "犬", None]
    assert columns["category"][1:] == [None, None]
    assert [scores and len(scores) for scores in columns["attribute_scores"]] == [2, [], None]
    assert columns["error"] == [None, None, "A term is empty."]
    pair = to_columns(engine.entailment([("poodle", "dog")], explain=True))
    assert (pair["lemma2"], pair["relation"]) == (["dog"], ["hypernym"])
    assert pair["p_hypernym"] > pair["p_unrelated"]
    assert pair["shared"][0]
    assert to_columns(engine.attributes([""])) == {"error": ["A term is empty."]}
