"""What every request gets: an id, a key check, its endpoint, any error as JSON, metrics and a log line."""

import re
from hmac import compare_digest
from itertools import count
from secrets import token_hex
from time import perf_counter
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from lexsem.app.bodies import Upload
from lexsem.app.logs import RequestLog, describe_error
from lexsem.app.pages import PUBLIC
from lexsem.app.responses import RefusedError, refusal

PROBES = ("/health/live", "/health/ready")
KEYLESS, POLLED = {*PROBES, *PUBLIC}, {*PROBES, "/metrics"}
REQUEST_ID = re.compile(rb"[\w.:=-]{1,64}")


class RequestHandler:
    """Stands in for FastAPI's routing and its filling in of parameters, which cost more than our networks do.

    An endpoint is given the request alone, and returns a response. Its other parameters are for OpenAPI.
    """

    def __init__(self, app: ASGIApp, service: FastAPI) -> None:
        settings = service.state.settings
        self.run_lifespan, self.metrics, self.log = app, service.state.metrics, RequestLog()
        self.key = settings.api_key.get_secret_value().strip().encode() if settings.api_key else None
        self.log_all, self.log_text = settings.log_level in ("debug", "info"), settings.log_level == "debug"
        self.id_format, self.numbers = token_hex(6).encode() + b"-%x", count()
        self.endpoints: dict[str, dict[str, Any]] = {}  # by path, then by method
        for route in cast(list[Any], service.routes):
            methods = {"GET", "HEAD"} if "GET" in route.methods else route.methods
            self.endpoints.setdefault(route.path, {}).update(dict.fromkeys(methods, route.endpoint))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.run_lifespan(scope, receive, send)
        start, headers = perf_counter(), dict(scope["headers"])
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        label = path if path in self.endpoints else "other"  # labels must be few, and hold no user's text
        request_id = headers.get(b"x-request-id")
        if not (request_id and REQUEST_ID.fullmatch(request_id)):
            request_id = self.id_format % next(self.numbers)
        line = {"level": "info", "id": request_id.decode(), "method": scope["method"], "path": label}
        if b"content-length" in headers or b"transfer-encoding" in headers:
            upload = Upload(receive, send, expects_continue=b"expect" in headers)
            receive, send = upload.receive, upload.send
        try:
            if self.key is not None and path not in KEYLESS and not has_key(headers, self.key):
                raise RefusedError(401, "unauthorized", "Send the service's key as 'Authorization: Bearer KEY'.")
            response = await self.call_endpoint(path, Request(scope, receive))
        except Exception as error:
            response = self.error_response(error, line)
        response.raw_headers.append((b"x-request-id", request_id))
        await response(scope, receive, send)
        return self.record(line, response.status_code, perf_counter() - start, scope["query_string"])

    async def call_endpoint(self, path: str, request: Request) -> Any:
        if methods := self.endpoints.get(path):
            if endpoint := methods.get(request.method):
                return await endpoint(request)
            raise RefusedError(405, "method_not_allowed", "Method Not Allowed", {"Allow": ", ".join(sorted(methods))})
        if (known := path.rstrip("/")) not in self.endpoints:
            raise RefusedError(404, "not_found", "Not Found")
        # Redirect to the path without its last slash. A relative address keeps the scheme and prefix of a proxy.
        address = "../" * (len(path) - len(known)) + known.rpartition("/")[2]
        query = request.scope["query_string"].decode(errors="replace")
        return RedirectResponse(f"{address}?{query}" if query else address)

    def error_response(self, error: Exception, line: dict[str, Any]) -> Response:
        refused = refusal(error)
        line |= {"level": "error" if refused.status >= 500 else "info", "code": refused.code}
        self.metrics.errors(refused.code).inc()
        if refused.status == 500:
            line |= describe_error(error, self.log_text)
        # An exception that a future holds forms a cycle with its frames, which would keep a refused body in memory.
        error.__traceback__ = None
        return refused.response()

    def record(self, line: dict[str, Any], status: int, seconds: float, query: bytes) -> None:
        self.metrics.requests(line["path"], status).inc()
        self.metrics.request_seconds(line["path"]).observe(seconds)
        if status >= 500 or (self.log_all and line["path"] not in POLLED):
            line["status"], line["microseconds"] = status, int(seconds * 1e6)
            if self.log_text:
                line["query"] = query.decode(errors="replace")
            self.log.add(line)


def has_key(headers: dict[bytes, bytes], key: bytes) -> bool:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return compare_digest(token.strip(), key) and scheme.lower() == b"bearer"
