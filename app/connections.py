"""uvicorn's HTTP connection, with bounds on what a client can hold before and after the app sees its request."""

import asyncio
import re
from time import monotonic
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from lexsem.app.batcher import Batcher
from lexsem.app.errors import RefusedError
from lexsem.app.express import Express
from lexsem.app.gate import Gate

MAX_HEAD_BYTES = 2**19
LAST_CALL_SECONDS = 1
LINGER_SECONDS = 2
PLAIN_QUERY = re.compile(rb'[!"$-~]{1,8192}')
UNUSUAL_HEADERS = frozenset({b"content-length", b"transfer-encoding", b"upgrade"})


class Exchange(RequestResponseCycle):
    """To close a connection in mid-upload resets it, and the client would never read why it was refused."""

    async def send(self, message: Any) -> None:
        if self.response_started and self.more_body and not (self.keep_alive or message.get("more_body")):
            self.keep_alive = True
            asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.close)
        await super().send(message)


class Connection(HttpToolsProtocol):
    """One timer for the connection, and none for each request, finds a stalled one within two periods."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.batcher: Batcher = self.app_state["batcher"]
        self.gate: Gate = self.app_state["gate"]
        self.readers = self.app_state["readers"]
        self.batcher.connections += 1
        self.head_bytes = 0
        self.check_progress(False, None)

    def on_headers_complete(self) -> None:
        self._unset_keepalive_if_required()  # the request before it, in the same packet, may be answered already
        if not self.takes_express():
            super().on_headers_complete()

    def takes_express(self) -> bool:
        """Anything but a plain GET of a task, and any that is refused, goes to the app."""
        parser, last, (path, _, query) = self.parser, self.cycle, self.url.partition(b"?")
        if not (path in self.readers and parser.get_method() == b"GET" and parser.get_http_version() == "1.1"):
            return False
        headers, name = dict(self.headers), path.decode()
        if self.flow.write_paused or (last and not last.response_complete):
            return False
        if not PLAIN_QUERY.fullmatch(query) or not UNUSUAL_HEADERS.isdisjoint(headers):
            return False
        keep_alive = parser.should_keep_alive() and monotonic() < self.deadline
        try:
            self.gate.check_key(name, headers)
            express = Express(self, self.gate, self.gate.opened("GET", name, headers), query, keep_alive)
            question, items = self.readers[path](query)
            express.job = self.batcher.submit(question, items, express.reply)
        except Exception:
            return False
        self.cycle = express  # type: ignore[assignment]
        return True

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
