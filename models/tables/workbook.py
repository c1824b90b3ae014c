"""The sheets of an xlsx workbook as rows."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from lexsem.models.errors import DataError
from lexsem.models.tables.sources import PREVIEW_ROWS, Header, Note, Row, Source
from lexsem.models.terms.text import key

SAVE_AGAIN = "Open it in a spreadsheet, and save it as an Excel workbook (.xlsx) or as CSV."


class Workbook(Source):
    def __init__(self, name: str, note: Note, stream: io.BufferedReader, sheet: str | None) -> None:
        import openpyxl  # type: ignore[import-untyped]

        super().__init__(name, note)
        with self.reading():
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        if not sheets:
            raise DataError(f"{name} is in Strict Open XML, which cannot be read, or has no worksheet. {SAVE_AGAIN}")
        self.sheets = {each.title: each for each in sheets if not sheet or key(each.title) == key(sheet)}
        if not self.sheets:
            raise DataError(f"{name} has no sheet {sheet!r}. Choose from: {', '.join(each.title for each in sheets)}.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, KeyError) as error:
            raise DataError(f"{self.name} is not an xlsx workbook, or has a password. {SAVE_AGAIN}") from error
        except Exception as error:  # openpyxl has no error class for XML that it does not expect
            cause = str(error.__cause__ or error)
            what = "cell styles" if "openpyxl.styles" in cause or "stylesheet" in str(error) else "contents"
            raise DataError(f"{self.name} has {what} that cannot be read ({cause[:100]}). {SAVE_AGAIN}") from error

    def rows(self, title: str) -> Iterator[Row]:
        self.sheets[title].reset_dimensions()  # some programs record too few rows
        with self.reading():
            for number, values in enumerate(self.sheets[title].values, 1):
                row = Row(number, ["" if value is None else str(value) for value in values])
                if row.filled:
                    yield row

    def previews(self) -> dict[str, list[Row]]:
        return {title: list(islice(self.rows(title), PREVIEW_ROWS)) for title in self.sheets}

    def body(self, header: Header) -> Iterator[Row]:
        return (header.fit(row, "\t") for row in self.rows(header.part) if header.is_data(row))

    def choose(self, headers: list[Header]) -> Header:
        if len(titles := dict.fromkeys(header.part for header in headers)) > 1:
            raise DataError(f"{self.name} has tables in {' and '.join(titles)}. Choose one with --sheet.")
        return super().choose(headers)
