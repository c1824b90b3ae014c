"""Starts the server of `rigged.py` in a process of its own, and talks to it."""

import json
import socket
import sys
import time
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.serving import serving
from benchmarks.soak import message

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


def reply(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)
