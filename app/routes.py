"""A GET and a POST for each task, generated from its declaration."""

from collections.abc import Callable, Coroutine
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import parse_qsl

import orjson
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import Field, create_model

from lexsem.app.errors import RefusedError, json_response
from lexsem.models.errors import InputError
from lexsem.models.results import Failure
from lexsem.models.tasks import InContext, Options, Strict, Task, validated

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (400, 413, 422, 429)}


def query_fields(request: Request) -> dict[str, str]:
    try:
        pairs = parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise RefusedError(400, "invalid_encoding", "The query string is not UTF-8.") from None
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise InputError("A query parameter is given twice. To ask about several items, use POST.")
    return fields


async def json_body(request: Request) -> Any:
    limit = request.app.state.settings.max_body_bytes
    too_large = RefusedError(
        413, "body_too_large", f"The body is over the limit of {limit} bytes (LEXSEM_MAX_BODY_BYTES)."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise RefusedError(400, "invalid_json", f"The body is not valid JSON: {error}.") from None


def served_by(handler: Handler) -> type[APIRoute]:
    """A route whose endpoint only describes it for OpenAPI: solving dependencies costs more than our networks do."""
    return type("TaskRoute", (APIRoute,), {"get_route_handler": lambda self: handler})


def add_task(app: FastAPI, task: Task[Any]) -> None:
    title = task.name.title()
    words: dict[str, Any] = {name: (str, Field(examples=[word])) for name, word in task.example.items()}
    words["context"] = (str | None, Field(None, description="A sentence that picks the sense."))
    in_query = task.query or task.options
    one = create_model(f"{title}Query", __base__=in_query, **words)
    example = list(task.example.values())
    items: dict[str, Any] = {task.field: (list[task.item], Field(examples=[[example] if example[1:] else example]))}  # type: ignore[name-defined]
    in_body = {
        name: (field.annotation, field)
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
        [answer] = await request.app.state.batcher.submit(task, [tuple(parts) if parts[1:] else parts[0]], options)
        return json_response(answer, 422 if isinstance(answer, Failure) else 200)

    async def post(request: Request) -> Response:
        options = options_of(tuple(query_fields(request).items()))
        body = await json_body(request)
        if not isinstance(body, dict):
            raise InputError(f'The body must be an object: {{"{task.field}": [...]}}.')
        if misplaced := body.keys() & in_query.model_fields.keys():
            raise InputError(f"Options go in the query string, not the body: /{task.name}?{min(misplaced)}=...")
        for field, name in ((task.field, "items"), ("candidates", "candidates")):
            limit = getattr(request.app.state.settings, f"max_{name}")
            if isinstance(body.get(field), list) and len(body[field]) > limit:
                message = f"A request may hold {limit} {name} (LEXSEM_MAX_{name.upper()})."
                raise RefusedError(413, f"too_many_{name}", message)
        checked = dict(validated(many, body))
        listed = checked.pop(task.field)
        options = options.model_copy(update=checked) if checked else options
        return json_response({"results": await request.app.state.batcher.submit(task, listed, options)})

    def get_one(query: Annotated[one, Query()]) -> None:  # type: ignore[valid-type]
        """One item."""

    def post_many(options: Annotated[in_query, Query()], body: Annotated[many, Body()]) -> None:  # type: ignore[valid-type]
        """Many items, answered in order. One that cannot be answered has an error in its place."""

    for method, endpoint, handler, result in (("GET", get_one, get, task.result), ("POST", post_many, post, answers)):
        app.router.add_api_route(
            f"/{task.name}",
            endpoint,  # type: ignore[arg-type]
            methods=[method],
            summary=task.summary,
            tags=[task.name],
            operation_id=f"{method.lower()}_{task.name}",
            response_model=result,
            responses=ERRORS,
            route_class_override=served_by(handler),
        )
