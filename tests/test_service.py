import json
import random
from dataclasses import asdict
from urllib.parse import parse_qsl

import pytest
from fastapi.testclient import TestClient

from benchmarks.soak import agree
from lexsem.app.cache import ENTRY_BYTES, Cache
from lexsem.app.pages import PUBLIC
from lexsem.app.routes import query_fields
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.app.threads import cores, limit_threads, quotas
from lexsem.models.api.tasks import TASKS
from lexsem.models.errors import InputError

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


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("LEXSEM_MAX_QUEUED_WORK", "lots")
    with pytest.raises(InputError, match="LEXSEM_MAX_QUEUED_WORK"):
        read_settings()


@each_task
def test_a_term_has_one_answer_alone_and_among_others(client, task):
    def item(text):
        return [text, "tool"] if len(task.example) > 1 else f"{text} box" if " " in example_item(task) else text

    items = [item(" ".join(["cordless", "air", "fryer", "lid"][: 1 + n % 4] * (1 + n // 16))) for n in range(64)]
    among = client.post(f"/{task.name}", json={task.field: items}).json()["results"]
    for at in (0, 2, 63):
        assert agree(client.post(f"/{task.name}", json={task.field: [items[at]]}).json()["results"], [among[at]])


@pytest.mark.parametrize(
    ("words", "candidates", "code", "setting"),
    [(1, 4097, "too_many_candidates", "MAX_CANDIDATES"), (4096, 4096, "too_much_work", "MAX_REQUEST_WORK")],
)
def test_a_request_that_could_never_be_served_is_not_told_to_retry(client, words, candidates, code, setting):
    response = client.post("/hypernyms", json={"words": ["dog"] * words, "candidates": ["cat"] * candidates})
    assert (response.status_code, response.json()["error"]["code"]) == (413, code)
    assert f"LEXSEM_{setting}" in response.text


def test_a_query_is_read_as_the_standard_library_reads_it():
    rng = random.Random(0)
    for _ in range(2000):
        query = "".join(rng.choices([*"ab=&+%;é", "%26", "%3D", "%C3%A9", "%2B"], k=rng.randrange(9)))
        pairs = parse_qsl(query, keep_blank_values=True)
        if len(dict(pairs)) == len(pairs) and "\ufffd" not in repr(pairs):
            assert query_fields(query.encode()) == dict(pairs)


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
        cache, recent = Cache(rng.randint(1, 9), rng.randrange(4000)), {}
        for key in rng.choices([bytes([n]) for n in range(16)], k=100):
            answer = key * (1 + 40 * key[0])
            assert cache.get(key) == recent.pop(key, b"")
            cache.put(key, answer)
            recent[key] = answer
            while (
                len(recent) > cache.size or sum(1 + len(kept) + ENTRY_BYTES for kept in recent.values()) > cache.budget
            ):
                del recent[next(iter(recent))]


def test_each_listed_sense_can_be_asked_about(client):
    senses = [entry["sense"] for entry in client.get("/senses?word=bats").json()["senses"]]
    results = client.post("/attributes", json={"words": senses}).json()["results"]
    assert "bat.n.01" in senses == [result["terms"][0]["sense"] for result in results]
    assert client.get("/senses?word=xqzzy").json() == {"senses": []}


def test_a_gpu_gets_larger_batches_unless_their_limits_are_set():
    settings = Settings(max_batch_items=7).for_gpu()
    assert (settings.max_batch_items, settings.max_batch_work) == (7, 8 * Settings().max_batch_work)


def test_a_wrong_method_is_told_the_right_ones(client):
    response = client.put("/attributes")
    assert (response.status_code, response.headers["allow"]) == (405, "GET, POST")


def test_a_request_keeps_its_id_or_is_given_one(client):
    ids = [
        client.get(path, headers={"X-Request-ID": given}).headers["x-request-id"]
        for path, given in [("/info", "trace-7"), ("/nowhere", "trace-8"), ("/info", "a b"), ("/info", "x" * 65)]
    ]
    assert ids[:2] == ["trace-7", "trace-8"]
    assert len({*ids, "a b", "x" * 65}) == 6


def test_the_key_spares_only_the_probes_and_the_pages(engine):
    with TestClient(create_app(Settings(api_key="s3cret"), engine)) as client:
        paths = [route.path for route in client.app.routes] + ["/nowhere", "/health/live/"]
        spared = [path for path in paths if client.get(path).status_code != 401]
        schema = client.get("/openapi.json").json()
        keys = [b"Bearer s3cret", b"bearer s3cret", b"Bearer s3cre", b"Basic s3cret", b"s3cret", b"Bearer \xc3\xa9"]
        responses = [client.get("/info", headers={"Authorization": key}) for key in keys]
    assert set(spared) == {"/health/live", "/health/ready", *PUBLIC}
    assert schema["paths"]["/attributes"]["get"]["security"] == [{"HTTPBearer": []}]
    assert [response.status_code for response in responses] == [200, 200, 401, 401, 401, 401]
    assert responses[-1].headers["www-authenticate"] == "Bearer"
    assert "s3cret" not in responses[0].text


def test_cors_is_only_for_the_origins_configured(client, engine, monkeypatch):
    def allowed(client, origin, method="GET"):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return client.request(method, "/attributes", headers=headers).headers.get("access-control-allow-origin")

    assert allowed(client, "https://a.example") is None
    monkeypatch.setenv("LEXSEM_CORS_ORIGINS", "https://a.example, https://b.example")
    with TestClient(create_app(Settings(api_key="s3cret"), engine)) as client:
        assert allowed(client, "https://b.example") == allowed(client, "https://b.example", "OPTIONS") is not None
        assert allowed(client, "https://c.example") is None


def test_text_is_logged_when_asked_for(engine, capsys):
    with TestClient(create_app(Settings(log_text=True), engine)) as client:
        client.get("/attributes?word=poodle")
    assert json.loads(capsys.readouterr().err.splitlines()[-1])["query"] == "word=poodle"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, [1]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/pod/app", {"pod/app/cpu.max": "400000 100000", "pod/cpu.max": "50000 100000"}, [4, 0.5]),
        (
            "2:cpu,cpuacct:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50", "cpu,cpuacct/cpu.cfs_period_us": "50"},
            [1],
        ),
        ("3:cpuset:/\n1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_cores_follow_the_containers_quota(tmp_path, groups, files, expected):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(quotas(tmp_path)) == expected
    assert cores(tmp_path) == min(expected, default=cores(tmp_path / "nowhere"))


@pytest.mark.parametrize(
    ("quota", "settings", "expected"),
    [(1, {}, 1), (0.5, {}, 1), (2.5, {}, 2), (8, {"workers": 3}, 2), (2, {"workers": 4}, 1), (1, {"threads": 3}, 3)],
)
def test_workers_share_the_quota_on_a_large_host(monkeypatch, quota, settings, expected):
    chosen = []
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    monkeypatch.setattr("lexsem.app.threads.cores", lambda: quota)
    monkeypatch.setattr("torch.get_num_threads", lambda: 64)
    monkeypatch.setattr("torch.set_num_threads", chosen.append)
    limit_threads(Settings(**settings))
    assert chosen == [expected]
