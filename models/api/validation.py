"""Checks on what a caller passes, with errors that name the fault and what is accepted."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from math import isnan
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, create_model

from lexsem.models.api.tasks import Limits, Task, Text
from lexsem.models.errors import InputError, unknown_choice

M = TypeVar("M", bound=BaseModel)
UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


def explain(error: ValidationError, model: type[BaseModel]) -> InputError:
    """The first fault, naming the field and what it accepts."""
    fault = error.errors(include_url=False)[0]
    if not fault["loc"]:
        return InputError(f"{fault['msg']}.")
    name, *inner = fault["loc"]
    if fault["type"] == "extra_forbidden" and not inner:
        return unknown_choice("field", str(name), model.model_fields)
    schema: Mapping[str, Any] = model.model_json_schema()["properties"].get(name, {})
    schema = schema.get("anyOf", [schema])[0]
    place = str(name) + "".join(f"[{step}]" for step in inner if isinstance(step, int))
    bounds = f" Its range is {schema['minimum']} to {schema['maximum']}." if "maximum" in schema else ""
    return InputError(f"{place}: {fault['msg']}.{bounds}")


def validated(model: type[M], values: Any) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise explain(error, model) from None


@cache
def items_model(task: Task[Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {task.field: (list[task.item], ...)}  # type: ignore[name-defined]
    return create_model(task.field, **fields)


def refuse_one(name: str, items: object) -> None:
    if isinstance(items, str | bytes | Mapping | BaseModel) or not isinstance(items, Iterable):
        raise InputError(f"{name} takes a list, and got one item. Write [{reprlib.repr(items)}].")


def blanked(item: Any) -> Any:
    """A data frame's missing value becomes an empty term, whose error takes that item's place alone."""
    if item is None or (isinstance(item, float) and isnan(item)) or type(item).__name__ == "NAType":
        return ""
    return list(map(blanked, item)) if isinstance(item, list | tuple) or getattr(item, "ndim", None) else item


def validated_items(task: Task[Any], items: Iterable[Any]) -> list[Any]:
    if hasattr(items, "columns"):  # a data frame, which iterates over its headings
        raise InputError(f"{task.field} takes a list, and got a table. Give one column, or for pairs their .values.")
    refuse_one(task.field, items)
    model, items = items_model(task), list(items)
    with suppress(ValidationError):
        return list(getattr(model.model_validate({task.field: items}), task.field))
    try:
        return list(getattr(model.model_validate({task.field: list(map(blanked, items))}), task.field))
    except ValidationError as error:
        at, parts = int(error.errors()[0]["loc"][1]), tuple(task.example.values())
        wanted = repr(parts if parts[1:] else parts[0])
        wanted += "" if task.free_text else '. A term is a string, or {"text": ..., "context": ...}'
        raise InputError(f"{task.field}[{at}] is {reprlib.repr(items[at])}, and should be like {wanted}.") from None


def check_text(text: str, kind: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(
            f"A {kind} has {len(text)} characters, and the limit is {limit} (max_{kind}_chars).", "too_long"
        )
    if not text.isprintable() and UNPRINTABLE.search(text):
        raise InputError(f"A {kind} holds a control character or a lone surrogate.", "invalid_text")


def checked_term(term: Text, limits: Limits) -> tuple[str, str]:
    """A term's text and its context, which may be empty."""
    text, context = (term, "") if isinstance(term, str) else (term.text, term.context or "")
    check_text(text, "term", limits.max_term_chars)
    if context:
        check_text(context, "context", limits.max_context_chars)
    return text, context
