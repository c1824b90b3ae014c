"""A user's file as a task's items, each beside the user's own fields."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, starmap
from operator import itemgetter
from statistics import median_low
from typing import Any, NamedTuple

import msgspec
from pydantic_core import from_json, to_json

from lexsem.models.api.results import Failure, Problem
from lexsem.models.api.tasks import InContext, Task
from lexsem.models.api.validation import validated_items
from lexsem.models.errors import DataError, InputError
from lexsem.models.tables.sources import DELIMITERS, WORKBOOKS, Columns, Header, Row, Source, TextFile, locate
from lexsem.models.terms.text import key

WORD = ["word", "words", "term", "terms", "concept", "noun", "text"]
LAYOUTS: dict[str, list[Columns]] = {
    "pairs": [
        {
            "word1": ["word1", "word 1", "term1", "term 1", "text1", "hyponym"],
            "word2": ["word2", "word 2", "term2", "term 2", "text2", "hypernym"],
        }
    ],
    "compounds": [
        {"compound": ["compound", "compounds"]},
        {"modifier": ["modifier"], "head": ["head"]},
        {"compound": ["phrase", *WORD]},
    ],
}
ARRAY_START = re.compile(r'\[\s*["{[]')
JSON_START = re.compile(r'[\[{]\s*["{]')
REMARK = re.compile(r"#|sep=|.*:")  # no term looks like this
BULLET = re.compile(r"^(?:[-*+\u2013\u2014\u2022\u25e6\u25aa\u00b7]|\d{1,4}[.)])\s+")
BETWEEN = re.compile(rf"[{DELIMITERS}\u2192]|[-=]>| [-\u2013\u2014] ")
LETTER = re.compile(r"[^\W\d_]")
TITLE_ROWS = 3
TABLES = (".csv", ".tsv", *WORKBOOKS)
OTHER = "other_fields"  # in CSV, the keys that the first lines of a JSON file lacked
INVALID = object()


class Record(NamedTuple):
    number: int
    own: Any  # what the user wrote
    item: Any  # or a Failure, for a row that cannot be read


@dataclass
class Records:
    """The two functions give a record's `own` as cells under `names`, and as JSON."""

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


def as_grid(part: str, rows: list[Row]) -> Header:
    """Rows under a made-up header. Its width is the usual one, and its columns are those that most rows fill."""
    counts = Counter(at for row in rows for at, cell in enumerate(row.cells) if cell.strip())
    filled = {str(at): at for at in sorted(counts) if counts[at] > len(rows) / 2}
    width = median_low(len(row.cells) for row in rows)
    return Header(part, Row(0, [f"column {at + 1}" for at in range(width)]), filled, below=rows)


def is_spaced_table(lines: list[str]) -> bool:
    """As many sets of pairs are published: no delimiter but spaces, and as many fields in every line."""
    widths = {len(line.split()) for line in lines} - {0}
    return len(widths) == 1 and not any(map(BETWEEN.search, lines))


def numbered(source: TextFile) -> Iterator[tuple[int, str]]:
    return ((number, text) for number, line in enumerate(source.lines(), 1) if (text := line.strip()))


def parsed(line: str) -> Any:
    try:
        return from_json(line)
    except ValueError:
        return INVALID


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value).decode()


