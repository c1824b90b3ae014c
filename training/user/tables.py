"""A user's table of training data, with numbers as people and spreadsheets write them."""

import math
import re
from functools import cached_property

from lexsem.models.tables import table
from lexsem.models.tables.sources import Row

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "x": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a fraction in some countries, and thousands in the others


class Table(table.Table):
    """A table whose cells may also be read as numbers."""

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


read_table = Table.read
