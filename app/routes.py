"""A GET and a POST for each task, generated from its declaration."""
# ruff: noqa: B008

from functools import lru_cache
from typing import Any
from urllib.parse import unquote
from weakref import WeakValueDictionary

import msgspec
from fastapi import Body, FastAPI, Query, Request, Response

from lexsem.app.bodies import BodyReader, parse_body
from lexsem.app.errors import FAILED, RefusedError
from lexsem.app.jobs import BatchKey
from lexsem.models.api.results import Failure, Sense, SenseList
from lexsem.models.api.schemas import Schemas, SensesQuery
from lexsem.models.api.tasks import Options, Task
from lexsem.models.api.validation import validated
from lexsem.models.errors import InputError

ERRORS: dict[int | str, dict[str, Any]] = {status: {"model": Failure} for status in (400, 401, 408, 413, 422, 429, 503)}
JSON = "application/json"


def parse_query(query: bytes) -> dict[str, str]:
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


def add_task_routes(app: FastAPI, task: Task[Any], bodies: BodyReader) -> None:
    schemas, state = Schemas(task), app.state
    keys_in_use: WeakValueDictionary[bytes, BatchKey] = WeakValueDictionary()

    def shared_key(options: Options) -> BatchKey:
        """Concurrent requests with equal options get one object, and so embed their candidates once."""
        key = BatchKey(task, options)
        return keys_in_use.setdefault(key.digest, key)

    @lru_cache(maxsize=256)
    def key_of_query(*fields: tuple[str, str]) -> BatchKey:
        return shared_key(schemas.read_options(dict(fields)))

    async def answer_one(request: Request, query: schemas.one = Query()) -> Response:  # type: ignore[name-defined]
        """One item."""
        fields = parse_query(request.scope["query_string"])
        item = schemas.take_item(fields)
        [answer] = await state.batcher.answer(key_of_query(*fields.items()), [item], request.receive)
        if answer.startswith(FAILED):
            raise InputError(**msgspec.json.decode(answer)["error"])
        return Response(answer, media_type=JSON)

    async def answer_many(
        request: Request,
        options: schemas.options = Query(),  # type: ignore[name-defined]
        body: schemas.many = Body(),  # type: ignore[name-defined]
    ) -> Response:
        """Many items, answered in order. One that cannot be answered has an error in its place."""
        query = key_of_query(*parse_query(request.scope["query_string"]).items()).options
        async with bodies.read(request) as content:
            items, chosen = schemas.read_body(parse_body(content, task.field, bodies.limits), query)
            answers = await state.batcher.answer(shared_key(chosen), items, request.receive)
        return Response(b'{"results":[%b]}' % b",".join(answers), media_type=JSON)

    for method, endpoint, result in ("GET", answer_one, task.result), ("POST", answer_many, schemas.results):
        names: Any = {"summary": task.summary, "tags": [task.name], "operation_id": f"{method.lower()}_{task.name}"}
        app.add_api_route(f"/{task.name}", endpoint, methods=[method], response_model=result, responses=ERRORS, **names)


async def senses(request: Request, query: SensesQuery = Query()) -> Response:
    """The dictionary's senses of a word, likeliest first. Any task takes a sense's id in place of the word."""
    word = validated(SensesQuery, parse_query(request.scope["query_string"])).word
    found = [Sense(sense, gloss) for sense, gloss in request.app.state.engine.senses(word).items()]
    return Response(msgspec.json.encode(SenseList(found)), media_type=JSON)
