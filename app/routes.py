"""A GET and a POST for each task, generated from its declaration.

Their handlers are bare: to solve a request's dependencies would cost FastAPI more than our networks do.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import FailFast, Field, create_model
from pydantic_core import from_json
from starlette.types import Receive, Scope

from lexsem.app.errors import FAILED, RefusedError, item_error
from lexsem.app.settings import ServiceLimits
from lexsem.app.work import Question
from lexsem.models.api.results import Failure, Sense, SenseList
from lexsem.models.api.tasks import InContext, Task
from lexsem.models.api.validation import validated
from lexsem.models.config import Strict
from lexsem.models.errors import InputError

Handler = Callable[[Scope, Receive], Awaitable[bytes]]
ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (400, 401, 408, 413, 422, 429, 503)}
MOST_FIELDS = 16


def query_fields(query: bytes) -> dict[str, str]:
    """What `parse_qsl` would find, in a third of its time."""
    fields: dict[str, str] = {}
    try:
        for pair in filter(None, query.decode().replace("+", " ").split("&")):
            name, _, value = pair.partition("=")
            if "%" in pair:
                name, value = unquote(name, errors="strict"), unquote(value, errors="strict")
            if name in fields:
                raise InputError("A query parameter is given twice. To ask about several items, use POST.")
            fields[name] = value
    except UnicodeDecodeError:
        raise RefusedError(400, "invalid_encoding", "The query string is not UTF-8.") from None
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


def add_route(
    app: FastAPI, method: str, path: str, handler: Handler, signature: Callable[..., None], **schema: Any
) -> None:
    """`signature` only describes the route for OpenAPI."""

    async def respond(request: Request) -> Response:
        return Response(await handler(request.scope, request.receive), media_type="application/json")

    route = type("BareRoute", (APIRoute,), {"get_route_handler": lambda self: respond})
    app.router.add_api_route(path, signature, methods=[method], responses=ERRORS, route_class_override=route, **schema)
    app.state.shortcuts[method, path] = respond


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

    state, dictionary = app.state, app.state.engine.networks.space.index
    required, allowed = set(task.example), set(one.model_fields)

    @lru_cache(maxsize=256)
    def question_of(fields: tuple[tuple[str, str], ...]) -> Question:
        return Question(task, task.options.model_construct(**dict(validated(in_query, dict(fields)))), dictionary)

    plain, item_of = question_of(()), itemgetter(*task.example)

    def read(query: bytes) -> tuple[Question, list[Any]]:
        fields = query_fields(query)
        if fields.keys() == required:
            return plain, [item_of(fields)]
        if not required < fields.keys() <= allowed:
            validated(one, fields)
        terms: dict[str, Any] = {name: fields.pop(name) for name in required}
        if sentence := fields.pop("context", None):
            terms = {name: InContext(text=text, context=sentence) for name, text in terms.items()}
        return question_of(tuple(fields.items())), [item_of(terms)]

    async def get(scope: Scope, receive: Receive) -> bytes:
        answers: list[bytes] = await state.batcher.answers(*read(scope["query_string"]), receive)
        if answers[0].startswith(FAILED):
            raise item_error(answers[0])
        return answers[0]

    def items_of(body: dict[str, Any], question: Question) -> tuple[Question, list[Any]]:
        if misplaced := body.keys() & in_query.model_fields.keys():
            raise InputError(f"Options go in the query string, not the body: /{task.name}?{min(misplaced)}=...")
        checked = dict(validated(many, body))
        listed = checked.pop(task.field)
        if body.keys() & checked:
            question = Question(task, question.options.model_copy(update=checked), dictionary)
        return question, listed

    async def post(scope: Scope, receive: Receive) -> bytes:
        question = question_of(tuple(query_fields(scope["query_string"]).items()))
        async with bodies.read(Request(scope, receive)) as body:
            question, listed = items_of(json_object(body, task, bodies.limits), question)
            answers = await state.batcher.answers(question, listed, receive)
        return b'{"results":[%b]}' % b",".join(answers)

    def get_one(query: Annotated[one, Query()]) -> None:
        """One item."""

    def post_many(options: Annotated[in_query, Query()], body: Annotated[many, Body()]) -> None:  # type: ignore[valid-type]
        """Many items, answered in order. One that cannot be answered has an error in its place."""

    state.readers[f"/{task.name}".encode()] = read
    for method, handler, signature, result in (("GET", get, get_one, task.result), ("POST", post, post_many, answers)):
        names = {"summary": task.summary, "tags": [task.name], "operation_id": f"{method.lower()}_{task.name}"}
        add_route(app, method, f"/{task.name}", handler, signature, response_model=result, **names)


class SensesQuery(Strict):
    word: str = Field(examples=["bat"])


def add_senses(app: FastAPI) -> None:
    def senses(query: Annotated[SensesQuery, Query()]) -> None:
        """The dictionary's senses of a word, likeliest first. Any task takes a sense's id in place of the word."""

    async def get(scope: Scope, receive: Receive) -> bytes:
        found = app.state.engine.senses(validated(SensesQuery, query_fields(scope["query_string"])).word)
        return msgspec.json.encode(SenseList([Sense(sense, gloss) for sense, gloss in found.items()]))

    add_route(app, "GET", "/senses", get, senses, response_model=SenseList, tags=["service"])
