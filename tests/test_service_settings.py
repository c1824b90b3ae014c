"""The service's settings: limits, the key, CORS, logs and threads."""

import json

import pytest
from fastapi.testclient import TestClient

from lexsem.app.pages import PUBLIC
from lexsem.app.service import create_app
from lexsem.app.settings import Settings, read_settings
from lexsem.models.errors import InputError
from lexsem.models.runtime.threads import cores, quotas


def test_limits_are_settings_shown_at_info(engine):
    with TestClient(create_app(Settings(max_items=2, max_body_bytes=100), engine)) as client:
        assert client.get("/info").json()["limits"]["max_items"] == 2
        many = client.post("/attributes", json={"words": ["a", "b", "c"]})
        large = client.post("/attributes", content=iter([b" " * 60] * 2))
    assert (many.status_code, large.status_code) == (413, 413)
    assert "LEXSEM_MAX_ITEMS" in many.text
    assert "LEXSEM_MAX_BODY_BYTES" in large.text


def test_it_listens_on_loopback_by_default():
    assert Settings().host == "127.0.0.1"


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("LEXSEM_MAX_QUEUED_ITEMS", "lots")
    with pytest.raises(InputError, match="LEXSEM_MAX_QUEUED_ITEMS"):
        read_settings()


@pytest.mark.parametrize("name", ["MAX_QUEUED_WORK", "MAX_QUEUE_SECONDS", "MAX_CACHE_BYTES", "MAX_ITEM"])
def test_a_limit_that_is_not_a_setting_is_not_ignored(monkeypatch, name):
    monkeypatch.setenv(f"LEXSEM_{name}", "5")
    with pytest.raises(InputError, match=f"Unknown limit 'LEXSEM_{name}'.* LEXSEM_MAX_QUEUED_ITEMS"):
        read_settings()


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
    with TestClient(create_app(Settings(log_level="debug"), engine)) as client:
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
def test_workers_share_the_quota_on_a_large_host(monkeypatch, engine, quota, settings, expected):
    chosen = []
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    monkeypatch.setattr("lexsem.models.runtime.threads.cores", lambda: quota)
    monkeypatch.setattr("torch.get_num_threads", lambda: 64)
    monkeypatch.setattr("torch.set_num_threads", chosen.append)
    monkeypatch.setattr("lexsem.app.service.LexSem.load", lambda *path, **options: engine)
    create_app(Settings(**settings))
    assert chosen == [expected]
