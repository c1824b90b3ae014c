"""uvicorn's HTTP connection, with what no ASGI app can do: it never sees a request until its headers are whole."""

import asyncio
from secrets import token_hex

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lexsem.app.responses import RefusedError

MAX_HEAD_BYTES = 2**19
LAST_REQUEST_SECONDS = 1
INVALID_HTTP = "The request is not valid HTTP, or its URL or headers are too long. Percent-encode the query, or POST."


class Connection(HttpToolsProtocol):
    head_bytes = 0  # since the last whole head or part of a body, so trailers count too
    plain_head = b""  # of a request that offered an upgrade, without the offer

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.abort_if_stalled(False, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.stall_timer.cancel()
        super().connection_lost(None)  # given an error, it leaves its keep-alive timer to hold this object
        self.pipeline.clear()  # a request that never started would hold it too, in a reference cycle
        self.cycle = None  # type: ignore[assignment]

    def abort_if_stalled(self, was_stalled: bool, last_cycle: object) -> None:
        """A client is stalled while its headers or a refused body are unfinished, or it has an answer left to read."""
        answering = self.cycle is not None and not self.cycle.response_complete
        idle = self.timeout_keep_alive_task is not None
        stalled = self.transport.get_write_buffer_size() > 0 or not (answering or idle)
        if stalled and was_stalled and self.cycle is last_cycle:
            self.transport.abort()
        period = self.app_state["timeout_seconds"]
        self.stall_timer: asyncio.TimerHandle = self.loop.call_later(period, self.abort_if_stalled, stalled, self.cycle)

    def data_received(self, data: bytes) -> None:
        """The parser drops the body of a request that offers an upgrade, so that one is parsed again without it."""
        super().data_received(b"")  # stops the keep-alive timer
        self.head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data, self.plain_head = self.plain_head + data[upgrade.args[0] :], b""
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own has
            except httptools.HttpParserError:
                return self.send_400_response(INVALID_HTTP)
        return self.send_400_response(INVALID_HTTP) if self.head_bytes > MAX_HEAD_BYTES else None

    def on_headers_complete(self) -> None:
        self.head_bytes = 0
        if self.parser.should_upgrade() and b"upgrade" in dict(self.headers):
            start = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
            headers = [b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade"]
            self.plain_head = b"\r\n".join([start, *headers, b"\r\n"])
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self.head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.plain_head:
            super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        headers = {"Connection": "close", "X-Request-ID": token_hex(8)}
        response = RefusedError(400, "invalid_http", msg, headers).response()
        self.logger.warning("Request %s is not valid HTTP.", headers["X-Request-ID"])
        lines = [b"HTTP/1.1 400 Bad Request", *(b"%b: %b" % header for header in response.raw_headers)]
        self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.close()

    def shutdown(self) -> None:
        """A request may already be on its way over an idle connection, so answer one more before closing it."""
        self.retire(LAST_REQUEST_SECONDS)
        self.loop.call_later(LAST_REQUEST_SECONDS, super().shutdown)
