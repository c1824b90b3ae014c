"""Errors as the service reports them."""

from typing import Any

import msgspec
from fastapi import Response
from starlette.requests import ClientDisconnect

from lexsem.models.api.results import Failure, Problem
from lexsem.models.errors import DeviceError, InputError, LexSemError

FAILED = b'{"error":'  # how the JSON of a Failure begins
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 429: {"Retry-After": "1"}}


class RefusedError(LexSemError):
    def __init__(self, status: int, code: str, message: str, headers: Any = None) -> None:
        super().__init__(message, code)
        self.status, self.headers = status, headers or HEADERS.get(status)

    def response(self) -> Response:
        content = msgspec.json.encode(Failure(Problem(self.code, str(self))))
        return Response(content, self.status, self.headers, "application/json")


def refusal(error: Exception) -> RefusedError:
    """What a client is told of any exception."""
    match error:
        case RefusedError():
            return error
        case InputError():
            return RefusedError(422, error.code, str(error))
        case DeviceError():
            return RefusedError(503, "unavailable", str(error))
        case ClientDisconnect():
            return RefusedError(499, "client_left", "The client closed the connection.")
    return RefusedError(500, "internal_error", "The request failed inside the service. Its log has the X-Request-ID.")
