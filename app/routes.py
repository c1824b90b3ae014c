"""A GET and a POST for each task, generated from its declaration."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any
from urllib.parse import parse_qsl

import orjson
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import FailFast, Field, create_model
from pydantic_core import from_json

from lexsem.app.errors import RefusedError, json_response
from lexsem.app.settings import ServiceLimits
from lexsem.models.errors import InputError
from lexsem.models.results import Failure
from lexsem.models.tasks import InContext, Options, Strict, Task, validated

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (400, 401, 408, 413, 422, 429, 503)}
MOST_FIELDS = 16
FAILED = b'{"error":'


def query_fields(request: Request) -> dict[str, str]:
    try:
        pairs = parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise RefusedError(400, "invalid_encoding", "The query string is not UTF-8.") from None
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError("A query parameter is given twice. To ask about several items, use POST.")
    return fields


class Bodies:
    """Reads request bodies. Each counts against one budget, from its first byte until its request is answered."""

    def __init__(self, limits: ServiceLimits) -> None:
        self.limits, self.held = limits, 0

    def check(self, size: int, others: int) -> None:
        if size > self.limits.max_body_bytes:
            message = f"The body is over its limit in bytes, {self.limits.named('max_body_bytes')}."
            raise RefusedError(413, "body_too_large", message)
        if others and others + size > self.limits.max_buffered_bytes:
            message = f"The bodies in hand are at their limit in bytes, {self.limits.named('max_buffered_bytes')}."
            raise RefusedError(429, "overloaded", f"{message} Try again shortly.")

    @asynccontextmanager
    async def read(self, request: Request) -> AsyncIterator[bytearray]:
        self.check(int(request.headers.get("content-length", 0)), self.held)
        body = bytearray()
        try:
            try:
                async with asyncio.timeout(self.limits.max_transfer_seconds):
                    async for chunk in request.stream():
                        self.check(len(body) + len(chunk), self.held - len(body))
                        body += chunk
                        self.held += len(chunk)
            except TimeoutError:
                message = (
                    f"The body took longer than its limit in seconds, {self.limits.named('max_transfer_seconds')}."
                )
                raise RefusedError(408, "upload_timeout", message) from None
            yield body
        finally:
            self.held -= len(body)


def parsed(body: bytearray) -> Any:
    """NaN is not JSON, but Python writes it for a missing value. Reading it lets validation name its place."""
    try:
        return from_json(body, allow_inf_nan=True, cache_strings="keys")
    except ValueError as error:
        raise RefusedError(400, "invalid_json", f"The body is not valid JSON: {error}.") from None


def is_crowded(content: dict[str, Any], lists: Iterable[str]) -> bool:
    """Whether the body or a term in it has very many fields. pydantic would spend seconds on an error for each."""
    items = (item for field in lists if isinstance(content.get(field), list) for item in content[field])
    terms = (term for item in items for term in (item[:2] if isinstance(item, list) else (item,)))
    return any(isinstance(value, dict) and len(value) > MOST_FIELDS for value in chain([content], terms))


def json_object(body: bytearray, task: Task[Any], limits: ServiceLimits) -> dict[str, Any]:
    """Lists are measured before they are validated, which would cost far more."""
    content = parsed(body)
    if not isinstance(content, dict):
        raise InputError(f'The body must be an object: {{"{task.field}": [...]}}.')
    lists = {task.field: "items", "candidates": "candidates"}
    for field, name in lists.items():
        if isinstance(listed := content.get(field), list) and len(listed) > getattr(limits, f"max_{name}"):
            message = f"The request has {len(listed)} {name}, and the limit is {limits.named(f'max_{name}')}."
            raise RefusedError(413, f"too_many_{name}", message)
    if body.count(b":") > MOST_FIELDS and is_crowded(content, lists):
        raise InputError(f"An object in the body has over {MOST_FIELDS} fields. A term has only text and context.")
    return content


def served_by(handler: Handler) -> type[APIRoute]:
    """A route whose endpoint only describes it for OpenAPI: solving dependencies costs more than our networks do."""
    return type("TaskRoute", (APIRoute,), {"get_route_handler": lambda self: handler})


def add_task(app: FastAPI, task: Task[Any], bodies: Bodies) -> None:
    title = task.name.title()
    words: dict[str, Any] = {name: (str, Field(examples=[word])) for name, word in task.example.items()}
    words["context"] = (str | None, Field(None, description="A sentence that picks the sense."))
    in_query = task.query or task.options
    one = create_model(f"{title}Query", __base__=in_query, **words)
    example = list(task.example.values())
    listing = Field(examples=[[example] if example[1:] else example], fail_fast=True)
    items: dict[str, Any] = {task.field: (list[task.item], listing)}  # type: ignore[name-defined]
    in_body: dict[str, Any] = {
        name: (Annotated[field.annotation, FailFast()], field)
        for name, field in task.options.model_fields.items()
        if name not in in_query.model_fields
    }
    many = create_model(f"{title}Request", __base__=Strict, **items | in_body)
    answers = create_model(f"{title}Response", results=(list[task.result | Failure], ...))  # type: ignore[name-defined]

    @lru_cache(maxsize=256)
    def options_of(fields: tuple[tuple[str, str], ...]) -> Options:
        return task.options.model_construct(**dict(validated(in_query, dict(fields))))

    async def get(request: Request) -> Response:
        fields = query_fields(request)
        if not task.example.keys() <= fields.keys() <= one.model_fields.keys():
            validated(one, fields)
        texts, sentence = [fields.pop(name) for name in task.example], fields.pop("context", None)
        parts = [InContext(text=text, context=sentence) for text in texts] if sentence else texts
        options = options_of(tuple(fields.items()))
        item = tuple(parts) if parts[1:] else parts[0]
        [answer] = await app.state.batcher.submit(task, [item], options, request.receive)
        if answer.startswith(FAILED):
            raise InputError(**orjson.loads(answer)["error"])
        return json_response(answer)

    def items_of(body: dict[str, Any], options: Options) -> tuple[list[Any], Options]:
        if misplaced := body.keys() & in_query.model_fields.keys():
            raise InputError(f"Options go in the query string, not the body: /{task.name}?{min(misplaced)}=...")
        checked = dict(validated(many, body))
        return checked.pop(task.field), options.model_copy(update=checked) if checked else options

    async def post(request: Request) -> Response:
        options = options_of(tuple(query_fields(request).items()))
        async with bodies.read(request) as body:
            listed, options = items_of(json_object(body, task, bodies.limits), options)
            answers = await app.state.batcher.submit(task, listed, options, request.receive)
        return json_response(b'{"results":[%b]}' % b",".join(answers))

    def get_one(query: Annotated[one, Query()]) -> None:
        """One item."""

    def post_many(options: Annotated[in_query, Query()], body: Annotated[many, Body()]) -> None:  # type: ignore[valid-type]
        """Many items, answered in order. One that cannot be answered has an error in its place."""

    for method, endpoint, handler, result in (("GET", get_one, get, task.result), ("POST", post_many, post, answers)):
        app.router.add_api_route(
            f"/{task.name}",
            endpoint,
            methods=[method],
            summary=task.summary,
            tags=[task.name],
            operation_id=f"{method.lower()}_{task.name}",
            response_model=result,
            responses=ERRORS,
            route_class_override=served_by(handler),
        )
