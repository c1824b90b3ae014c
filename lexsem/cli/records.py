"""A task's items, each beside the fields that the user wrote with it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import msgspec

from lexsem.models.api.results import Failure, Problem
from lexsem.models.api.tasks import InContext


class Record(NamedTuple):
    number: int
    fields: Any  # what the user wrote
    item: Any  # or a Failure, for a row that cannot be read


@dataclass
class Records:
    """The two functions give a record's `fields` as cells under `names`, and as JSON."""

    names: list[str]
    rows: Iterator[Record]
    cells: Callable[[Any], list[str]]
    json: Callable[[Any], str]

    @classmethod
    def of_cells(cls, names: list[str], rows: Iterable[Record]) -> "Records":
        keys = distinct([name or f"column {at}" for at, name in enumerate(names, 1)])

        def json(cells: list[str]) -> str:
            fields = {unique: cell for unique, name, cell in zip(keys, names, cells, strict=True) if name or cell}
            return msgspec.json.encode(fields).decode()

        return cls(names, iter(rows), list, json)


def distinct(names: list[str]) -> list[str]:
    """A JSON object cannot hold a name twice, as a table can."""
    keys: list[str] = []
    for name in names:
        copies = (f"{name} {copy}" for copy in count(2))
        keys.append(next(copy for copy in copies if copy not in keys + names) if name in keys else name)
    return keys


def bad_row(message: str) -> Failure:
    return Failure(Problem("invalid_row", message))


def item_of(terms: Sequence[str], context: str | None) -> Any:
    parts = [InContext(text=term, context=context) for term in terms] if context else terms
    return tuple(parts) if len(parts) > 1 else parts[0]
