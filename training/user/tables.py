"""A user's table of training data, whole and checked, with its numbers."""

import logging
import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lexsem.models.errors import DataError
from lexsem.models.tables.sources import Columns, Row, open_source

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction in some countries, and thousands in the others
log = logging.getLogger(__name__)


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


def tidy(cells: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]


def read_table(
    path: Path, *, columns: Columns, optional: Columns | None = None, sheet: str | None = None, encoding: str = "auto"
) -> Table:
    """Find the header that has all of `columns`, whatever its case, delimiter and place, and read what lies below."""
    with open_source(path, log.warning, sheet=sheet, encoding=encoding) as source:
        if not (header := source.header(columns, optional or {})):
            raise source.lacks(columns)
        rows = [row._replace(cells=tidy(row.cells)) for row in source.body(header)]
    table = Table(path, tidy(header.row.cells), header.columns, rows)
    for row in rows:
        if row.problem:
            raise table.fault(row, row.problem)
    if not rows:
        raise DataError(f"{path} has no rows below its header.")
    return table
