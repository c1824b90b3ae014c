"""Logs: a JSON object a line, on standard error. Users' text is left out unless LEXSEM_LOG_TEXT is set."""

import asyncio
import logging
import sys
import time
import traceback
from contextlib import suppress
from typing import Any

import msgspec

from lexsem.app.settings import Settings

BYTES_AT_ONCE = 4096  # the most that is written atomically to a pipe that workers share
FLUSH_SECONDS = 0.1


def described(error: BaseException, with_text: bool) -> dict[str, Any]:
    """An exception's message may quote a user, and its type and stack cannot."""
    stack = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    return {"exception": type(error).__name__, "stack": stack[-12:]} | ({"detail": repr(error)} if with_text else {})


class JsonFormatter(logging.Formatter):
    def __init__(self, with_text: bool) -> None:
        super().__init__()
        self.with_text = with_text

    def format(self, record: logging.LogRecord) -> str:
        line = {"time": record.created, "level": record.levelname.lower(), "message": record.getMessage()}
        if record.exc_info and record.exc_info[1]:
            line |= described(record.exc_info[1], self.with_text)
        return msgspec.json.encode(line).decode()


def log_config(settings: Settings) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter, "with_text": settings.log_text}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": settings.log_level.upper()},
    }


class RequestLog:
    """Writes several lines at once, and bypasses `logging`, whose records cost half as much as a small request."""

    def __init__(self) -> None:
        self.lines = bytearray()
        self.due = False

    def add(self, line: dict[str, Any]) -> None:
        line["time"] = time.time()
        text = msgspec.json.encode(line) + b"\n"
        if len(self.lines) + len(text) > BYTES_AT_ONCE:
            self.write()
        self.lines += text
        if "stack" in line:
            self.write()
        elif not self.due:
            self.due = True
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)

    def flush(self) -> None:
        self.due = False
        self.write()

    def write(self) -> None:
        text = self.lines.decode()
        self.lines.clear()
        with suppress(OSError):  # a full disk or a closed pipe must not fail requests
            sys.stderr.write(text)
