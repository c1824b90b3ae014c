"""The service's answers, errors and routing."""

import asyncio
import json
import random
from dataclasses import asdict
from types import SimpleNamespace
from urllib.parse import parse_qsl, urljoin

import pytest
from fastapi.testclient import TestClient

from benchmarks.soak import agree
from lexsem.app.routes import parse_query
from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.models.api.tasks import TASKS

each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def example_item(task):
    words = list(task.example.values())
    return words if len(words) > 1 else words[0]


@each_task
def test_get_post_and_python_agree(client, engine, task):
    one = client.get(f"/{task.name}", params=task.example | task.required_options).json()
    assert client.post(f"/{task.name}", json={task.field: [example_item(task)]} | task.required_options).json() == {
        "results": [one]
    }
    assert asdict(getattr(engine, task.name)([example_item(task)], **task.required_options)[0]) == one


@each_task
def test_an_empty_list_gives_an_empty_list(client, task):
    assert client.post(f"/{task.name}", json={task.field: []} | task.required_options).json() == {"results": []}


@each_task
def test_the_schema_has_examples_that_work(client, task):
    schema = client.get("/openapi.json").json()
    path = schema["paths"][f"/{task.name}"]
    query = {p["name"]: p["schema"]["examples"][0] for p in path["get"]["parameters"] if p["required"]}
    model = path["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    body = {task.field: schema["components"]["schemas"][model]["properties"][task.field]["examples"][0]}
    body |= task.required_options
    assert client.post(f"/{task.name}", json=body).json()["results"] == [
        client.get(f"/{task.name}", params=query).json()
    ]


def test_a_bad_item_costs_the_others_nothing(client):
    results = client.post("/attributes", json={"words": ["", "dog", "x" * 201, "a\0b", "dog.n.99"]}).json()["results"]
    codes = [result.get("error", {}).get("code") for result in results]
    assert codes == ["empty_term", None, "too_long", "invalid_text", "unknown_sense"]


def test_context_picks_a_sense_on_get_and_post(client):
    item = {"text": "bank", "context": "We sat on the grassy bank of the river."}
    one = client.get("/attributes", params={"word": item["text"], "context": item["context"]}).json()
    assert one["terms"][0]["sense"] == "bank.n.01"
    assert client.post("/attributes", json={"words": [item]}).json()["results"] == [one]


@pytest.mark.parametrize(
    ("url", "status", "mention"),
    [
        ("/paraphrase?compound=office desk&w_l=1.5", 422, "0 to 1"),
        ("/paraphrase?compound=office desk&w_l=nan", 422, "w_l"),
        ("/paraphrase?compound=office desk&wl=0.2", 422, "Did you mean 'w_l'"),
        ("/paraphrase?compound=office desk&w_L=0.2", 422, "Did you mean 'w_l'"),
        ("/paraphrase?compound=office desk&relation=porpose", 422, "purpose"),
        ("/paraphrase?compound=desk", 422, "office desk"),
        ("/attributes?word=dog&top_k=0", 422, "1 to 1000"),
        ("/attributes?word=dog&word=cat", 422, "POST"),
        ("/attributes", 422, "word"),
        ("/attributes?word=%ff", 400, "UTF-8"),
        ("/senses?word=", 422, "empty"),
        ("/senses", 422, "word"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_bad_query_says_what_is_wrong(client, url, status, mention):
    response = client.get(url)
    assert response.status_code == status
    assert set(response.json()["error"]) == {"code", "message"}
    assert mention in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status", "mention"),
    [
        (b'{"compounds": ["office desk"], "w_l": 0.2}', 422, "query string"),
        (b'{"compounds": "office desk"}', 422, "compounds"),
        (b'{"compounds": ["office desk", 7]}', 422, "compounds[1]"),
        (b'["office desk"]', 422, "object"),
        (b'{"compounds": ["\\ud800"]}', 400, "JSON"),
        (b'{"compounds": ["\xff"]}', 400, "JSON"),
        (b"[" * 10000, 400, "JSON"),
        (b'{"compounds": %b}' % (b"[" * 10000 + b"]" * 10000), 400, "JSON"),
        (b'{"compounds": %b}' % (b"[" * 100 + b"]" * 100), 422, "compounds[0]"),
        (b'{"compounds": ["office desk", NaN]}', 422, "compounds[1]"),
        (b'{"compounds": ["office desk"], "w_l": NaN}', 422, "w_l"),
        (json.dumps({"compounds": [["air", dict.fromkeys(map(str, range(999)))]]}).encode(), 422, "fields"),
        (b"", 400, "JSON"),
    ],
    ids=range(13),
)
def test_a_bad_body_says_what_is_wrong(client, body, status, mention):
    response = client.post("/paraphrase", content=body)
    assert response.status_code == status
    assert mention in response.json()["error"]["message"]


def test_probes_and_docs_answer(client):
    assert [client.get(path).status_code for path in ("/health/live", "/health/ready", "/docs")] == [200] * 3


@each_task
def test_a_term_has_one_answer_alone_and_among_others(client, task):
    def item(text):
        return [text, "tool"] if len(task.example) > 1 else f"{text} box" if " " in example_item(task) else text

    items = [item(" ".join(["cordless", "air", "fryer", "lid"][: 1 + n % 4] * (1 + n // 16))) for n in range(64)]
    among = client.post(f"/{task.name}", json={task.field: items} | task.required_options).json()["results"]
    for at in (0, 2, 63):
        assert agree(
            client.post(f"/{task.name}", json={task.field: [items[at]]} | task.required_options).json()["results"],
            [among[at]],
        )


@pytest.mark.parametrize(
    ("url", "words", "candidates", "code"),
    [
        ("/hypernyms", 1, ["cat"] * 4097, "too_many_candidates"),
        ("/hypernyms", 4096, ["cat"] * 4096, "too_much_work"),
        ("/hypernyms?threshold=0", 25, [f"{n} {'犬' * 190}" for n in range(4096)], "reply_too_large"),
        ("/attributes?top_k=1000", 4096, None, "reply_too_large"),
    ],
    ids=range(4),
)
def test_a_request_that_could_never_be_served_is_refused_before_any_work(
    client, engine, monkeypatch, url, words, candidates, code
):
    monkeypatch.setattr(engine, "prepare", None)
    response = client.post(url, json={"words": ["dog"] * words} | ({"candidates": candidates} if candidates else {}))
    assert (response.status_code, response.json()["error"]["code"]) == (413, code)


@each_task
def test_a_tasks_estimate_of_its_result_is_near_the_truth(client, task):
    for options in [{"top_k": 20}] if "top_k" in task.options.model_fields else [{}, {"explain": True}]:
        options |= task.required_options
        size = len(client.get(f"/{task.name}", params=task.example | options).content)
        assert size / 2 < task.result_bytes(task.options(**options)) < size * 3


def test_a_lost_gpu_fails_both_probes_and_every_request(engine):
    with TestClient(create_app(Settings(), engine)) as client:
        client.app.state.batcher.engine = SimpleNamespace(device_lost=True)
        client.portal.call(asyncio.wait, [client.app.state.batcher.sweeper])
        responses = [client.get(path) for path in ("/health/live", "/health/ready", "/attributes?word=dog")]
    assert [(response.status_code, "GPU" in response.text) for response in responses] == [(503, True)] * 3


def test_a_query_is_read_as_the_standard_library_reads_it():
    rng = random.Random(0)
    for _ in range(2000):
        query = "".join(rng.choices([*"ab=&+%;é", "%26", "%3D", "%C3%A9", "%2B"], k=rng.randrange(9)))
        pairs = parse_qsl(query, keep_blank_values=True)
        if len(dict(pairs)) == len(pairs) and "\ufffd" not in repr(pairs):
            assert parse_query(query.encode()) == dict(pairs)


def test_each_listed_sense_can_be_asked_about(client):
    senses = [entry["sense"] for entry in client.get("/senses?word=bats").json()["senses"]]
    results = client.post("/attributes", json={"words": senses}).json()["results"]
    assert "bat.n.01" in senses == [result["terms"][0]["sense"] for result in results]
    assert client.get("/senses?word=xqzzy").json() == {"senses": []}


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("PUT", "/attributes", "GET, HEAD, POST"),
        *(("POST", path, "GET, HEAD") for path in ("/", "/docs", "/openapi.json", "/static/page.js", "/info")),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(client, method, path, allowed):
    response = client.request(method, path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)
    assert response.json()["error"]["code"] == "method_not_allowed"
    assert client.head(path, params={"word": "dog"}).status_code == 200


@pytest.mark.parametrize(
    ("asked", "meant"),
    [("/docs/", "/docs"), ("/health/live/", "/health/live"), ("/senses/?word=a%20b", "/senses?word=a%20b")],
)
def test_a_redirect_keeps_the_scheme_and_the_prefix_of_a_proxy(client, asked, meant):
    response, public = client.get(asked, follow_redirects=False), "https://a.example/tools/lexsem"
    assert response.status_code == 307
    assert urljoin(public + asked, response.headers["location"]) == public + meant


def test_a_request_keeps_its_id_or_is_given_one(client):
    ids = [
        client.get(path, headers={"X-Request-ID": given}).headers["x-request-id"]
        for path, given in [("/info", "trace-7"), ("/nowhere", "trace-8"), ("/info", "a b"), ("/info", "x" * 65)]
    ]
    assert ids[:2] == ["trace-7", "trace-8"]
    assert len({*ids, "a b", "x" * 65}) == 6
