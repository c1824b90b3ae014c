"""Users' tables: CSV, TSV or xlsx, with a header that need not be the first row."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from lexsem.models.errors import DataError
from lexsem.models.text import key

DELIMITERS = "\t,;|"
HEADER_WITHIN = 50
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction in some countries, and thousands in the others
Columns = Mapping[str, Sequence[str]]  # the caller's name for a column, to the headings that it may have


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet shows it
    cells: list[str]


@dataclass
class Table:
    """The rows below the header that hold anything, each as wide as the header. Every cell is stripped text."""

    path: Path
    header: list[str]
    columns: dict[str, int]  # where the columns that were asked for are; a missing optional one is absent
    rows: list[Row]

    def fault(self, row: Row, message: str) -> DataError:
        return DataError(f"{self.path}, row {row.number}: {message}")

    def text(self, row: Row, column: str) -> str:
        """A cell that must be filled."""
        if cell := row.cells[self.columns[column]]:
            return cell
        raise self.fault(row, f"the {column} is empty. Fill it in, or delete the row.")

    @cached_property
    def decimal_comma(self) -> bool:
        cells = (cell for row in self.rows for cell in row.cells if "," in cell)
        return any(re.fullmatch(r"[-+]?\d*,\d+", cell) and not GROUPED.fullmatch(cell) for cell in cells)

    def number(self, row: Row, column: str | int) -> float | None:
        """A cell's number, by the column's name or position. Yes and no are 1 and 0; an empty cell or NA is None."""
        at = self.columns[column] if isinstance(column, str) else column
        cell, place = row.cells[at].lower(), f"{row.cells[at][:50]!r} under {self.header[at]!r}"
        if cell in MISSING or cell in TRUTH:
            return TRUTH.get(cell)
        if GROUPED.fullmatch(cell) and ("," in cell) != self.decimal_comma:
            raise self.fault(row, f"{place} may be a fraction or thousands. Use decimal points, and no grouping.")
        try:
            value = float(cell.replace(",", ".").replace("\u2212", "-").removesuffix("%"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(row, f"{place} is not a number.")
        return value / 100 if cell.endswith("%") else value


def delimited(path: Path, encoding: str) -> Iterator[tuple[str, list[Row]]]:
    """The file as each delimiter would split it."""
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise DataError(f"There is no encoding named {encoding!r}.") from error
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {encoding} text. Save it as CSV UTF-8 or xlsx, or name its encoding with --encoding."
        ) from error
    for delimiter in DELIMITERS:
        reader, rows, start = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), [], 1
        try:
            for cells in reader:
                rows.append(Row(start, [cell.strip() for cell in cells]))
                start = reader.line_num + 1
        except csv.Error:  # a cell without end, which read_table reports if this delimiter is the right one
            rows.append(Row(start, ["\n"]))
        yield "", rows


def worksheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    import openpyxl  # type: ignore[import-untyped]

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about formatting that it cannot read
            workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise DataError(f"{path} is not an xlsx workbook. Save it as xlsx or CSV.") from error
    for sheet in workbook.worksheets:
        texts = ([" ".join(str(cell).split()) if cell is not None else "" for cell in row] for row in sheet.values)
        yield sheet.title, [Row(number, cells) for number, cells in enumerate(texts, 1)]


def locate(cells: list[str], columns: Columns) -> dict[str, int]:
    """Each column, under its earliest heading that is there. The heading "" is R's or pandas' unnamed first column."""
    headings = [key(cell) if cell or (at == 0 and all(cells[1:])) else None for at, cell in enumerate(cells)]
    found: dict[str, int] = {}
    for name, wanted in columns.items():
        places = (headings.index(heading) for heading in map(key, wanted) if heading in headings)
        if (at := next((at for at in places if at not in found.values()), None)) is not None:
            found[name] = at
    return found


def headed(path: Path, rows: list[Row], columns: Columns, optional: Columns) -> Table | None:
    """The table under the row that is most like a header, which a title above it is not."""
    tables = [
        Table(path, row.cells, found, rows[at + 1 :])
        for at, row in enumerate(rows[:HEADER_WITHIN])
        if any(row.cells) and (found := locate(row.cells, {**columns, **optional})).keys() >= columns.keys()
    ]
    return max(tables, key=likeness, default=None)


def likeness(table: Table) -> tuple[int, int]:
    return sum(bool(table.header[at]) for at in table.columns.values()), sum(map(bool, table.header))


def read_table(
    path: Path, *, columns: Columns, optional: Columns | None = None, sheet: str | None = None, encoding: str = "utf-8"
) -> Table:
    """Find the header that has all of `columns`, whatever its case, delimiter and place, and read what lies below."""
    try:
        workbook = path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods")
        readings = list(worksheets(path) if workbook else delimited(path, encoding))
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from error
    if workbook and sheet is not None:
        names = [name for name, _ in readings]
        if not (readings := [reading for reading in readings if key(reading[0]) == key(sheet)]):
            raise DataError(f"{path} has no sheet {sheet!r}. Choose from: {', '.join(names)}.")
    found = [(name, table) for name, rows in readings if (table := headed(path, rows, columns, optional or {}))]
    if not found:
        wanted = " and ".join(f"a column named {' or '.join(filter(None, names))}" for names in columns.values())
        first = max((next((row.cells for row in rows if any(row.cells)), []) for _, rows in readings), key=len)
        raise DataError(f"{path} needs a header row with {wanted}. Its first row is {', '.join(first)[:200]!r}.")
    if workbook and len(found) > 1:
        raise DataError(f"{path} has tables in {' and '.join(name for name, _ in found)}. Choose one with --sheet.")
    table = max((table for _, table in found), key=likeness)
    width, headings = len(table.header), list(map(key, table.header))
    for at in table.columns.values():
        if headings[at] and headings.count(headings[at]) > 1:
            raise DataError(f"{path} has two columns named {table.header[at]!r}. Rename one.")
    body = [row for row in table.rows if any(row.cells) and row.cells != table.header]
    for row in body:
        if any(row.cells[width:]):
            raise table.fault(row, f"it has more cells than the header's {width}. Quote a cell that holds a delimiter.")
        if any("\n" in row.cells[at] for at in table.columns.values() if at < len(row.cells)):
            raise table.fault(row, "a cell runs over several lines. Is a quotation mark left open?")
    table.rows = [Row(row.number, (row.cells + [""] * width)[:width]) for row in body]
    if not table.rows:
        raise DataError(f"{path} has no rows below its header.")
    return table
