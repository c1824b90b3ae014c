"""Errors as the service reports them."""

from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.exceptions import HTTPException

from lexsem.models.errors import InputError, LexSemError
from lexsem.models.results import Failure, Problem


class RefusedError(LexSemError):
    def __init__(self, status: int, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message, code)
        self.status, self.headers = status, headers


def json_response(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(orjson.dumps(content), status, headers, "application/json")


async def error_response(request: Request, error: Exception) -> Response:
    match error:
        case RefusedError():
            status, code, message = error.status, error.code, str(error)
        case InputError():
            status, code, message = 422, error.code, str(error)
        case HTTPException():
            status, code, message = error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail
        case _:
            status, code, message = 500, "internal_error", "The request failed inside the service."
    return json_response(Failure(Problem(code, message)), status, getattr(error, "headers", None))
