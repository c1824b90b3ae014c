"""Users' tables, read a row at a time: delimited text or xlsx, with a header that need not be the first row."""

import codecs
import csv
import io
import os
import re
import sys
import warnings
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from lexsem.models.errors import DataError
from lexsem.models.terms.text import key

STANDARD = Path("-")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
# Among all the encodings that it knows, chardet takes a short Western list for Baltic or Czech.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
BLOCK_BYTES = 2**16
LONGEST_CELL = 2**24
DELIMITERS = "\t,;|"
HEAD, HEADER_WITHIN = 200, 50  # rows
BREAK = re.compile("[\r\n]")
OPEN_QUOTE = "Is a quotation mark left open?"
Columns = Mapping[str, Sequence[str]]  # the caller's name for a column, to the headings that it may have
Note = Callable[[str], None]  # tells the user what had to be guessed


class Row(NamedTuple):
    number: int  # from 1, as an editor or a spreadsheet shows it
    cells: list[str]
    problem: str = ""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Header(NamedTuple):
    part: str  # the delimiter or the sheet
    row: Row
    columns: dict[str, int]  # where the columns that were asked for are; a missing optional one is absent
    above: Sequence[Row] = ()
    below: Sequence[Row] = ()  # the first few

    def likeness(self) -> tuple[int, int, int]:
        named = sum(bool(self.row.cells[at].strip()) for at in self.columns.values())
        return named, self.row.filled, sum(len(row.cells) == len(self.row.cells) for row in self.below)


