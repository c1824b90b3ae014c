"""A user's file as a task's items. It is JSON Lines, a table with a header, a table without one, or a plain list."""

import re
from collections import Counter
from itertools import starmap
from statistics import median_low

from lexsem.cli.json_lines import is_json_lines, read_json_lines
from lexsem.cli.layouts import TERM_HEADINGS, Layout
from lexsem.cli.records import Record, Records, bad_row, item_of
from lexsem.models.errors import InputError
from lexsem.models.tables.files import WORKBOOKS
from lexsem.models.tables.headers import find_header, locate, missing_header, note_skipped_rows
from lexsem.models.tables.sources import Header, Row, Source
from lexsem.models.tables.text import DELIMITERS, TextFile
from lexsem.models.terms.text import key

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOKS)
MAX_TITLE_ROWS = 3
COMMENT = re.compile(r"#|sep=|.*:")  # no term looks like this
BULLET = re.compile(r"^(?:[-*+\u2013\u2014\u2022\u25e6\u25aa\u00b7]|\d{1,4}[.)])\s+")
PAIR_SEPARATOR = re.compile(rf"[{DELIMITERS}\u2192]|[-=]>| [-\u2013\u2014] ")
LETTER = re.compile(r"[^\W\d_]")


def numbered_header(part: str, rows: list[Row]) -> Header:
    """A header for rows that have none. Its width is their usual one, and its columns are those that most rows fill."""
    counts = Counter(at for row in rows for at, cell in enumerate(row.cells) if cell.strip())
    filled = {str(at): at for at in sorted(counts) if counts[at] > len(rows) / 2}
    width = median_low(len(row.cells) for row in rows)
    return Header(part, Row(0, [f"column {at + 1}" for at in range(width)]), filled, below=rows)


def is_space_delimited(lines: list[str]) -> bool:
    """As many sets of pairs are published: no delimiter but spaces, and as many fields in every line."""
    widths = {len(line.split()) for line in lines} - {0}
    return len(widths) == 1 and not any(map(PAIR_SEPARATOR.search, lines))


