"""A server's memory stays level: nothing of a request waits for the garbage collector, which seldom runs."""

import asyncio
import gc
import json
import platform
import socket
import struct
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager

import pytest
import uvicorn

from benchmarks.soak import BAD, UNFINISHED, message
from lexsem.app.connection import Connection
from lexsem.app.service import create_app
from lexsem.app.settings import Settings
from lexsem.models.runtime import memory

GOOD = [message("/attributes?word=dog"), message("/entailment", json.dumps({"pairs": [["dog", "animal"]]}).encode())]
BAD_OPTION = message("/attributes?type=nonsense", b'{"words": ["dog"]}')  # only the engine's thread can tell
SERVING = ("lexsem", "starlette", "uvicorn", "uvloop", "asyncio", "_asyncio")


@contextmanager
def cyclic_garbage():
    """Counts, by type, the parts of requests that the block leaves for the collector to free."""
    found = Counter()
    gc.freeze()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        yield found
        gc.collect()
        found.update(type(each).__name__ for each in gc.garbage if type(each).__module__.startswith(SERVING))
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def exchange(address, request):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(request)
    status = int((await reader.readline()).split()[1])
    reset(writer)
    return status


def reset(writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def overload(address, batcher):
    """Requests that wait in the queue and are then answered, refused or abandoned, and some that never reach it."""
    released = threading.Event()
    batcher.thread.submit(released.wait, 60)
    waiting = asyncio.gather(*(exchange(address, request) for request in [*GOOD, BAD_OPTION]))
    leaving = []
    for request in *GOOD, *UNFINISHED, GOOD[0] * 3:
        _, writer = await asyncio.open_connection(*address)
        writer.write(request)
        leaving.append(writer)
    await until(lambda: sum(job.watcher is not None for job in batcher.queue) == 6)
    for writer in leaving:
        reset(writer)
    await until(lambda: len(batcher.queue) <= 4)
    released.set()
    assert await waiting == [200, 200, 422]
    for request, status in [*BAD, (b"hello\r\n\r\n", 400)]:
        assert await exchange(address, request) == status


def test_no_request_or_connection_outlives_its_client(engine, caplog):
    caplog.set_level("CRITICAL", "uvicorn.error")  # pytest would keep a logged exception, and so its frames
    app = create_app(Settings(log_level="error", cache_size=0), engine)
    server = uvicorn.Server(uvicorn.Config(app, http=Connection, ws="none", log_config=None, access_log=False))

    async def main(listener):
        address, serving = listener.getsockname(), asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        with cyclic_garbage() as garbage:
            await overload(address, app.state.batcher)
            await until(lambda: not (server.server_state.connections or server.server_state.tasks))
            alive = sum(type(each) is Connection for each in gc.get_objects())
        server.should_exit = True
        await serving
        return garbage, alive

    uvloop = pytest.importorskip("uvloop")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert uvloop.run(main(listener)) == ({}, 0)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators are left as they are")
def test_a_new_thread_allocates_from_the_same_heap():
    """In a new process, since this one's threads have their heaps already. `malloc_stats` lists each as an arena."""
    program = (
        "import runpy, sys, threading; memory = runpy.run_path(sys.argv[1]); memory['share_one_heap']();"
        "thread = threading.Thread(target=bytearray, args=[4096]); thread.start(); thread.join();"
        "memory['glibc']().malloc_stats()"
    )
    for env, heaps in ({}, 1), ({"MALLOC_ARENA_MAX": "2"}, 2):
        command = [sys.executable, "-c", program, memory.__file__]
        run = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        assert run.stderr.count("Arena") == heaps
