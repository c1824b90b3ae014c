from dataclasses import asdict

import pytest
from fastapi.testclient import TestClient

from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.models.tasks import TASKS

each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def example_item(task):
    words = list(task.example.values())
    return words if len(words) > 1 else words[0]


@each_task
def test_get_post_and_python_agree(client, engine, task):
    one = client.get(f"/{task.name}", params=task.example).json()
    assert client.post(f"/{task.name}", json={task.field: [example_item(task)]}).json() == {"results": [one]}
    assert asdict(getattr(engine, task.name)([example_item(task)])[0]) == one


@each_task
def test_an_empty_list_gives_an_empty_list(client, task):
    assert client.post(f"/{task.name}", json={task.field: []}).json() == {"results": []}


@each_task
def test_the_schema_has_examples_that_work(client, task):
    schema = client.get("/openapi.json").json()
    path = schema["paths"][f"/{task.name}"]
    query = {p["name"]: p["schema"]["examples"][0] for p in path["get"]["parameters"] if p["required"]}
    model = path["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
    body = {task.field: schema["components"]["schemas"][model]["properties"][task.field]["examples"][0]}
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
    ],
    ids=range(7),
)
def test_a_bad_body_says_what_is_wrong(client, body, status, mention):
    response = client.post("/paraphrase", content=body)
    assert response.status_code == status
    assert mention in response.json()["error"]["message"]


def test_limits_are_settings_shown_at_info(engine):
    with TestClient(create_app(Settings(max_items=2, max_body_bytes=100), engine)) as client:
        assert client.get("/info").json()["limits"]["max_items"] == 2
        many = client.post("/attributes", json={"words": ["a", "b", "c"]})
        large = client.post("/attributes", content=iter([b" " * 60] * 2))
    assert (many.status_code, large.status_code) == (413, 413)
    assert "LEXSEM_MAX_ITEMS" in many.text
    assert "LEXSEM_MAX_BODY_BYTES" in large.text


def test_probes_and_docs_answer(client):
    assert [client.get(path).status_code for path in ("/health/live", "/health/ready", "/docs")] == [200] * 3


def test_it_listens_on_loopback_by_default():
    assert Settings().host == "127.0.0.1"
