"""How a real server treats requests that raise, wait, are abandoned or are made up by a fuzzer."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.soak import message
from tests.rig import HELD, reply, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")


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
