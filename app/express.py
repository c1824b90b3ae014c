"""A GET for one item, taken from the HTTP parser to the batcher and back with no task, coroutine or ASGI message.

Those cost as much as the engine spends on an item. The gate and the routes still decide everything that is sent.
"""

from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from lexsem.app.batcher import Job, Outcome
from lexsem.app.errors import FAILED, item_error
from lexsem.app.gate import Gate

OK = STATUS_LINE[200] + b"content-type: application/json\r\ncontent-length: %d\r\n"


class Express:
    """Takes the place of uvicorn's request cycle, and has the attributes that a connection uses of one."""

    response_started = response_complete = disconnected = more_body = False
    body = b""
    job: Job | None = None

    def __init__(
        self, connection: HttpToolsProtocol, gate: Gate, line: dict[str, Any], query: bytes, keep_alive: bool
    ) -> None:
        self.connection, self.gate, self.line, self.query, self.keep_alive = connection, gate, line, query, keep_alive
        self.scope, self.start = connection.scope, perf_counter()

    @property
    def message_event(self) -> "Express":
        return self

    def set(self) -> None:
        """The connection has news."""
        if self.disconnected and self.job:
            self.job.end(ClientDisconnect())

    def reply(self, outcome: Outcome) -> None:
        connection, line, self.job = self.connection, self.line, None
        if isinstance(outcome, list) and not outcome[0].startswith(FAILED):
            head, body, line["status"] = OK % len(outcome[0]), outcome[0], 200
        else:
            response = self.gate.reported(item_error(outcome[0]) if isinstance(outcome, list) else outcome, line)
            head = STATUS_LINE[response.status_code] + b"".join(b"%b: %b\r\n" % pair for pair in response.raw_headers)
            body, line["status"] = bytes(response.body), response.status_code
        self.response_started = self.response_complete = True
        if not connection.transport.is_closing():
            for pair in connection.server_state.default_headers:
                head += b"%b: %b\r\n" % pair
            last = b"" if self.keep_alive else b"connection: close\r\n"
            connection.transport.write(b"%bx-request-id: %b\r\n%b\r\n%b" % (head, line["id"].encode(), last, body))
            if not self.keep_alive:
                connection.transport.close()
            connection.on_response_complete()
        self.gate.record(line, self.start, self.query)
