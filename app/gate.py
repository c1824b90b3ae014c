"""The one middleware: every request gets an id, a key check, an error in JSON, metrics and a log line.

It hands a task's request straight to its handler, and any other to FastAPI.
"""

import re
from collections.abc import Awaitable
from functools import partial
from hmac import compare_digest
from itertools import count
from secrets import token_hex
from time import perf_counter
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lexsem.app.errors import RefusedError, refusal
from lexsem.app.logs import RequestLog, described
from lexsem.app.metrics import Metrics
from lexsem.app.pages import PUBLIC
from lexsem.app.routes import Handler
from lexsem.app.settings import Settings

PROBES = ("/health/live", "/health/ready")
KEYLESS = {*PROBES, *PUBLIC}
POLLED = {*PROBES, "/metrics"}
REQUEST_ID = re.compile(rb"[\w.:=-]{1,64}")
JSON = (b"content-type", b"application/json")


def send_with_id(send: Send, line: dict[str, Any], message: Message) -> Awaitable[None]:
    if "status" in message:
        line["status"] = message["status"]
        message["headers"] = [*message["headers"], (b"x-request-id", line["id"].encode())]
    return send(message)


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        paths: set[str],
        handlers: dict[tuple[str, str], Handler],
        metrics: Metrics,
        log: RequestLog,
    ) -> None:
        self.app, self.paths, self.handlers, self.metrics, self.log = app, paths, handlers, metrics, log
        self.key = settings.api_key.get_secret_value().strip().encode() if settings.api_key else None
        self.log_all, self.log_text = settings.log_level == "info", settings.log_text
        self.id_format, self.numbers = token_hex(6).encode() + b"-%x", count()

    def check_key(self, key: bytes, authorization: bytes) -> None:
        scheme, _, token = authorization.partition(b" ")
        if not (compare_digest(token.strip(), key) and scheme.lower() == b"bearer"):
            raise RefusedError(401, "unauthorized", "Send the service's key as 'Authorization: Bearer KEY'.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, headers, method = perf_counter(), dict(scope["headers"]), scope["method"]
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path not in self.paths:
            path = "other"  # it is a user's text, and an unbounded label
        request_id = headers.get(b"x-request-id")
        if not (request_id and REQUEST_ID.fullmatch(request_id)):
            request_id = self.id_format % next(self.numbers)
        line: dict[str, Any] = {"level": "info", "id": request_id.decode(), "method": method, "path": path}
        try:
            if self.key is not None and path not in KEYLESS:
                self.check_key(self.key, headers.get(b"authorization", b""))
            if handler := self.handlers.get((method, path)):
                body, line["status"] = await handler(scope, receive), 200
                head = [JSON, (b"content-length", b"%d" % len(body)), (b"x-request-id", request_id)]
                await send({"type": "http.response.start", "status": 200, "headers": head})
                await send({"type": "http.response.body", "body": body})
            else:
                await self.app(scope, receive, partial(send_with_id, send, line))
        except Exception as error:
            if "status" in line:
                raise
            await self.reported(error, line)(scope, receive, partial(send_with_id, send, line))
        seconds, status = perf_counter() - start, line.get("status", 0)
        self.metrics.add("requests", (path, status))
        self.metrics.observe("request_seconds", (path,), seconds)
        if status >= 500 or (self.log_all and path not in POLLED):
            line["microseconds"] = int(seconds * 1e6)
            if self.log_text:
                line["query"] = scope["query_string"].decode(errors="replace")
            self.log.add(line)
        return None

    def reported(self, error: Exception, line: dict[str, Any]) -> ASGIApp:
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