@dataclass
class Reader:
    """Finds a task's terms in a file. The fields after `source` are the command's options."""

    task: Task[Any]
    source: Source
    columns: Sequence[str] = ()
    context_column: str | None = None
    context: str | None = None
    no_header: bool = False
    headings: Sequence[str] = ()  # more that a column of words may have

    def layouts(self) -> list[Columns]:
        """The columns that may hold the items, likeliest first."""
        usual = LAYOUTS.get(self.task.field, [{"word": [*self.headings, *WORD]}])
        if not self.columns:
            return usual
        names = next((layout for layout in usual if len(layout) == len(self.columns)), None)
        if names is None:
            raise InputError(f"{self.task.name} takes one --column for each of: {', '.join(usual[0])}.")
        return [{name: [column] for name, column in zip(names, self.columns, strict=True)}]

    def wanted(self) -> Iterator[tuple[Columns, Columns]]:
        """Each layout's required and optional columns."""
        for layout in self.layouts():
            if self.context_column:
                yield {**layout, "context": [self.context_column]}, {}
            else:
                yield layout, {} if self.context else {"context": ["context"]}

    def records(self) -> Records:
        source = self.source
        if isinstance(source, TextFile):
            first = next(filter(str.strip, source.head), "").strip()
            may_hold_arrays = self.task.field != "words" and source.suffix != ".json"
            if first in ("[", "{") or (ARRAY_START.match(first) and not may_hold_arrays):
                raise DataError(f"{source.name} is not JSON Lines, which has one item a line. jq -c '.[]' converts it.")
            if JSON_START.match(first) or source.suffix in (".jsonl", ".ndjson", ".json"):
                return self.json_lines(source)
            if self.task.field == "pairs" and is_spaced_table(source.head):
                source.delimiters = " "
        for columns, optional in () if self.no_header else self.wanted():
            if header := source.header(columns, optional, bool if self.columns else self.is_header):
                if not self.columns and self.may_be_term(header):
                    heading = header.row.cells[0].strip()
                    source.note(
                        f"{heading!r} is taken for a term. If it is a heading, delete it or use --column {heading}."
                    )
                    break
                if header.above:
                    source.note(f"the header is in row {header.row.number}, and the rows above it are left out.")
                elif self.may_be_list(header) and not self.columns:
                    source.note(f"{header.row.cells[0].strip()!r} is taken for a heading.")
                return self.table(header)
        if (self.columns or self.context_column) and not self.no_header:
            raise source.lacks(next(self.wanted())[0], "With --no-header, a column is named by its number.")
        return self.headless()

    def may_be_list(self, header: Header) -> bool:
        return header.row.filled == 1 and self.source.suffix not in TABLES

    def may_be_term(self, header: Header) -> bool:
        """A list may well begin with `word` or `text`. To answer a heading loses nothing, and to skip a term does."""
        is_word = self.task.field == "words" and key(header.row.cells[0]) in WORD
        return is_word and self.may_be_list(header) and not self.context_column

    def is_header(self, header: Header) -> bool:
        """Whether a row with one known heading is a header, and not a row of data that happens to hold `word`."""
        row, below = header.row, header.below
        peers = [each.number for each in header.above if each.filled >= row.filled and not REMARK.match(each.cells[0])]
        if self.may_be_list(header):
            return bool(below) and not peers
        if len(header.columns) > 1 or not header.above:
            return True
        tabular = sum(len(each.cells) > 1 or row.filled == 1 for each in below) > len(below) / 2
        return tabular and len(peers) <= TITLE_ROWS and row.number - 1 not in peers

    def table(self, header: Header) -> Records:
        places = [at for name, at in header.columns.items() if name != "context"]
        sentence, typed = header.columns.get("context"), not header.row.number and self.source.suffix not in TABLES

        def record(row: Row) -> Record:
            number, cells, problem = row
            context = self.context if sentence is None else cells[sentence].strip() or self.context
            terms = [cells[at].strip() for at in places]
            if typed:
                terms[0] = BULLET.sub("", terms[0])
            return Record(number, cells, bad_row(problem) if problem else item_of(terms, context))

        return Records.of_cells([cell.strip() for cell in header.row.cells], map(record, self.source.body(header)))

    def headless(self) -> Records:
        """A plain list, unless most of its lines divide into cells."""
        source, names = self.source, list(self.task.example)
        grids = [as_grid(part, rows) for part, rows in source.heads.items() if rows]
        if not grids:
            return Records.of_cells(names, [])
        grid = source.choose(grids)
        width, filled = len(grid.row.cells), list(grid.columns.values())
        if len(filled) > len(names):  # such as a count or a score beside the terms
            filled = [at for at in filled if any(LETTER.search("".join(row.cells[at : at + 1])) for row in grid.below)]
        if self.columns or self.context_column:
            numbers = {name: number for name, [number, *_] in next(self.wanted())[0].items()}
            if not all(number.isdecimal() and 0 < int(number) <= width for number in numbers.values()):
                raise InputError(f"With --no-header, name each column by its number, from 1 to {width}.")
            return self.table(grid._replace(columns={name: int(number) - 1 for name, number in numbers.items()}))
        half_named = len(names) > 1 and not self.no_header and locate(grid.below[0].cells, self.layouts()[0])
        if len(filled) == len(names) and not half_named and (width > 1 or source.suffix in TABLES):
            if (source.suffix in TABLES or len(filled) < len(grid.columns)) and not self.no_header:
                place = f"row {grid.below[0].number} is taken for data, with a term in column {filled[0] + 1}"
                source.note(f"{place}. If not, use --column.")
            headings = dict(zip(filled, names, strict=True))
            row = Row(0, [headings.get(at, "") for at in range(width)])
            return self.table(grid._replace(row=row, columns=dict(zip(names, filled, strict=True))))
        if isinstance(source, TextFile) and (self.no_header or len(filled) <= 1):
            return Records.of_cells(names, (self.listed(number, line) for number, line in numbered(source)))
        advice = "Name yours with --column, or if there is no header, give its number: --no-header --column 1."
        raise source.lacks({name: [name] for name in names}, advice)

    def listed(self, number: int, line: str) -> Record:
        text = BULLET.sub("", line)
        if len(self.task.example) == 1:
            return Record(number, [line], item_of([text], self.context))
        terms = [term.strip() for term in BETWEEN.split(text)]
        if len(terms := terms if terms[1:] else text.split()) != 2:
            return Record(number, [line, ""], bad_row("A line must hold two terms, with a comma or a tab between."))
        return Record(number, terms, item_of(terms, self.context))

    def json_lines(self, source: TextFile) -> Records:
        """A line holds an object with the usual columns, or an item as the API takes it."""
        head = [value for line in source.head if isinstance(value := parsed(line), dict)]
        seen = list(dict.fromkeys(name for value in head for name in value))
        keys = {name: name for name in self.task.example}
        for columns, optional in self.wanted():
            if (found := locate(seen, {**columns, **optional})).keys() >= columns.keys():
                keys = {name: seen[at] for name, at in found.items()}
                break
        else:
            if seen or self.columns:
                wanted = " and ".join(names[0] for names in next(self.wanted())[0].values())
                raise DataError(f"{source.name} has {', '.join(seen)[:200]}, but no {wanted}. Choose with --column.")
        sentence, names = keys.pop("context", None), seen or list(keys.values())

        def record(number: int, line: str) -> Record:
            if (value := parsed(line)) is INVALID:
                return Record(
                    number, (msgspec.json.encode(line).decode(), None), bad_row("The line is not valid JSON.")
                )
            if not isinstance(value, dict):
                parts = value if isinstance(value, list) and len(value) == len(keys) > 1 else [value]
                value = dict(zip(keys.values(), parts, strict=False))
            terms = [value.get(name) for name in keys.values()]
            return Record(number, (line, value), self.json_item(terms, as_text(value.get(sentence)) or self.context))

        def cells(own: tuple[str, dict[str, Any] | None]) -> list[str]:
            line, value = own
            others = line if value is None else {name: value[name] for name in value if name not in names}
            return [*(as_text((value or {}).get(name)) for name in names), as_text(others or None)]

        return Records([*names, OTHER], starmap(record, numbered(source)), cells, itemgetter(0))

    def json_item(self, terms: list[Any], context: str | None) -> Any:
        if not any(isinstance(term, list | dict) for term in terms):
            return item_of([as_text(term) for term in terms], context)
        try:
            [item] = validated_items(self.task, [terms if terms[1:] else terms[0]])
        except InputError as error:
            return bad_row(str(error))
        return item
