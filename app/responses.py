"""Answers and errors as JSON."""

from functools import partial
from typing import Any

import msgspec
from fastapi import Response
from starlette.requests import ClientDisconnect

from lexsem.models.api.results import Failure, Problem
from lexsem.models.errors import DeviceError, InputError, LexSemError

FAILED = b'{"error":'  # how the JSON of a Failure begins
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 429: {"Retry-After": "1"}}
encode = msgspec.json.Encoder(enc_hook=vars).encode
json_response = partial(Response, media_type="application/json")


class RefusedError(LexSemError):
    def __init__(self, status: int, code: str, message: str, headers: Any = None) -> None:
        super().__init__(f"{message} Try again shortly." if status == 429 else message, code)
        self.status, self.headers = status, headers or HEADERS.get(status)

    def response(self) -> Response:
        return json_response(encode(Failure(Problem(self.code, str(self)))), self.status, self.headers)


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
