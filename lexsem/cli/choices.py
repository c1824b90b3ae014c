"""A user's own candidates or labels, from the command line or from a file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexsem.cli.json_lines import parsed
from lexsem.cli.layouts import Layout
from lexsem.cli.output import LIST_SEPARATOR
from lexsem.cli.reader import WholeLineReader
from lexsem.cli.records import Record, Records
from lexsem.cli.terminal import say
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import HYPERNYMS, MOST_EXAMPLES, Task
from lexsem.models.errors import DataError, InputError
from lexsem.models.tables.files import open_source
from lexsem.models.tables.headers import locate

FILE_NAME = re.compile(r"-|.+\.(txt|[ct]sv|xlsx?|jsonl?)", re.IGNORECASE)
CATEGORY_HEADINGS = ["category", "categories"]
HEADINGS = {
    "candidates": [*CATEGORY_HEADINGS, "candidate", "candidates", "property", "properties"],
    "labels": ["name", "label", "labels", *CATEGORY_HEADINGS, "path"],
}
DETAILS = {"description": ["description", "definition"], "examples": ["example", "examples"]}


def refuse_files(terms: list[str], flag: str) -> None:
    if file := next(filter(FILE_NAME.fullmatch, terms), None):
        raise InputError(f"{file} looks like a file. Give it as: {flag} {file}")


def read_choices(task: Task[Any], listed: list[str] | None, path: Path | None, encoding: str) -> list[Any] | None:
    """Commas divide a flag's value, unless it is one of several `--labels`, whose names may hold commas."""
    assert task.choices is not None
    if listed is None and path is None:
        return None
    field, listed = task.choices.field, listed or []
    names = listed if field == "labels" and listed[1:] else ",".join(listed).split(",")
    choices: list[Any] = [name.strip() for name in names if name.strip()]
    refuse_files(choices, f"--{field}-file")
    if path:
        with open_source(path, say, encoding=encoding) as source:
            records = WholeLineReader(source, Layout(HYPERNYMS, more_headings=HEADINGS[field])).records()
            rows = checked(records, source.name)
            choices += labels_of(records, rows, source.name) if field == "labels" else (row.item for row in rows)
        if not choices:
            raise DataError(f"{path} has no {field}.")
    return choices


def checked(records: Records, file: str) -> Iterator[Record]:
    for row in records.rows:
        if isinstance(row.item, Failure):
            raise DataError(f"{file}, row {row.number}: {row.item.error.message}")
        if not row.item:
            raise DataError(f"{file}, row {row.number}: the category is empty.")
        yield row


def examples_in(cell: str) -> list[str]:
    """A cell of JSON Lines may hold an array."""
    listed = parsed(cell) if cell.startswith("[") else None
    return list(map(str, listed)) if isinstance(listed, list) else list(filter(None, cell.split(LIST_SEPARATOR)))


def labels_of(records: Records, rows: Iterator[Record], file: str) -> list[dict[str, Any]]:
    """A label may have several rows, each with an example, or several examples in one cell."""
    columns, labels = locate(records.names, DETAILS), dict[str, dict[str, Any]]()
    for row in rows:
        name, cells = getattr(row.item, "text", row.item), records.cells(row.fields)
        details = {detail: cells[at].strip() for detail, at in columns.items()}
        label = labels.setdefault(name, {"name": name, "description": None, "examples": []})
        label["description"] = label["description"] or details.get("description") or None
        label["examples"] += examples_in(details.get("examples", ""))
        if len(label["examples"]) > MOST_EXAMPLES:
            raise DataError(f"{file}, row {row.number}: {name} has over {MOST_EXAMPLES} examples, which is the limit.")
    return list(labels.values())
