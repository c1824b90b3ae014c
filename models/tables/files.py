"""Opening a user's file, or standard input, as a source of rows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lexsem.models.errors import DataError
from lexsem.models.tables.sources import Note, Source
from lexsem.models.tables.text import TextFile
from lexsem.models.tables.workbook import Workbook

STANDARD_STREAM = Path("-")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@contextmanager
def open_source(path: Path, note: Note, *, sheet: str | None = None, encoding: str = "auto") -> Iterator[Source]:
    name, file = ("standard input", sys.stdin.fileno()) if path == STANDARD_STREAM else (str(path), path)
    try:
        stream = open(file, "rb", closefd=path != STANDARD_STREAM)  # noqa: SIM115
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from error
    with stream:
        is_workbook = path.suffix.lower() in WORKBOOKS
        yield Workbook(name, note, stream, sheet) if is_workbook else TextFile(name, note, stream, encoding)
