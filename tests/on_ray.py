"""Starts a local Ray, uses lexsem on it as the docs say, and prints what happened. test_ray.py sets it up."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import ray
from ray import serve

from benchmarks.serving import free_port
from lexsem.ray import Answers, assigned_device

WORDS = ["dog", "hammer", "oak", "violin"]


def replicas():
    [deployment] = ray.get(serve.context._get_global_client()._controller.get_serve_instance_details.remote())[
        "applications"
    ]["default"]["deployments"].values()
    return {replica["pid"] for replica in deployment["replicas"] if replica["state"] == "RUNNING"}


def under_load(address):
    port = free_port()
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    command = [Path(sys.executable).with_name("serve"), "run", "--non-blocking", "--address", address, "lexsem.ray:app"]
    subprocess.run(command, env=os.environ | {"LEXSEM_API_KEY": "s3cret"}, stdout=sys.stderr, check=True)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)
    keyless = client.get("/info").status_code
    client.headers["Authorization"] = "Bearer s3cret"
    before, replies, end = replicas(), [], time.monotonic() + 300

    def ask(word):
        while time.monotonic() < end:
            try:
                answer = client.get("/attributes", params={"word": word, "top_k": 3}).raise_for_status().json()
            except httpx.HTTPError:
                answer = None
            replies.append([word, answer])
            time.sleep(0.05)

    def until(condition):
        while time.monotonic() < end and not condition():
            time.sleep(0.2)

    with ThreadPoolExecutor(len(WORDS)) as pool:
        clients = pool.map(ask, WORDS)
        until(lambda: len(replies) > 20)
        os.kill(min(before), signal.SIGKILL)
        until(lambda: replicas() - before)
        count = len(replies)
        until(lambda: len(replies) > count + 20)
        end = 0
        list(clients)
    after = replicas()
    serve.delete("default")
    return {"keyless": keyless, "replies": replies, "before": [*before], "after": [*after]}


def over_data():
    pairs = ray.data.from_items([{"a": word, "b": "animal"} for word in [*WORDS, None]], override_num_blocks=1)
    pool = ray.data.ActorPoolStrategy(size=1)
    return pairs.map_batches(Answers, fn_constructor_args=("entailment", "a", "b"), compute=pool).take_all()


@ray.remote(num_cpus=0)
class Actor:
    def devices(self):
        return [assigned_device(name) for name in ("auto", "cuda:1")]


def devices():
    """This Ray is told that it has a GPU, which nothing touches."""
    actors = [Actor.options(num_gpus=gpus).remote() for gpus in (0, 1)]
    return ray.get([actor.devices.remote() for actor in actors])


if __name__ == "__main__":
    context = ray.init("local", num_cpus=2, num_gpus=1, include_dashboard=False, object_store_memory=2**27)
    try:
        found = {"node": context.address_info["node_ip_address"], **under_load(context.address_info["address"])}
        Path(sys.argv[1]).write_text(json.dumps(found | {"rows": over_data(), "devices": devices()}))
    finally:
        ray.shutdown()
