"""What a service's HTTP replies mean: results, or typed errors."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Generic, TypeVar

import httpx
import msgspec

from lexsem.client.errors import AuthenticationError, BusyError, ServiceError
from lexsem.models.api.methods import Answers
from lexsem.models.api.results import Failure, Problem
from lexsem.models.api.tasks import R, Task
from lexsem.models.errors import InputError, LexSemError

T = TypeVar("T")
ERRORS = {401: AuthenticationError, 403: AuthenticationError, **dict.fromkeys((429, 502, 503, 504), BusyError)}
FAILED = b'{"error"'


class TooLargeError(InputError):
    """A request that may pass if it is halved."""


class BatchReply(msgspec.Struct, Generic[T]):
    results: list[T]


class RequestLimits(msgspec.Struct):
    max_items: int
    max_body_bytes: int


class Info(msgspec.Struct):
    limits: RequestLimits


def decoded(content: bytes | msgspec.Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.DecodeError as error:
        raise ServiceError(f"The reply is not lexsem's: {error}. Check the URL.", "invalid_reply") from None


def answers(task: Task[R], content: bytes) -> Answers[R]:
    """msgspec builds dataclasses straight from JSON, but cannot choose between two without a tag."""
    result: Any = task.result
    if FAILED not in content:
        return decoded(content, BatchReply[result]).results
    each = decoded(content, BatchReply[msgspec.Raw]).results
    return [decoded(raw, Failure if bytes(raw).startswith(FAILED) else result) for raw in each]


def retry_after(header: str) -> float:
    """The header holds seconds, or a date."""
    with suppress(ValueError, OverflowError):
        return max(0, int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - time.time())
    return 0


def error_for(reply: httpx.Response) -> LexSemError:
    status = reply.status_code
    try:
        problem = decoded(reply.content, Failure).error
    except ServiceError:  # as from a proxy
        problem = Problem("", f"{reply.url.path} answered {status} {reply.reason_phrase}.")
    if status == 413 and problem.code not in ("too_many_candidates", "too_many_labels"):
        return TooLargeError(problem.message, problem.code)
    if status in (400, 413, 422) and problem.code:
        return InputError(problem.message, problem.code)
    advice = " The client takes it as api_key." if status == 401 else ""
    error = ERRORS.get(status, ServiceError)(problem.message + advice, problem.code)
    error.status, error.request_id = status, reply.headers.get("x-request-id")
    if isinstance(error, BusyError):
        error.retry_after = retry_after(reply.headers.get("retry-after", ""))
    return error
