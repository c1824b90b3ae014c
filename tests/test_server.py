"""What only a real uvicorn process shows: sockets, signals and workers."""

import asyncio
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPResponse
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving import SERVE, family, megabytes, serving
from benchmarks.soak import BAD, Soak, agree, good_requests, message
from lexsem.app.bodies import LINGER_SECONDS
from lexsem.models.bundle import SHIPPED
from lexsem.models.runtime.threads import cores

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")
RIGGED = (sys.executable, str(Path(__file__).with_name("rigged.py")), "serve")
HELD = message("/attributes?word=zorbling+device")


class Rig:
    def __init__(self, server, faults, client):
        self.server, self.faults, self.get, self.post = server, faults, client.get, client.post

    @contextmanager
    def fault(self, name):
        (self.faults / name).touch()
        try:
            yield
        finally:
            (self.faults / name).unlink()

    def send(self, request):
        connection = socket.create_connection(("127.0.0.1", self.server.port), 60)
        connection.sendall(request)
        return connection

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"lexsem_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def log(self):
        return [json.loads(line) for line in self.server.log.read_text().split("\n")[:-1]]


@contextmanager
def rigged(faults, **env):
    """Each request has a connection of its own, so that every worker gets some."""
    env = {"FAULTS": str(faults), "LEXSEM_DRAIN_SECONDS": "0", "LEXSEM_CACHE_SIZE": "0", **env}
    with (
        serving(RIGGED, env=env) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60, headers={"Connection": "close"}) as client,
    ):
        yield Rig(server, faults, client)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A server that may write no file and open no connection, with an empty home folder."""
    limits = {"LEXSEM_TIMEOUT_SECONDS": "3"}
    with rigged(
        tmp_path_factory.mktemp("faults"), SEALED="1", HOME=str(tmp_path_factory.mktemp("home")), **limits
    ) as rig:
        yield rig


def reply(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_bad_requests_get_their_errors_and_the_next_is_served(rig):
    not_http = [b"hello\r\n\r\n", message("/attributes?word=" + "x" * 70000), message("/attributes?word=a b")]
    for request, status in [*BAD, (message("/attributes?word=a%00b"), 422), *((request, 400) for request in not_http)]:
        with rig.send(request) as connection:
            found, body = reply(connection)
        assert (found, set(body["error"])) == (status, {"code", "message"})
    assert rig.get("/attributes?word=dog").is_success


@pytest.mark.parametrize(
    "start",
    [
        message("/attributes", b"{", 10**10),
        b"POST /attributes HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nffffff\r\n" + b" " * (2**22 + 1),
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_its_end(rig, start):
    with rig.send(start) as connection:
        status, body = reply(connection)
    assert status == 413
    assert "4194304 (LEXSEM_MAX_BODY_BYTES)" in body["error"]["message"]


def test_one_connection_carries_whole_streamed_and_pipelined_answers(rig):
    with httpx.Client(base_url=rig.server.url, trust_env=False) as kept:
        for path in ("/attributes?word=dog", "/static/swagger-ui-bundle.js", "/", "/metrics/", "/senses?word=bat"):
            assert not kept.head(path).is_server_error
            assert kept.get(path).content == rig.get(path).content
    last = b"GET /senses?word=cat HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"
    with rig.send(HELD + message("/attributes?word=dog") + last) as connection, connection.makefile("rb") as stream:
        replies = stream.read().split(b"HTTP/1.1 200 OK\r\n")[1:]
    assert [word in reply for word, reply in zip([b"zorbling", b"dog", b"cat"], replies, strict=True)] == [True] * 3


def test_a_client_that_reads_only_after_sending_learns_why_it_was_refused(rig):
    head = b"POST /attributes HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % 2**24
    with rig.send(head + b" " * 2**24) as connection:
        assert reply(connection)[0] == 413
        assert connection.recv(1) == b""


def test_many_pipelined_requests_are_all_answered(rig):
    request = b"GET /health/live HTTP/1.1\r\n%b\r\n"
    with rig.send(request % b"" * 1500 + request % b"Connection: close\r\n") as sent, sent.makefile("rb") as stream:
        assert stream.read().count(b"200 OK") == 1501


@pytest.mark.parametrize("framing", ["length", "chunked"])
@pytest.mark.parametrize("connection", [b"Upgrade, HTTP2-Settings", b"Upgrade, close"])
def test_an_offer_to_upgrade_is_declined_and_the_body_kept(rig, framing, connection):
    body = b'{"words": ["poodle"]}'
    head = b"POST /attributes HTTP/1.1\r\nHost: a\r\nConnection: %b\r\nUpgrade: h2c\r\n" % connection
    rest = {
        "length": b"Content-Length: %d\r\n\r\n%b" % (len(body), body),
        "chunked": b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body),
    }
    request, expected = head + rest[framing], rig.post("/attributes", content=body).json()
    for cut in (20, len(head) - 3, request.index(b"\r\n\r\n") + 4, len(request) - 9, len(request)):
        with rig.send(request[:cut]) as sent:
            time.sleep(0.02)
            sent.sendall(request[cut:])
            assert reply(sent) == (200, expected)
            if b"close" not in connection:
                sent.sendall(request)
                assert reply(sent) == (200, expected)


def test_a_refused_expectation_closes_the_connection_and_a_met_one_does_not(rig):
    head = b"POST %b HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
    for target, length, status in (b"/attributes", 10**10, 413), (b"/attributes?x=1", 2, 422), (b"/docs", 2, 405):
        with rig.send(head % (target, length)) as sent, HTTPResponse(sent) as response:
            response.begin()
            assert (response.status, response.headers["connection"]) == (status, "close")
    with rig.send(head % (b"/attributes", 13)) as sent, HTTPResponse(sent) as response:
        assert sent.recv(99).startswith(b"HTTP/1.1 100")
        sent.sendall(b'{"words": []}')
        response.begin()
        assert (response.status, response.headers["connection"]) == (200, None)


def test_bad_http_gets_a_request_id_that_is_in_the_log(rig):
    with rig.send(b"hello\r\n\r\n") as sent, HTTPResponse(sent) as response:
        response.begin()
        assert response.status == 400
        until(lambda: response.headers["x-request-id"] in rig.server.log.read_text(), 10)


def test_a_client_that_never_reads_its_answer_is_cut_off(rig):
    files = Path(f"/proc/{rig.server.process.pid}/fd")
    before = {file.name for file in files.iterdir()}
    with rig.send(message("/static/swagger-ui-bundle.js") * 16) as sent:
        sent.recv(1)
        until(lambda: {file.name for file in files.iterdir()} <= before, 30)


@pytest.mark.parametrize(
    "start",
    [b"GET /info HTTP/1.1\r\n", b"POST /attributes HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n"],
    ids=["headers", "trailers"],
)
def test_endless_headers_are_cut_off(rig, start):
    with rig.send(start) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"X-Long: %b\r\n" % (b"x" * 2**16) * 2**9)


def test_the_heads_of_pipelined_requests_are_measured_apart(rig):
    start, end = b"GET /health/live HTTP/1.1\r\nX-Long: " + b"x" * 2**15, b"\r\n\r\n"
    with rig.send(start) as connection:
        for _ in range(20):
            connection.sendall(end + start)
            assert reply(connection)[0] == 200


def test_uploads_share_a_budget_and_a_stalled_one_gives_its_share_back(rig):
    def post():
        return rig.post("/attributes", content=b'{"words": []}' + b" " * 2**19)

    def is_refused():
        response = post()
        return response.status_code == 429 and "bodies" in response.text

    with rig.send(message("/attributes", b" " * (2**19 + 1), 2**20)) as stalled:
        time.sleep(0.3)
        until(is_refused, 10)
        status, body = reply(stalled)
    assert status == 408
    assert "LEXSEM_TIMEOUT_SECONDS" in body["error"]["message"]
    assert post().is_success


def test_stalled_connections_are_closed_and_idle_or_waiting_ones_are_not(rig):
    with ExitStack() as stack:
        with rig.fault("held"):
            starts = [HELD, message("/health/live"), b"", b"GET /info HT", message("/attributes", b"{", 10**10)]
            waiting, idle, silent, partial, refused = (stack.enter_context(rig.send(start)) for start in starts)
            assert (reply(idle)[0], reply(refused)[0]) == (200, 413)
            time.sleep(LINGER_SECONDS + 0.5)
            refused.sendall(b" ")
            for connection in (silent, partial, refused):
                with suppress(ConnectionResetError):
                    assert connection.recv(1) == b""
        idle.sendall(message("/health/live"))
        assert (reply(waiting)[0], reply(idle)[0]) == (200, 200)


def test_an_item_that_raises_fails_only_its_request_and_is_logged_without_its_text(rig):
    bodies = [json.dumps({"words": [f"qzx {name}", word]}) for name, word in enumerate(["dog", "bomb", "cat"])]
    with ExitStack() as stack:
        with rig.fault("held"):
            stack.enter_context(rig.send(HELD))
            until(lambda: rig.metric("queued_requests") == 1)
            connections = [stack.enter_context(rig.send(message("/attributes", body.encode()))) for body in bodies]
            until(lambda: rig.metric("queued_requests") == 4)
        assert [reply(connection)[0] for connection in connections] == [200, 500, 200]
    assert rig.get("/health/ready").is_success
    rig.get("/qzx")
    last = rig.get("/attributes?word=qzx").headers["x-request-id"]
    until(lambda: last in rig.server.log.read_text())
    assert [line["exception"] for line in rig.log() if line.get("status") == 500] == ["KeyError"]
    assert "qzx" not in rig.server.log.read_text() + rig.get("/metrics").text


def test_the_work_of_a_client_that_leaves_is_dropped(rig):
    until(lambda: rig.metric("queued_requests") == 0)
    items, left = rig.metric("items_total"), rig.metric("errors_total", code="client_left")
    with rig.fault("held"), rig.send(HELD):
        until(lambda: rig.metric("queued_requests") == 1)
        with rig.send(message("/attributes?word=qzx")), rig.send(message("/attributes", b'{"words": ["xqz"]}')):
            until(lambda: rig.metric("queued_requests") == 3)
        until(lambda: rig.metric("errors_total", code="client_left") == left + 2)
    assert rig.get("/attributes?word=zqx").is_success
    assert rig.metric("items_total") == items + 2  # the one already running, and the last


def test_probes_and_small_requests_answer_during_a_long_batch(rig):
    body = json.dumps({"words": ["dog"] * 4096, "candidates": [f"kind {n}" for n in range(300)]})
    with rig.send(message("/hypernyms", body.encode())):
        until(lambda: rig.metric("items_total", task="hypernyms"))
        for url in ("/health/live", "/health/ready", "/attributes?word=dog", "/attributes?word=dog+gadget"):
            assert rig.get(url).is_success
        assert rig.metric("items_total", task="hypernyms") < 4096
    until(lambda: rig.metric("queued_items") == 0)


def test_readiness_follows_whether_the_models_answer(rig):
    with rig.fault("broken"):
        assert rig.get("/attributes?word=dog").status_code == 500
        assert [rig.get(f"/health/{probe}").status_code for probe in ("live", "ready")] == [200, 503]
    assert rig.get("/health/ready").is_success


def test_schemathesis_finds_no_fault(rig, tmp_path):
    # The schema cannot list a bundle's types and relations, or say what a compound is: some valid input gets a 422.
    checks = ["--checks=all", "--exclude-checks=positive_data_acceptance", "--phases=examples,coverage,fuzzing"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{rig.server.url}/openapi.json", *checks]
    options = ["--seed=0", "--max-examples=20", "--generation-database=none", "--request-timeout=60", "--no-color"]
    env = os.environ | {"NO_PROXY": "*", "no_proxy": "*"}
    run = subprocess.run([*command, *options], cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("word", ["fatal", "sleep"], ids=["dead", "stuck"])
def test_a_broken_batcher_fails_its_request_and_a_single_worker_exits(tmp_path, word):
    with rigged(tmp_path, STUCK_SECONDS="1") as rig:
        assert rig.get(f"/attributes?word={word}").status_code == 503
        assert rig.server.process.wait(30) == 1


def test_a_batch_that_sticks_after_sigterm_does_not_block_the_exit(tmp_path):
    with rigged(tmp_path, STUCK_SECONDS="2") as rig, rig.send(message("/attributes?word=sleep")) as connection:
        until(lambda: rig.metric("queued_requests") == 1)
        rig.server.process.terminate()
        assert (reply(connection)[0], rig.server.process.wait(30)) == (503, 1)


def test_workers_share_metrics_are_replaced_and_finish_their_requests(tmp_path):
    with rigged(tmp_path, LEXSEM_WORKERS="2", PROMETHEUS_MULTIPROC_DIR=str(tmp_path)) as rig:

        def worker():
            return rig.post("/attributes", json={"words": ["dog", ""]}).headers["x-request-id"].partition("-")[0]

        served = []
        until(lambda: served.append(worker()) or len(set(served)) == 2)
        assert rig.get("/info").json()["threads"] <= max(1, cores() // 2)
        for _ in range(3):
            assert rig.metric("requests_total", path="/attributes", status="200") == len(served)
            assert rig.metric("item_errors_total", code="empty_term") == len(served)
            assert rig.metric("batch_items_bucket", le="2.0") == rig.metric("inference_seconds_count") == len(served)
            assert (rig.metric("batch_items_bucket", le="1.0"), rig.metric("workers")) == (0, 2)

        with rig.fault(f"lost-{family(rig.server.process.pid)[1]}"):
            until(lambda: sum("startup complete" in line.get("message", "") for line in rig.log()) == 3)
        until(lambda: rig.metric("workers") == 2)
        assert rig.metric("items_total") == 2 * len(served)

        with ExitStack() as stack:
            with rig.fault("held"):
                connections = [stack.enter_context(rig.send(HELD)) for _ in range(8)]
                until(lambda: rig.metric("queued_requests") == 8)
                rig.server.process.terminate()
                until(lambda: not is_listening(rig.server.port), 30)
            assert [reply(connection)[0] for connection in connections] == [200] * 8
        assert rig.server.process.wait(60) == 0
    assert list(tmp_path.iterdir()) == []


def test_workers_share_memory_compute_on_threads_and_outlive_neither_a_hang_nor_their_parent(tmp_path):
    with rigged(
        tmp_path,
        LEXSEM_WORKERS="2",
        PROMETHEUS_MULTIPROC_DIR=str(tmp_path),
        LEXSEM_THREADS="2",
        STUCK_SECONDS="3",
    ) as rig:
        assert rig.post("/entailment", json={"pairs": [["dog", "qzx tool"]] * 100}).is_success
        first = set(family(rig.server.process.pid)[1:])
        assert all(megabytes(worker, "Private_Dirty") < megabytes(worker, "Shared_Dirty") for worker in first)
        with pytest.raises(httpx.TransportError):
            rig.get("/attributes?word=freeze")
        until(lambda: len(set(family(rig.server.process.pid)[1:]) - first) == 1 and rig.metric("workers") == 2)
        rig.server.process.kill()
        until(lambda: sum("Finished server" in line for line in rig.server.log.read_text().splitlines()) == 2)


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


def test_a_damaged_bundle_is_refused_at_start_in_one_line(tmp_path):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    (bundle / "attributes.safetensors").write_text("<html>404</html>")
    command = [*SERVE, "--host=127.0.0.1", "--port=0", "--workers=2", f"--artifacts={bundle}"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    [line] = run.stderr.splitlines()
    assert (run.returncode, "attributes.safetensors" in line) == (1, True)


def test_a_port_in_use_is_refused_in_one_line(rig):
    command = [*SERVE, "--host=127.0.0.1", f"--port={rig.server.port}"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    [line] = run.stderr.splitlines()
    assert (run.returncode, "in use" in line, "--port" in line) == (1, True, True)
