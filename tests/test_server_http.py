"""HTTP over real sockets: framing, upgrades, limits and stalled clients."""

import sys
import time
from contextlib import ExitStack, suppress
from http.client import HTTPResponse
from pathlib import Path

import httpx
import pytest

from benchmarks.soak import BAD, message
from lexsem.app.bodies import LINGER_SECONDS
from tests.rig import HELD, reply, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")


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
