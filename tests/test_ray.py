import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from benchmarks.soak import agree

pytestmark = pytest.mark.skipif(not find_spec("ray") or sys.platform != "linux", reason="needs Linux and the ray extra")
ROOT = Path(__file__).parents[1]
ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: use 127.0.0.1, and do not look for a route outward
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # or on a busy machine its actors miss their own health checks
    "NO_PROXY": "*",
    "no_proxy": "*",
}


@pytest.fixture(scope="module")
def found():
    with TemporaryDirectory() as home:  # short, since Ray keeps Unix sockets in it
        # Without this file Ray asks the clouds' metadata addresses where it is, even with usage reporting off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        paths = {"HOME": home, "RAY_TMPDIR": home, "PYTHONPATH": str(ROOT)}
        env = os.environ | ON_LOOPBACK | paths | {"LEXSEM_RAY_MIN_REPLICAS": "2", "LEXSEM_RAY_CPUS": "0.5"}
        command = [sys.executable, ROOT / "tests/on_ray.py", "found.json"]
        with subprocess.Popen(command, env=env, cwd=home, process_group=0) as process:
            try:
                assert process.wait(540) == 0
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        return json.loads(Path(home, "found.json").read_text())


def test_ray_stays_on_loopback_and_its_replicas_get_the_key(found):
    assert (found["node"], found["keyless"]) == ("127.0.0.1", 401)


def test_a_killed_replica_loses_only_its_own_requests_and_is_replaced(found, engine):
    expected = {word: asdict(engine.attributes([word], top_k=3)[0]) for word in dict(found["replies"])}
    answered = [agree(answer, expected[word]) for word, answer in found["replies"] if answer]
    assert all(answered)
    assert len(found["replies"]) - len(answered) <= len(expected) < len(answered)
    assert (len(found["before"]), len(found["after"]), len({*found["before"], *found["after"]})) == (2, 2, 3)


def test_ray_data_adds_each_rows_answer(found, engine):
    expected = engine.entailment([(row["a"] or "", row["b"]) for row in found["rows"]])
    assert agree([json.loads(row["entailment"]) for row in found["rows"]], [*map(asdict, expected)])
    assert ["error" in row["entailment"] for row in found["rows"]] == [False] * 4 + [True]


def test_an_actor_that_was_given_no_gpu_uses_the_cpu(found):
    assert found["devices"] == [["cpu", "cuda:1"], ["auto", "cuda:1"]]
