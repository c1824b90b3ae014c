"""What text files and workbooks have in common: rows of cells, and a header among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

PREVIEW_ROWS = 200  # a file's layout is judged by this many
Note = Callable[[str], None]  # tells the user what had to be guessed


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet shows it
    cells: list[str]
    problem: str = ""  # why the row cannot be used

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Header(NamedTuple):
    part: str  # the delimiter or the sheet
    row: Row  # numbered 0 if it is made up, for a table that has none
    columns: dict[str, int]  # where the columns that were asked for are; a missing optional one is absent
    above: Sequence[Row] = ()
    below: Sequence[Row] = ()  # the first few

    def rank(self) -> tuple[int, int, int]:
        """The likeliest header names the most columns, then has the most cells, then the most rows of its width."""
        named = sum(bool(self.row.cells[at].strip()) for at in self.columns.values())
        rows_as_wide = sum(len(row.cells) == len(self.row.cells) for row in self.below)
        return named, self.row.filled, rows_as_wide

    def fit(self, row: Row, delimiter: str) -> Row:
        """The row made as wide as the header. Its last cell takes any that are left over."""
        number, cells, problem = row
        width = len(self.row.cells)
        if len(cells) == width:
            return row
        if "".join(cells[width:]).strip():
            cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
            if width > 1:
                problem = problem or f"It has more cells than the table's {width}. Quote a cell with a delimiter."
        return Row(number, (cells + [""] * width)[:width], problem)

    def is_data(self, row: Row) -> bool:
        """Whether the row is below the header, and is not the header again, as in files joined end to end."""
        repeated = self.row.number and len(row.cells) > 1 and row.cells == self.row.cells
        return row.number > self.row.number and not repeated


class Source(ABC):
    """An open file. Its parts are the ways to read it as rows: one for each delimiter, or for each sheet."""

    def __init__(self, name: str, note: Note) -> None:
        self.name, self.suffix = name, Path(name).suffix.lower()
        self.note: Note = lambda message: note(f"{name}: {message}")

    @abstractmethod
    def previews(self) -> dict[str, list[Row]]:
        """The first rows of each part that hold anything."""

    @abstractmethod
    def body(self, header: Header) -> Iterator[Row]:
        """The rows below the header, each as wide as it, less blank ones. They can be read once."""

    def choose(self, headers: list[Header]) -> Header:
        return max(headers, key=Header.rank)

    def share_read(self) -> float | None:
        return None
