"""What every request gets: an id, a key check, any error as JSON, metrics and a log line."""

import re
from collections.abc import Awaitable
from hmac import compare_digest
from itertools import count
from secrets import token_hex
from time import perf_counter
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lexsem.app.bodies import Upload
from lexsem.app.errors import RefusedError, refusal
from lexsem.app.logs import RequestLog, described
from lexsem.app.metrics import Metrics
from lexsem.app.pages import PUBLIC
from lexsem.app.router import route_path
from lexsem.app.settings import Settings

PROBES = ("/health/live", "/health/ready")
KEYLESS, POLLED = {*PROBES, *PUBLIC}, {*PROBES, "/metrics"}
REQUEST_ID = re.compile(rb"[\w.:=-]{1,64}")


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self.app, self.metrics, self.log = app, metrics, RequestLog()
        self.key = settings.api_key.get_secret_value().strip().encode() if settings.api_key else None
        self.log_all, self.log_text = settings.log_level in ("debug", "info"), settings.log_level == "debug"
        self.id_format, self.numbers = token_hex(6).encode() + b"-%x", count()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, headers, path = perf_counter(), dict(scope["headers"]), route_path(scope)
        if path not in scope["app"].endpoints:
            path = "other"  # an unknown path is a user's text, and an unbounded label
        request_id = headers.get(b"x-request-id")
        if not (request_id and REQUEST_ID.fullmatch(request_id)):
            request_id = self.id_format % next(self.numbers)
        line = {"level": "info", "id": request_id.decode(), "method": scope["method"], "path": path}
        if b"content-length" in headers or b"transfer-encoding" in headers:
            upload = Upload(receive, send, expects_continue=b"expect" in headers)
            receive, send = upload.receive, upload.send

        def send_with_id(message: Message) -> Awaitable[None]:
            if "status" in message:
                line["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            if self.key is not None and path not in KEYLESS:
                check_key(self.key, headers.get(b"authorization", b""))
            await self.app(scope, receive, send_with_id)
        except Exception as error:
            if "status" in line:
                raise
            await self.error_response(error, line)(scope, receive, send_with_id)
        return self.record(line, perf_counter() - start, scope["query_string"])

    def error_response(self, error: Exception, line: dict[str, Any]) -> Response:
        refused = refusal(error)
        line["code"] = refused.code
        self.metrics.errors(refused.code).inc()
        if refused.status >= 500:
            line["level"] = "error"
        if refused.status == 500:
            line |= described(error, self.log_text)
        # An exception that a future holds forms a cycle with its frames, which would keep a refused body in memory.
        error.__traceback__ = None
        return refused.response()

    def record(self, line: dict[str, Any], seconds: float, query: bytes) -> None:
        path, status = line["path"], line.get("status", 0)
        self.metrics.requests(path, status).inc()
        self.metrics.request_seconds(path).observe(seconds)
        if status >= 500 or (self.log_all and path not in POLLED):
            line["microseconds"] = int(seconds * 1e6)
            if self.log_text:
                line["query"] = query.decode(errors="replace")
            self.log.add(line)


def check_key(key: bytes, authorization: bytes) -> None:
    scheme, _, token = authorization.partition(b" ")
    if not (compare_digest(token.strip(), key) and scheme.lower() == b"bearer"):
        raise RefusedError(401, "unauthorized", "Send the service's key as 'Authorization: Bearer KEY'.")
