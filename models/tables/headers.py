"""Finding a table's header by the headings that it must have. It need not be the first row."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median_low

from lexsem.models.errors import DataError
from lexsem.models.tables.sources import Header, Row, Source
from lexsem.models.terms.text import key

HEADER_WITHIN_ROWS = 50
Columns = Mapping[str, Sequence[str]]  # the caller's name for a column, to the headings that it may have


def locate(cells: Sequence[str], columns: Columns) -> dict[str, int]:
    """Each column, under its earliest heading that is there. The heading "" is R's or pandas' unnamed first column."""
    headings = [key(cell) if cell or (at == 0 and all(cells[1:])) else None for at, cell in enumerate(cells)]
    found: dict[str, int] = {}
    for name, wanted in columns.items():
        places = [headings.index(heading) for heading in map(key, wanted) if heading in headings]
        if free := [at for at in places if at not in found.values()]:
            found[name] = free[0]
    return found


def find_header(
    source: Source, required: Columns, optional: Columns, accept: Callable[[Header], bool] | None = None
) -> Header | None:
    """Of the rows that have every required heading, the one most like a header, which a title above it is not."""
    headers = []
    for part, rows in source.previews().items():
        for at, row in enumerate(rows[:HEADER_WITHIN_ROWS]):
            header = Header(part, row, locate(row.cells, {**required, **optional}), rows[:at], rows[at + 1 :])
            if header.columns.keys() >= required.keys() and (accept is None or accept(header)):
                headers.append(header)
    if not headers:
        return None
    header = source.choose(headers)
    headings = list(map(key, header.row.cells))
    for at in header.columns.values():
        if headings[at] and headings.count(headings[at]) > 1:
            raise DataError(f"{source.name} has two columns named {header.row.cells[at].strip()!r}. Rename one.")
    return header


def note_skipped_rows(source: Source, header: Header) -> None:
    if header.above:
        source.note(f"the header is in row {header.row.number}, and the rows above it are left out.")


def usual_width(rows: list[Row]) -> int:
    return median_low(row.filled for row in rows) if rows else 0


def missing_header(source: Source, columns: Columns, advice: str = "") -> DataError:
    choices = (" or ".join(dict.fromkeys(filter(None, headings))) for headings in columns.values())
    wanted = " and ".join(f"a column named {choice}" for choice in choices)
    seen = "It is empty."
    if rows := max(source.previews().values(), key=usual_width):
        row = next(row for row in rows if row.filled >= usual_width(rows))
        seen = f"Row {row.number} is {', '.join(row.cells)[:200]!r}."
    return DataError(f"{source.name} needs a header row with {wanted}. {seen} {advice}".strip())
