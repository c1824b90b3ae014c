"""A text file as lines, or as the rows of a delimited table."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from lexsem.models.errors import DataError
from lexsem.models.tables.decoding import read_lines
from lexsem.models.tables.sources import PREVIEW_ROWS, Header, Note, Row, Source

DELIMITERS = "\t,;|"
LINE_BREAK = re.compile("[\r\n]")
QUOTED = re.compile(r'^ *"([^"]*)" *$')
OPEN_QUOTE = "Is a quotation mark left open?"


def literal_row(number: int, line: str, delimiter: str) -> Row:
    """A line whose quotation marks break the rules of CSV, with those marks taken as text."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter, quoting=csv.QUOTE_NONE))
    except csv.Error:
        return Row(number, [line.rstrip("\r\n")], f"A cell has more than {csv.field_size_limit():,} characters.")
    left_open = any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in cells)
    return Row(number, [QUOTED.sub(r"\1", cell) for cell in cells], OPEN_QUOTE if left_open else "")


def parse(lines: Iterable[str], delimiter: str, *, spaced: bool) -> Iterator[Row]:
    """Where `csv` fails, the row's first line is taken literally, and the lines that it ran on into are read again."""
    lines, number = iter(lines), 1
    taken, to_reread = list[str](), deque[str]()

    def feed() -> Iterator[str]:
        while line := (to_reread.popleft() if to_reread else next(lines, "")):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                if not taken[0].isspace():
                    yield Row(number, cells)
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield literal_row(number, taken[0], delimiter)
            number += 1
            to_reread.extendleft(reversed(taken[1:]))
            taken.clear()


def encloses_rows(row: Row, header: Header, *, spaced: bool) -> bool:
    """Whether a row has the delimiters of two, as when stray quotation marks pair up and enclose the rows between.

    That is valid CSV, so only the text can tell. A delimiter before a space is taken for punctuation.
    """

    def delimiters(cell: str) -> int:
        return cell.count(header.part) - (0 if spaced else cell.count(f"{header.part} "))

    if not any(delimiters(cell) for cell in row.cells if LINE_BREAK.search(cell)):
        return False
    return len(row.cells) - 1 + sum(map(delimiters, row.cells)) >= 2 * (len(header.row.cells) - 1)


def flag_truncation(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """A short last row means a file that was cut, unless earlier rows leave out their last cells too."""
    for row in rows:
        if len(row.cells) >= width:
            yield row
        elif following := next(rows, None):
            yield from chain([row, following], rows)
        else:
            problem = f"It has {len(row.cells)} of the table's {width} cells. Is the file cut short?"
            yield row._replace(problem=row.problem or problem)


class TextFile(Source):
    def __init__(self, name: str, note: Note, stream: io.BufferedReader, encoding: str) -> None:
        super().__init__(name, note)
        self.stream = stream
        self.size = os.fstat(stream.fileno()).st_size if stream.seekable() else 0
        self.delimiters = DELIMITERS  # those to try
        self.rest = read_lines(stream, encoding, name, self.note)
        self.first_lines: list[str] = []
        filled = 0
        while filled < PREVIEW_ROWS and (line := next(self.rest, "")):
            self.first_lines.append(line)
            filled += not line.isspace()
        if "".join(self.first_lines[:1]).startswith("{\\rtf"):
            raise DataError(f"{name} is rich text. Save it as plain text.")

    def lines(self) -> Iterator[tuple[int, str]]:
        """The lines that hold anything, stripped and numbered. They can be read once."""
        numbered = enumerate(chain(self.first_lines, self.rest), 1)
        return ((number, text) for number, line in numbered if (text := line.strip()))

    def previews(self) -> dict[str, list[Row]]:
        return {
            delimiter: [row for row in parse(self.first_lines, delimiter, spaced=True) if row.filled]
            for delimiter in self.delimiters
        }

    def is_spaced(self, header: Header) -> bool:
        """Whether the table's first row has a space after its delimiter. If not, such a space is part of a cell."""
        first = header.row.number or header.below[0].number
        return header.part == " " or f"{header.part} " in self.first_lines[first - 1]

    def body(self, header: Header) -> Iterator[Row]:
        spaced, headings = self.is_spaced(header), header.row.cells
        if encloses_rows(header.row, header, spaced=spaced):
            raise DataError(f"{self.name}, row {header.row.number}: a heading runs over several lines. {OPEN_QUOTE}")
        parsed = filter(header.is_data, parse(chain(self.first_lines, self.rest), header.part, spaced=spaced))
        # In a table of one column, `""` is how an empty cell is told from a blank line.
        rows = (row for row in parsed if "".join(row.cells).strip() or len(row.cells) == len(headings) == 1)
        named_width = max((at for at, heading in enumerate(headings, 1) if heading.strip()), default=0)
        checked = flag_truncation(self.flag_open_quotes(rows, header, spaced=spaced), named_width)
        return (header.fit(row, header.part) for row in checked)

    def flag_open_quotes(self, rows: Iterator[Row], header: Header, *, spaced: bool) -> Iterator[Row]:
        """A cell may have several lines, unless it is in a column that was asked for or seems to hold other rows."""
        noted = False
        for row in rows:
            if LINE_BREAK.search("".join(row.cells)):
                wanted = (row.cells[at].strip() for at in header.columns.values() if at < len(row.cells))
                if any(map(LINE_BREAK.search, wanted)) or encloses_rows(row, header, spaced=spaced):
                    row = row._replace(problem=f"A cell runs over several lines. {OPEN_QUOTE}")
                elif not noted:
                    self.note(f"row {row.number} has a quoted cell of several lines, and is read as one row.")
                    noted = True
            yield row

    def share_read(self) -> float | None:
        if not self.size:
            return None
        return 1 if self.stream.closed else self.stream.tell() / self.size
