"""A benchmark must not report a failed run, or open a port to the network."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from benchmarks import report, soak
from benchmarks.contenders import open_addresses
from benchmarks.load import Run, VoidError, request, send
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
    assert send(url, [request(ATTRIBUTES, ["dog"]), request(ATTRIBUTES, ["dog", "cat"])], 4, 0.05, core).requests > 0
    for items in ([""], ["dog", ""]):
        with pytest.raises(VoidError, match="empty_term"):
            send(url, [request(ATTRIBUTES, items)], 1, 0.05, core)


def test_the_page_gets_medians_and_ratios(tmp_path, monkeypatch):
    def runs(*counts):
        return {"runs": [Run(count, 2, 0.001, 0.002)._asdict() for count in counts]}

    cell = {"lexsem": runs(90, 100, 900), "mosec": runs(50), "engine": runs(125)}
    monkeypatch.setattr(report, "PAGE", shutil.copy(report.PAGE, tmp_path / "page.md"))
    report.publish({"machine": "an abacus", "attributes 64x8 mixed": cell, "similarity 1x1 listed": cell})
    page = report.PAGE.read_text()
    assert "| `/attributes` | mixed | 3,200 | 1,600 (2.00x) | 4,000 (80%) |" in page
    assert (page.count("Measured on"), page.count(report.MARK), (tmp_path / "page.png").exists()) == (1, 2, True)


def test_the_soak_kills_a_server_that_passes_the_memory_cap(monkeypatch):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        run = soak.Soak(Server("", 0, process, None), [], None)
        run.check_memory()
        assert (run.faults, process.poll()) == ([], None)
        monkeypatch.setattr(soak, "MEMORY_CAP_MB", 0)
        run.check_memory()
        assert (len(run.faults), process.wait(30)) == (1, -9)
