"""The service's processes: starting, workers, faults and signals."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from benchmarks.serving import SERVE, family, megabytes
from benchmarks.soak import message
from lexsem.models.bundle import SHIPPED
from lexsem.models.runtime.threads import cores
from tests.rig import HELD, RIGGED, reply, rigged, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and /proc")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_damaged_bundle_is_refused_at_start_in_one_line(tmp_path):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    (bundle / "attributes.safetensors").write_text("<html>404</html>")
    command = [*SERVE, "--host=127.0.0.1", "--port=0", "--workers=2", f"--artifacts={bundle}"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    [line] = run.stderr.splitlines()
    assert (run.returncode, "attributes.safetensors" in line) == (1, True)


def test_a_port_in_use_is_refused_in_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*SERVE, "--host=127.0.0.1", f"--port={taken.getsockname()[1]}"]
        run = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
    [line] = run.stderr.splitlines()
    assert (run.returncode, "in use" in line, "--port" in line) == (1, True, True)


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


def test_a_sigterm_that_comes_during_a_fork_is_not_lost(tmp_path):
    command = [*RIGGED, "--host=127.0.0.1", "--port=0", "--workers=2", "--device=cpu"]
    env = os.environ | {"FAULTS": str(tmp_path), "SIGTERM_IN_FORK": "1"}
    assert subprocess.run(command, env=env, timeout=120, check=False).returncode == 0
