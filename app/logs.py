"""Logs: a JSON object a line, on standard error. Users' text is left out unless the level is `debug`."""

import asyncio
import logging
import sys
import time
import traceback
from contextlib import suppress
from typing import Any

from lexsem.app.responses import encode

BYTES_AT_ONCE = 4096  # the most that is written atomically to a pipe that workers share


def describe_error(error: BaseException, with_text: bool) -> dict[str, Any]:
    """An exception's message may quote a user, and its type and stack cannot."""
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    return {"exception": type(error).__name__, "stack": stack[-12:]} | ({"detail": repr(error)} if with_text else {})


class RequestLog:
    """Writes the lines of one pass of the event loop at once. A `logging` record costs half as much as a request."""

    lines = b""  # that are still to be written

    def add(self, line: dict[str, Any]) -> None:
        line["time"] = time.time()
        text = encode(line) + b"\n"
        if not self.lines:
            asyncio.get_running_loop().call_soon(self.flush)
        elif len(self.lines) + len(text) > BYTES_AT_ONCE:
            self.flush()
        self.lines += text

    def flush(self) -> None:
        lines, self.lines = self.lines, b""
        with suppress(OSError):  # a full disk or a closed pipe must not fail requests
            sys.stderr.write(lines.decode())


def start_logging(level: str) -> None:
    class JsonFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            line = {"time": record.created, "level": record.levelname.lower(), "message": record.getMessage()}
            if record.exc_info and record.exc_info[1]:
                line |= describe_error(record.exc_info[1], level == "debug")
            return encode(line).decode()

    logging.basicConfig(level="INFO" if level == "debug" else level.upper(), force=True)
    logging.root.handlers[0].setFormatter(JsonFormatter())
