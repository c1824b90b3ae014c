"""A benchmark must not report a failed run, or open a port to the network."""

import os
import random
import shutil
import socket
import subprocess
import sys

import httpx
import pytest

from benchmarks import soak, speed
from benchmarks.contenders import open_addresses
from benchmarks.load import TIMED, VoidError, random_items, request, send
from benchmarks.serving import Server
from lexsem.models.api.tasks import ATTRIBUTES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc")


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_an_open_port_is_found(kind):
    assert "127.0.0.2" not in open_addresses(os.getpid())
    with socket.socket(type=kind) as listener:
        listener.bind(("127.0.0.2", 0))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        assert "127.0.0.2" in open_addresses(os.getpid())


@pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")
def test_any_error_voids_a_run(service):
    url, core = service(), min(os.sched_getaffinity(0))
    assert send(url, [request(ATTRIBUTES, ["dog"]), request(ATTRIBUTES, ["dog", "cat"])], 4, 0.05, core) > 0
    for items in ([""], ["dog", ""]):
        with pytest.raises(VoidError, match="empty_term"):
            send(url, [request(ATTRIBUTES, items)], 1, 0.05, core)


@pytest.mark.parametrize("task", TIMED, ids=lambda task: task.name)
def test_every_task_has_requests_that_the_service_answers(engine, service, task):
    url, items = service(), random_items(engine, task, 2, 0.2, random.Random(0))
    for some in items[:1], items:
        method, target, body = request(task, some).split(" ", 2)
        reply = httpx.request(method, url + target, content=body, trust_env=False, timeout=60)
        assert (reply.status_code, '"error"' in reply.text) == (200, False)


def test_a_published_row_replaces_its_namesake_in_its_own_table():
    page = "| A | B |\n| --- | --- |\n| x | 1 |\n| y | 2 |\n\n| A | C |\n| --- | --- |\n| x | 3 |\n\nEnd\n"
    assert speed.with_row(page, ["A", "C"], ["x", "4"]) == page.replace("3", "4")
    assert speed.with_row(page, ["A", "B"], ["z", "5"]) == page.replace("2 |", "2 |\n| z | 5 |")


def test_the_soak_kills_a_server_that_passes_the_memory_cap(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        run = soak.Soak(Server("", 0, process, None), [], None)
        run.check_memory()
        assert (run.faults, process.poll()) == ([], None)
        monkeypatch.setattr(soak, "MEMORY_CAP_MB", 0)
        run.check_memory()
        assert (len(run.faults), process.wait(30)) == (1, -9)
