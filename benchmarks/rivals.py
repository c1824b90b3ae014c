"""The servers that a user would write instead, each around the public Python API, and an app that does nothing.

LEXSEM_PORT=8000 python -m benchmarks.rivals {empty,fastapi,litserve,mosec} [BATCH_SIZE WAIT_MILLISECONDS]

Each listens on 127.0.0.1, writes JSON with msgspec and logs no requests. One process serves every task.
"""

import os
import sys
from collections.abc import Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import litserve
import mosec
import msgspec
import uvicorn
from fastapi import FastAPI, Response
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

import lexsem
from benchmarks.load import TIMED

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 90


def ask(engine: "lexsem.LexSem", name: str, items: list[Any]) -> list[Any]:
    task = next(task for task in TIMED if task.name == name)
    return engine.ask(task, items, **task.required_options)


def answers(engine: "lexsem.LexSem", requests: Sequence[dict[str, Any]]) -> list[list[Any]]:
    """One call for each run of requests with the same task."""
    found = []
    for task, run in groupby(requests, itemgetter("task")):
        lists = [request["items"] for request in run]
        results = iter(ask(engine, task, [item for items in lists for item in items]))
        found += [list(islice(results, len(items))) for items in lists]
    return found


def as_json(results: list[Any]) -> Response:
    return Response(msgspec.json.encode({"results": results}), media_type="application/json")


async def empty(scope: Scope, receive: Receive, send: Send) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"{}"})


class Items(BaseModel):
    task: str
    items: list[Any]


def plain_fastapi() -> FastAPI:
    """`async def` calls the model on the event loop. On one core that beats the threads of a plain `def`."""
    app, engine = FastAPI(), lexsem.LexSem.load(device="cpu")

    @app.post("/predict")
    async def predict(body: Items) -> Response:
        return as_json(ask(engine, body.task, body.items))

    return app


class LitApi(litserve.LitAPI):  # type: ignore[misc]
    def setup(self, device: str) -> None:
        self.engine = lexsem.LexSem.load(device=device)

    def decode_request(self, request):  # type: ignore[no-untyped-def]  # LitServe would validate by an annotation
        return request

    def predict(self, asked: Any) -> Any:
        return answers(self.engine, asked) if self.max_batch_size > 1 else answers(self.engine, [asked])[0]

    def encode_response(self, output: list[Any]) -> Response:
        return as_json(output)


class MosecWorker(mosec.Worker):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.engine = lexsem.LexSem.load(device="cpu")

    def deserialize(self, data: bytes) -> Any:
        return msgspec.json.decode(data)

    def forward(self, asked: Any) -> Any:
        return answers(self.engine, asked) if self.max_batch_size > 1 else answers(self.engine, [asked])[0]

    def serialize(self, data: list[Any]) -> bytes:
        return msgspec.json.encode({"results": data})


def main(name: str, batch: int = 1, wait: int = 0) -> None:
    port = int(os.environ["LEXSEM_PORT"])
    if name == "litserve":
        api = LitApi(max_batch_size=batch, batch_timeout=wait / 1000)
        server = litserve.LitServer(api, accelerator="cpu", timeout=TIMEOUT_SECONDS, fast_queue=True)
        server.run(host=HOST, port=port, log_level="warning", generate_client_file=False, access_log=False)
    elif name == "mosec":
        sys.argv[1:] = [
            f"--address={HOST}",
            f"--port={port}",
            f"--timeout={1000 * TIMEOUT_SECONDS}",
            "--log-level=error",
        ]
        server = mosec.Server()
        server.append_worker(MosecWorker, max_batch_size=batch, max_wait_time=wait, route="/predict")
        server.run()
    else:
        app = empty if name == "empty" else plain_fastapi()
        uvicorn.run(
            app, host=HOST, port=port, lifespan="off", access_log=False, proxy_headers=False, server_header=False
        )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