class Reader:
    advice = "Name yours with --column, or if there is no header, give its number: --no-header --column 1."

    def __init__(self, source: Source, layout: Layout, *, no_header: bool = False) -> None:
        self.source, self.layout, self.no_header = source, layout, no_header
        self.named_as_table = source.suffix in TABLE_SUFFIXES

    def records(self) -> Records:
        source, layout = self.source, self.layout
        if isinstance(source, TextFile):
            if is_json_lines(source, layout.task):
                return read_json_lines(source, layout)
            if len(layout.names) == 2 and is_space_delimited(source.first_lines):
                source.delimiters = " "
        if not self.no_header:
            if header := self.header():
                return self.table(header)
            if layout.columns or layout.context_column:
                raise missing_header(source, layout.required, "With --no-header, a column is named by its number.")
        return self.without_header()

    def header(self) -> Header | None:
        source, layout = self.source, self.layout
        accept = None if layout.columns else self.is_header
        found = (find_header(source, required, optional, accept) for required, optional in layout.choices())
        if not (header := next(filter(None, found), None)):
            return None
        if self.may_be_list(header) and not layout.columns:
            heading = header.row.cells[0].strip()
            # A list may well begin with `word` or `text`. To answer a heading loses nothing, and to skip a term does.
            if layout.task.terms == 1 and key(heading) in TERM_HEADINGS and not layout.context_column:
                source.note(f"{heading!r} is taken for a term. If it is a heading, use --column {heading}.")
                return None
            source.note(f"{heading!r} is taken for a heading.")
        note_skipped_rows(source, header)
        return header

    def may_be_list(self, header: Header) -> bool:
        return header.row.filled == 1 and not self.named_as_table

    def is_header(self, header: Header) -> bool:
        """Whether a row with a known heading is a header, and not a row of data that happens to hold `word`."""
        row, below = header.row, header.below
        as_wide = (above for above in header.above if above.filled >= row.filled)
        data_above = [above.number for above in as_wide if not COMMENT.match(above.cells[0])]
        if self.may_be_list(header):
            return bool(below) and not data_above
        if len(header.columns) > 1 or not header.above:
            return True
        table_below = sum(len(each.cells) > 1 or row.filled == 1 for each in below) > len(below) / 2
        return table_below and len(data_above) <= MAX_TITLE_ROWS and row.number - 1 not in data_above

    def table(self, header: Header) -> Records:
        places = [at for name, at in header.columns.items() if name != "context"]
        context_at = header.columns.get("context")
        may_have_bullets = not header.row.number and not self.named_as_table

        def record(number: int, cells: list[str], problem: str) -> Record:
            if problem:
                return Record(number, cells, bad_row(problem))
            terms = [cells[at].strip() for at in places]
            if may_have_bullets:
                terms[0] = BULLET.sub("", terms[0])
            context = "" if context_at is None else cells[context_at].strip()
            return Record(number, cells, item_of(terms, context or self.layout.context))

        names = [cell.strip() for cell in header.row.cells]
        return Records.of_cells(names, starmap(record, self.source.body(header)))

    def without_header(self) -> Records:
        """A table, if most lines divide into cells and it is clear which hold the terms. Otherwise a plain list."""
        source, layout, names = self.source, self.layout, self.layout.names
        headers = [numbered_header(part, rows) for part, rows in source.previews().items() if rows]
        if not headers:
            return self.plain_list(source) if isinstance(source, TextFile) else Records.of_cells(names, [])
        header = source.choose(headers)
        if layout.columns or layout.context_column:
            return self.table_by_numbers(header)
        places = list(header.columns.values())
        if len(places) > len(names):  # pass over a count or a score beside the terms
            wordy = {at for row in header.below for at, cell in enumerate(row.cells) if LETTER.search(cell)}
            places = [at for at in places if at in wordy]
        half_named = len(names) > 1 and not self.no_header and locate(header.below[0].cells, layout.term_columns()[0])
        if len(places) == len(names) and not half_named and (len(header.row.cells) > 1 or self.named_as_table):
            return self.table_by_places(header, places)
        if isinstance(source, TextFile) and (self.no_header or len(places) <= 1):
            return self.plain_list(source)
        likeliest = {name: headings[:1] for name, headings in layout.required.items()}
        raise missing_header(source, likeliest, self.advice)

    def table_by_numbers(self, header: Header) -> Records:
        width = len(header.row.cells)
        numbers = {name: headings[0] for name, headings in self.layout.required.items()}
        if not all(number.isdecimal() and 0 < int(number) <= width for number in numbers.values()):
            raise InputError(f"With --no-header, name each column by its number, from 1 to {width}.")
        return self.table(header._replace(columns={name: int(number) - 1 for name, number in numbers.items()}))

    def table_by_places(self, header: Header, places: list[int]) -> Records:
        if not self.no_header and (self.named_as_table or len(places) < len(header.columns)):
            guess = f"row {header.below[0].number} is taken for data, with a term in column {places[0] + 1}"
            self.source.note(f"{guess}. If not, use --column.")
        names = dict(zip(places, self.layout.names, strict=True))
        row = Row(0, [names.get(at, "") for at in range(len(header.row.cells))])
        return self.table(header._replace(row=row, columns={name: at for at, name in names.items()}))

    def plain_list(self, source: TextFile) -> Records:
        names, context = self.layout.names, self.layout.context

        def record(number: int, line: str) -> Record:
            text = BULLET.sub("", line)
            if len(names) == 1:
                return Record(number, [line], item_of([text], context))
            terms = [term.strip() for term in PAIR_SEPARATOR.split(text)]
            if len(terms) == 1:
                terms = text.split()
            if len(terms) != 2:
                return Record(number, [line, ""], bad_row("A line must hold two terms, with a comma or a tab between."))
            return Record(number, terms, item_of(terms, context))

        return Records.of_cells(names, starmap(record, source.lines()))


class WholeLineReader(Reader):
    """Titles and names of categories are full of commas, so a line is divided only in what is plainly a table."""

    advice = "Name yours with --column, if it holds the texts. Or save it as a .txt file, with one a line."

    def is_header(self, header: Header) -> bool:
        """`Text, Books & Media` is a category, unless the file is named as a table and every row is as wide."""
        may_be_name = isinstance(self.source, TextFile) and self.source.is_spaced(header)
        regular = all(len(row.cells) == len(header.row.cells) for row in header.below)
        return (not may_be_name or (self.named_as_table and regular)) and super().is_header(header)

    def without_header(self) -> Records:
        if isinstance(source := self.source, TextFile):
            text = "".join(source.first_lines) if self.named_as_table else ""
            unspaced = (each for each in DELIMITERS if each == "\t" or text.count(each) > text.count(f"{each} "))
            source.delimiters = "".join(unspaced)
        return super().without_header()
