"""The one middleware: every request gets an id, a key check, an error in JSON, metrics and a log line."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from hmac import compare_digest
from itertools import count
from secrets import token_hex
from time import perf_counter
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lexsem.app.errors import RefusedError, refusal
from lexsem.app.logs import RequestLog, described
from lexsem.app.metrics import Metrics
from lexsem.app.pages import PUBLIC
from lexsem.app.settings import Settings

PROBES = ("/health/live", "/health/ready")
KEYLESS = {*PROBES, *PUBLIC}
POLLED = {*PROBES, "/metrics"}
REQUEST_ID = re.compile(rb"[\w.:=-]{1,64}")
Shortcuts = dict[tuple[str, str], Callable[[Request], Awaitable[Response]]]


def send_with_id(send: Send, line: dict[str, Any], message: Message) -> Awaitable[None]:
    if "status" in message:
        line["status"] = message["status"]
        message["headers"] = [*message["headers"], (b"x-request-id", line["id"].encode())]
    return send(message)


class Gate:
    """What happens before and after each request."""

    def __init__(self, settings: Settings, metrics: Metrics, log: RequestLog) -> None:
        self.metrics, self.log = metrics, log
        self.key = settings.api_key.get_secret_value().strip().encode() if settings.api_key else None
        self.log_all, self.log_text = settings.log_level == "info", settings.log_text
        self.id_format, self.numbers = token_hex(6).encode() + b"-%x", count()

    def opened(self, method: str, path: str, headers: dict[bytes, bytes]) -> dict[str, Any]:
        """The start of a request's log line."""
        request_id = headers.get(b"x-request-id")
        if not (request_id and REQUEST_ID.fullmatch(request_id)):
            request_id = self.id_format % next(self.numbers)
        return {"level": "info", "id": request_id.decode(), "method": method, "path": path}

    def check_key(self, path: str, headers: dict[bytes, bytes]) -> None:
        if self.key is not None and path not in KEYLESS:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if not (compare_digest(token.strip(), self.key) and scheme.lower() == b"bearer"):
                raise RefusedError(401, "unauthorized", "Send the service's key as 'Authorization: Bearer KEY'.")

    def record(self, line: dict[str, Any], start: float, query: bytes) -> None:
        seconds, path, status = perf_counter() - start, line["path"], line.get("status", 0)
        self.metrics.add("requests", (path, status))
        self.metrics.observe("request_seconds", (path,), seconds)
        if status >= 500 or (self.log_all and path not in POLLED):
            line["microseconds"] = int(seconds * 1e6)
            if self.log_text:
                line["query"] = query.decode(errors="replace")
            self.log.add(line)

    def reported(self, error: Exception, line: dict[str, Any]) -> Response:
        refused = refusal(error)
        line["code"] = refused.code
        self.metrics.add("errors", (refused.code,))
        if refused.status >= 500:
            line["level"] = "error"
        if refused.status == 500:
            line |= described(error, self.log_text)
        # An exception that a future holds forms a cycle with its frames, which would keep a refused body in memory.
        error.__traceback__ = None
        return refused.response()


class Gated:
    """`shortcuts` are handlers by method and path, which need not wait for the router to find them."""

    def __init__(self, app: ASGIApp, gate: Gate, paths: set[str], shortcuts: Shortcuts) -> None:
        self.app, self.gate, self.paths, self.shortcuts = app, gate, paths, shortcuts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, headers = perf_counter(), dict(scope["headers"])
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        path = path if path in self.paths else "other"  # any other is a user's text, and an unbounded label
        line = self.gate.opened(scope["method"], path, headers)
        send = partial(send_with_id, send, line)
        try:
            self.gate.check_key(path, headers)
            respond = self.shortcuts.get((scope["method"], path))
            app = await respond(Request(scope, receive)) if respond else self.app
            await app(scope, receive, send)
        except Exception as error:
            if "status" in line:
                raise
            await self.gate.reported(error, line)(scope, receive, send)
        return self.gate.record(line, start, scope["query_string"])