def locate(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    """Each column, under its earliest heading that is there. The heading "" is R's or pandas' unnamed first column."""
    headings = [key(cell) if cell or (at == 0 and all(cells[1:])) else None for at, cell in enumerate(cells)]
    found: dict[str, int] = {}
    for name, wanted in columns.items():
        places = (headings.index(heading) for heading in map(key, wanted) if heading in headings)
        if (at := next((at for at in places if at not in found.values()), None)) is not None:
            found[name] = at
    return found


def written(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if "".join(row.cells).strip())


def usual_width(rows: list[Row]) -> int:
    return median_low(row.filled for row in rows) if rows else 0


class Source(ABC):
    """An open file. Its parts are the ways to read it as rows: one for each delimiter, or for each sheet."""

    def __init__(self, name: str, note: Note) -> None:
        self.name, self.suffix = name, Path(name).suffix.lower()
        self.note: Note = lambda message: note(f"{name}: {message}")

    @property
    @abstractmethod
    def heads(self) -> dict[str, list[Row]]:
        """The first rows of each part, but for blank ones."""

    @abstractmethod
    def rows(self, header: Header) -> Iterator[Row]: ...

    def share_read(self) -> float | None:
        return None

    def choose(self, headers: list[Header]) -> Header:
        return max(headers, key=Header.likeness)

    def header(self, columns: Columns, optional: Columns, plausible: Callable[[Header], bool] = bool) -> Header | None:
        """Of the rows that have all of `columns`, the one most like a header, which a title above it is not."""
        headers = [
            header
            for part, rows in self.heads.items()
            for at, row in enumerate(rows[:HEADER_WITHIN])
            if (found := locate(row.cells, {**columns, **optional})).keys() >= columns.keys()
            and plausible(header := Header(part, row, found, rows[:at], rows[at + 1 :]))
        ]
        if not headers:
            return None
        header = self.choose(headers)
        headings = list(map(key, header.row.cells))
        for at in header.columns.values():
            if headings[at] and headings.count(headings[at]) > 1:
                raise DataError(f"{self.name} has two columns named {header.row.cells[at].strip()!r}. Rename one.")
        return header

    def lacks(self, columns: Columns, advice: str = "") -> DataError:
        wanted = " and ".join(f"a column named {' or '.join(filter(None, names))}" for names in columns.values())
        seen = "It is empty."
        if rows := max(self.heads.values(), key=usual_width):
            row = next(row for row in rows if row.filled >= usual_width(rows))
            seen = f"Row {row.number} is {', '.join(row.cells)[:200]!r}."
        return DataError(f"{self.name} needs a header row with {wanted}. {seen} {advice}".strip())

    def body(self, header: Header) -> Iterator[Row]:
        """The rows below the header, each made as wide as it. The last cell takes any that are left over."""
        start, headings, width = header.row.number, header.row.cells, len(header.row.cells)
        for row in written(self.rows(header)):
            number, cells, problem = row
            if number <= start or (start and width > 1 and cells == headings):
                continue
            if len(cells) == width:
                yield row
                continue
            if "".join(cells[width:]).strip():
                cells = [*cells[: width - 1], self.joiner(header).join(cells[width - 1 :])]
                if width > 1:
                    problem = problem or f"It has more cells than the table's {width}. Quote a cell with a delimiter."
            yield Row(number, (cells + [""] * width)[:width], problem)

    def joiner(self, header: Header) -> str:
        return "\t"


def split(lines: Iterable[str], delimiter: str, *, spaced: bool, unbroken: Collection[int] = ()) -> Iterator[Row]:
    """Where quotation marks break the rules of CSV, one line is taken literally, and cannot swallow the next."""
    lines, number = iter(lines), 1
    taken, returned = list[str](), deque[str]()

    def feed() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                broken = len(taken) > 1 and any(BREAK.search(cells[at].strip()) for at in unbroken if at < len(cells))
                yield Row(number, cells, f"A cell runs over several lines. {OPEN_QUOTE}" if broken else "")
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            returned.extendleft(reversed(taken[1:]))
            line = taken[0].rstrip("\r\n")
            taken.clear()
            if line.count('"') % 2:
                yield Row(number, line.split(delimiter), OPEN_QUOTE)
            else:
                cells = re.findall(
                    rf'( *"[^"]*"[^{delimiter}]*|[^{delimiter}]*){re.escape(delimiter)}', line + delimiter
                )
                yield Row(number, [re.sub(r'^ *"([^"]*)" *$', r"\1", cell) for cell in cells])
            number += 1


def blocks_of(stream: io.BufferedReader) -> Iterator[bytes]:
    """What has arrived, up to the end of a line: half a character would mislead a guess at the encoding."""
    while block := stream.read1(BLOCK_BYTES):
        yield block if block.endswith(b"\n") else block + stream.readline(BLOCK_BYTES)


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    last = ""
    for text in texts:
        *lines, last = io.StringIO(last + text, newline="").readlines() or [""]
        yield from lines
    if last:
        yield last


class TextFile(Source):
    def __init__(self, name: str, note: Note, stream: io.BufferedReader, encoding: str) -> None:
        super().__init__(name, note)
        self.stream, self.size = stream, os.fstat(stream.fileno()).st_size if stream.seekable() else 0
        self.delimiters = DELIMITERS
        self.rest = whole_lines(self.decoded(encoding))
        self.head = [line.removeprefix("\ufeff") for line in islice(self.rest, HEAD)]
        if "".join(self.head[:1]).startswith("{\\rtf"):
            raise DataError(f"{name} is rich text. Save it as plain text.")
        csv.field_size_limit(LONGEST_CELL)

    def decoded(self, encoding: str) -> Iterator[str]:
        """ASCII needs no verdict, so the guess waits for the first block that holds more, however late that comes."""
        blocks = blocks_of(self.stream)
        if encoding == "auto":
            lines = 0
            for block in blocks:
                if not block.isascii() or b"\0" in block:  # as in UTF-16
                    break
                lines += block.count(b"\n")
                yield block.decode()
            else:
                return
            encoding, blocks = self.guess(block, lines), chain([block], blocks)
        try:
            "".encode(encoding)  # which refuses codecs that are not for text
            yield from codecs.iterdecode(blocks, encoding)
        except LookupError as error:
            raise DataError(f"There is no encoding named {encoding!r}.") from error
        except UnicodeError as error:
            raise DataError(
                f"{self.name} is not {encoding} text throughout. Unpack it if it is compressed, save it as UTF-8 text, "
                "or name its encoding, as in --encoding cp1252."
            ) from error

    def guess(self, block: bytes, lines_before: int) -> str:
        """Unicode's encodings prove themselves. Any bytes pass for Windows-1252, so the user is shown a sample."""
        import chardet

        encoding = chardet.detect(block, max_bytes=len(block), include_encodings=ENCODINGS)["encoding"] or "utf-8"
        if codecs.lookup(encoding).name == "cp1252" and (first := re.search(rb"[\x80-\xff]", block)):
            line = lines_before + block.count(b"\n", 0, first.start()) + 1
            start = max(first.start() - 20, block.rfind(b"\n", 0, first.start()) + 1)
            shown = block[start : first.end() + 20].splitlines()[0].decode(encoding, "replace")
            self.note(f"it is read as {encoding}, so line {line} has {shown!r}. If not, use --encoding.")
        return encoding

    def lines(self) -> Iterator[str]:
        return chain(self.head, self.rest)

    @cached_property
    def heads(self) -> dict[str, list[Row]]:
        return {delimiter: list(written(split(self.head, delimiter, spaced=True))) for delimiter in self.delimiters}

    def rows(self, header: Header) -> Iterator[Row]:
        """A space after a delimiter is part of the cell, unless the table's first row has one too."""
        first = (header.row if header.row.number else header.below[0]).number
        spaced = header.part == " " or f"{header.part} " in self.head[first - 1]
        return split(self.lines(), header.part, spaced=spaced, unbroken=header.columns.values())

    def joiner(self, header: Header) -> str:
        return header.part

    def share_read(self) -> float | None:
        return self.stream.tell() / self.size if self.size else None


class Workbook(Source):
    def __init__(self, name: str, note: Note, stream: io.BufferedReader, sheet: str | None) -> None:
        import openpyxl  # type: ignore[import-untyped]

        super().__init__(name, note)
        with self.reading():
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        self.sheets: dict[str, Any] = {
            each.title: each for each in sheets if not sheet or key(each.title) == key(sheet)
        }
        if not self.sheets:
            raise DataError(f"{name} has no sheet {sheet!r}. Choose from: {', '.join(each.title for each in sheets)}.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # about formats that it cannot read
                yield
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, SyntaxError, OSError) as error:
            raise DataError(f"{self.name} is not an xlsx workbook. Save it as xlsx or CSV.") from error

    def sheet(self, title: str) -> Iterator[Row]:
        self.sheets[title].reset_dimensions()  # some programs record too few rows
        numbered = enumerate(self.sheets[title].values, 1)
        while True:
            with self.reading():
                rows = list(islice(numbered, HEAD))
            if not rows:
                return
            yield from (Row(number, ["" if cell is None else str(cell) for cell in row]) for number, row in rows)

    @cached_property
    def heads(self) -> dict[str, list[Row]]:
        return {title: list(written(islice(self.sheet(title), HEAD))) for title in self.sheets}

    def rows(self, header: Header) -> Iterator[Row]:
        return self.sheet(header.part)

    def choose(self, headers: list[Header]) -> Header:
        if len(titles := dict.fromkeys(header.part for header in headers)) > 1:
            raise DataError(f"{self.name} has tables in {' and '.join(titles)}. Choose one with --sheet.")
        return super().choose(headers)


@contextmanager
def open_source(path: Path, note: Note, *, sheet: str | None = None, encoding: str = "auto") -> Iterator[Source]:
    """The path `-` is standard input."""
    name, file = ("standard input", sys.stdin.fileno()) if path == STANDARD else (str(path), path)
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(open(file, "rb", closefd=path != STANDARD))
        except OSError as error:
            raise DataError(f"{name} cannot be read: {error.strerror}.") from error
        is_workbook = path.suffix.lower() in WORKBOOKS
        yield Workbook(name, note, stream, sheet) if is_workbook else TextFile(name, note, stream, encoding)
