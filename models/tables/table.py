"""A whole table in memory, read by its columns' headings. For files that are of no use if any row is bad."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from lexsem.models.errors import DataError
from lexsem.models.tables.files import open_source
from lexsem.models.tables.headers import Columns, find_header, missing_header, note_skipped_rows
from lexsem.models.tables.sources import Row

log = logging.getLogger(__name__)


def tidy(cells: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in cells]


@dataclass
class Table:
    """The rows below the header that hold anything, each as wide as the header. Every cell is stripped text."""

    path: Path
    header: list[str]
    columns: dict[str, int]  # where the columns that were asked for are; a missing optional one is absent
    rows: list[Row]

    @classmethod
    def read(
        cls,
        path: Path,
        *,
        columns: Columns,
        optional: Columns | None = None,
        sheet: str | None = None,
        encoding: str = "auto",
    ) -> Self:
        """Find the header that has all of `columns`, whatever its case, delimiter and place, and read what is below.

        A column is given with the headings that it may have: `columns={"term": ["term", "word"]}`.
        """
        with open_source(path, log.warning, sheet=sheet, encoding=encoding) as source:
            if not (header := find_header(source, columns, optional or {})):
                raise missing_header(source, columns)
            note_skipped_rows(source, header)
            rows = [row._replace(cells=tidy(row.cells)) for row in source.body(header)]
        table = cls(path, tidy(header.row.cells), header.columns, rows)
        for row in rows:
            if row.problem:
                raise table.fault(row, row.problem)
        if not rows:
            raise DataError(f"{path} has no rows below its header.")
        return table

    def fault(self, row: Row, message: str) -> DataError:
        return DataError(f"{self.path}, row {row.number}: {message}")

    def cell(self, row: Row, column: str) -> str:
        """A cell that may be empty, as it is in every row where the table lacks that optional column."""
        return row.cells[self.columns[column]] if column in self.columns else ""

    def text(self, row: Row, column: str) -> str:
        """A cell that must be filled."""
        if cell := self.cell(row, column):
            return cell
        raise self.fault(row, f"the {column} is empty. Fill it in, or delete the row.")


read_table = Table.read
