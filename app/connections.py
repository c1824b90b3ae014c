"""uvicorn's HTTP connection, with bounds on what a client can hold before and after the app sees its request."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from lexsem.app.batcher import Batcher
from lexsem.app.errors import RefusedError

MAX_HEAD_BYTES = 2**19
LAST_CALL_SECONDS = 1
LINGER_SECONDS = 2


class Exchange(RequestResponseCycle):
    """Sends a whole answer's head and body in one system call. uvicorn's two cost more than all else that it does."""

    start: Any = None

    async def send(self, message: Any) -> None:
        if self.start is None:
            self.start = message
        elif self.response_started:
            await super().send(message)
        elif self.start["status"] != 200 or message.get("more_body") or not self.is_plain():
            await super().send(self.start)
            if self.more_body and not self.keep_alive:  # a reset in mid-upload would lose the reply
                self.keep_alive = True
                asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.close)
            await super().send(message)
        else:
            headers = b"\r\n".join(map(b": ".join, (*self.default_headers, *self.start["headers"])))
            self.transport.writelines((b"HTTP/1.1 200 OK\r\n%b\r\n\r\n" % headers, message["body"]))
            self.response_started = self.response_complete = True
            self.message_event.set()
            self.on_response()

    def is_plain(self) -> bool:
        return self.keep_alive and self.scope["method"] != "HEAD" and not (self.flow.write_paused or self.disconnected)


class Connection(HttpToolsProtocol):
    """One timer for the connection, and none for each request, finds a stalled one within two periods."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.batcher: Batcher = self.app_state["batcher"]
        self.batcher.connections += 1
        self.head_bytes = 0
        self.check_progress(False, None)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        cycle.__class__ = Exchange
        super()._start_asgi_task(cycle, app)

    def connection_lost(self, exc: Exception | None) -> None:
        self.timer.cancel()
        super().connection_lost(exc)

    def check_progress(self, was_stalled: bool, last_cycle: RequestResponseCycle | None) -> None:
        """A client stalls while it owes us headers or the rest of a refused body, or has an answer left to read."""
        answering = self.cycle is not None and not self.cycle.response_complete
        idle = self.timeout_keep_alive_task is not None
        stalled = self.transport.get_write_buffer_size() > 0 or not (answering or idle)
        if stalled and was_stalled and self.cycle is last_cycle:
            self.transport.abort()
        period = self.batcher.limits.max_transfer_seconds
        self.timer: asyncio.TimerHandle = self.loop.call_later(period, self.check_progress, stalled, self.cycle)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is not None and self.cycle.scope is self.scope:
            self.head_bytes = 0
            return
        self.head_bytes += len(data)
        if self.head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("")

    def send_400_response(self, msg: str) -> None:
        message = (
            "The request is not valid HTTP, or its URL or headers are too long. Percent-encode the query, or POST."
        )
        body = bytes(RefusedError(400, "invalid_http", message).response().body)
        head = b"HTTP/1.1 400 Bad Request\r\ncontent-type: application/json\r\nconnection: close\r\n"
        self.transport.write(b"%bcontent-length: %d\r\n\r\n%b" % (head, len(body), body))
        self.transport.close()

    def shutdown(self) -> None:
        """A request may already be on its way over an idle connection, so answer one more before closing it."""
        self.retire(LAST_CALL_SECONDS)
        self.loop.call_later(LAST_CALL_SECONDS, super().shutdown)
