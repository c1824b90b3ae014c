"""JSON Lines as a task's items. A line holds an object with the usual columns, or an item as the API takes it."""

import re
from itertools import starmap
from operator import itemgetter
from typing import Any

from pydantic_core import from_json, to_json

from lexsem.cli.layouts import Layout
from lexsem.cli.records import Record, Records, bad_row, item_of
from lexsem.models.api.tasks import Task
from lexsem.models.api.validation import validated_items
from lexsem.models.errors import DataError, InputError
from lexsem.models.tables.headers import locate
from lexsem.models.tables.text import TextFile

ARRAY_START = re.compile(r'\[\s*["{[]')
JSON_START = re.compile(r'[\[{]\s*["{]')
OTHER_FIELDS = "other_fields"  # in CSV output, the keys that the file's first lines lacked
INVALID = object()


def is_json_lines(source: TextFile, task: Task[Any]) -> bool:
    """Refuses a file that is one JSON document."""
    first = next(filter(str.strip, source.first_lines), "").strip()
    may_hold_arrays = task.terms > 1 and source.suffix != ".json"
    if first in ("[", "{") or (ARRAY_START.match(first) and not may_hold_arrays):
        raise DataError(f"{source.name} is not JSON Lines, which has one item a line. jq -c '.[]' converts it.")
    return bool(JSON_START.match(first)) or source.suffix in (".jsonl", ".ndjson", ".json")


def parsed(line: str) -> Any:
    try:
        return from_json(line)
    except ValueError:
        return INVALID


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value).decode()


def find_keys(source: TextFile, layout: Layout, seen: list[str]) -> dict[str, str]:
    """The file's key for each column."""
    for required, optional in layout.choices():
        found = locate(seen, {**required, **optional})
        if found.keys() >= required.keys():
            return {name: seen[at] for name, at in found.items()}
    wanted = " and ".join(headings[0] for headings in layout.required.values())
    if seen:
        raise DataError(f"{source.name} has {', '.join(seen)[:200]}, but no {wanted}. Choose with --column.")
    if layout.columns:
        cause = "Its lines are not objects with keys." if any(map(str.strip, source.first_lines)) else "It is empty."
        raise DataError(f"{source.name} has no key named {wanted}. {cause}")
    return {name: name for name in layout.names}


def json_item(task: Task[Any], terms: list[Any], context: str | None) -> Any:
    if not any(isinstance(term, list | dict) for term in terms):
        return item_of([as_text(term) for term in terms], context)
    try:
        [item] = validated_items(task, [terms if len(terms) > 1 else terms[0]])
    except InputError as error:
        return bad_row(str(error))
    return item


def read_json_lines(source: TextFile, layout: Layout) -> Records:
    """A record's fields are its line as JSON, and the object that it holds if it is valid."""
    objects = [value for value in map(parsed, source.first_lines) if isinstance(value, dict)]
    seen = list(dict.fromkeys(name for value in objects for name in value))
    keys = find_keys(source, layout, seen)
    context_key = keys.pop("context", None)
    names = seen or list(keys.values())

    def record(number: int, line: str) -> Record:
        if (value := parsed(line)) is INVALID:
            return Record(number, (to_json(line).decode(), None), bad_row("The line is not valid JSON."))
        if not isinstance(value, dict):
            parts = value if isinstance(value, list) and len(value) == len(keys) > 1 else [value]
            value = dict(zip(keys.values(), parts, strict=False))
        terms = [value.get(name) for name in keys.values()]
        context = as_text(value.get(context_key)) or layout.context
        return Record(number, (line, value), json_item(layout.task, terms, context))

    def cells(fields: tuple[str, dict[str, Any] | None]) -> list[str]:
        line, value = fields
        if value is None:
            return [""] * len(names) + [line]
        others = {name: value[name] for name in value if name not in names}
        return [*(as_text(value.get(name)) for name in names), as_text(others or None)]

    return Records([*names, OTHER_FIELDS], starmap(record, source.lines()), cells, itemgetter(0))
