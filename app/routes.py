"""The endpoints: a GET and a POST for each task, generated from its declaration, and the service's own."""
# ruff: noqa: B008
# mypy: disable-error-code="name-defined"

from functools import lru_cache, partial
from typing import Any
from urllib.parse import unquote
from weakref import WeakValueDictionary

import msgspec
import torch
from fastapi import Body, FastAPI, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from lexsem.app.bodies import BodyReader
from lexsem.app.jobs import MAX_PAIRS, MAX_REPLY_BYTES, BatchKey
from lexsem.app.responses import FAILED, RefusedError, encode, json_response
from lexsem.app.settings import ServiceLimits
from lexsem.models.api.results import Failure, Sense, SenseList
from lexsem.models.api.schemas import Schemas, SensesQuery
from lexsem.models.api.tasks import Options, Task
from lexsem.models.api.validation import validated
from lexsem.models.errors import InputError

ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (400, 401, 408, 413, 422, 429, 503)}


def parse_query(query: bytes, repeated: str | None = None) -> dict[str, Any]:
    """What `parse_qsl` would find, in a third of its time. The `repeated` parameter gets a tuple of values."""
    fields: dict[str, Any] = {}
    try:
        for pair in filter(None, query.decode().replace("+", " ").split("&")):
            name, _, value = pair.partition("=")
            if "%" in pair:
                name, value = unquote(name, errors="strict"), unquote(value, errors="strict")
            if name in fields and name != repeated:
                raise InputError("A query parameter is given twice. To ask about several items, use POST.")
            fields[name] = (*fields.get(name, ()), value) if name == repeated else value
    except UnicodeDecodeError:
        raise RefusedError(400, "invalid_encoding", "The query string is not UTF-8.") from None
    return fields


def add_task_routes(app: FastAPI, task: Task[Any], bodies: BodyReader) -> None:
    schemas, state = Schemas(task), app.state
    keys_in_use: WeakValueDictionary[bytes, BatchKey] = WeakValueDictionary()

    def shared_key(options: Options) -> BatchKey:
        """Concurrent requests with equal options get one object, and so embed their candidates once."""
        key = BatchKey(task, options)
        return keys_in_use.setdefault(key.digest, key)

    @lru_cache(maxsize=256)
    def key_of_query(*fields: tuple[str, Any], about_one: bool = True) -> BatchKey:
        return shared_key(schemas.read_options(dict(fields), about_one=about_one))

    async def answer_one(request: Request, query: schemas.one = Query()) -> Response:
        """One item."""
        fields = parse_query(request.scope["query_string"], schemas.repeated)
        item = schemas.take_item(fields)
        [answer] = await state.batcher.answer(key_of_query(*fields.items()), [item], request.receive)
        if answer.startswith(FAILED):
            raise InputError(**msgspec.json.decode(answer)["error"])
        return json_response(answer)

    async def answer_many(request: Request, query: schemas.options = Query(), body: schemas.many = Body()) -> Response:
        """Many items, answered in order. One that cannot be answered has an error in its place."""
        options = key_of_query(*parse_query(request.scope["query_string"]).items(), about_one=False).options
        async with bodies.read(request) as content:
            items, options = schemas.read_body(bodies.parse(content, task.field), options)
            answers = await state.batcher.answer(shared_key(options), items, request.receive)
        return json_response(b'{"results":[%b]}' % b",".join(answers))

    for method, endpoint, result in ("GET", answer_one, task.result), ("POST", answer_many, schemas.results):
        names: Any = {"summary": task.summary, "tags": [task.name], "operation_id": f"{method.lower()}_{task.name}"}
        app.add_api_route(f"/{task.name}", endpoint, methods=[method], response_model=result, responses=ERRORS, **names)


def add_service_routes(app: FastAPI) -> None:
    state, get = app.state, partial(app.get, tags=["service"])
    probe = partial(get, response_model=dict[str, str], responses={503: {"model": Failure}})

    @get("/senses", response_model=SenseList, responses=ERRORS)
    async def senses(request: Request, query: SensesQuery = Query()) -> Response:
        """The dictionary's senses of a word, likeliest first. Any task takes a sense's id in place of the word."""
        word = validated(SensesQuery, parse_query(request.scope["query_string"])).word
        return json_response(encode(SenseList([Sense(*entry) for entry in state.engine.senses(word).items()])))

    @probe("/health/live")
    async def live(request: Request) -> Response:
        """Fails if the process needs a restart."""
        state.batcher.check_alive()
        return json_response(encode({"status": "ok"}))

    @probe("/health/ready")
    async def ready(request: Request) -> Response:
        """Fails if the models do not answer."""
        await state.batcher.check_ready()
        return json_response(encode({"status": "ok"}))

    @get("/info", response_model=dict[str, Any])
    async def info(request: Request) -> Response:
        """The limits, the bundle, and the values that options accept."""
        limits = state.settings.model_dump(include=set(ServiceLimits.model_fields))
        limits |= {"max_pairs": MAX_PAIRS, "max_reply_bytes": MAX_REPLY_BYTES}
        sizes = {"workers": state.settings.workers, "threads": torch.get_num_threads()}
        return json_response(encode({"version": app.version, "limits": limits, **sizes, **state.engine.info()}))

    @get("/metrics", response_class=PlainTextResponse)
    async def metrics(request: Request) -> Response:
        """For Prometheus, summed over the workers."""
        return Response(generate_latest(state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
