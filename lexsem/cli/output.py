"""Where answers go, and in what form."""

import csv
import io
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal, TextIO

import msgspec

from lexsem.cli.records import Record, Records
from lexsem.cli.terminal import printer, visible
from lexsem.columns import Columns
from lexsem.models.api.results import Result
from lexsem.models.errors import InputError
from lexsem.models.tables.files import STANDARD_STREAM, WORKBOOKS

Format = Literal["table", "jsonl", "csv", "tsv"]
Writer = Callable[[Sequence[Record], Sequence[Result]], None]
SUFFIXES: dict[str, Format] = {".csv": "csv", ".tsv": "tsv"}
FORMULA = re.compile(r"[\t\r]|\s*[=@\uff1d\uff20]|\s*[-+\uff0d\uff0b](?![\d.,]*(?:[eE][-+]?\d+)?%?\s*$)")
UTF8: dict[str, Any] = {"encoding": "utf-8", "newline": "", "errors": "backslashreplace"}
LIST_SEPARATOR = " | "


def check_target(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() in (*WORKBOOKS, ".parquet", ".gz", ".zip"):
        raise InputError(f"lexsem does not write {path.suffix} files. Write .jsonl, or .csv, which Excel opens.")
    for source in inputs:
        with suppress(OSError):  # a file that does not exist is not the same
            written = os.stat(sys.stdout.fileno() if path == STANDARD_STREAM else path)
            read = os.stat(sys.stdin.fileno() if source == STANDARD_STREAM else source)
            if written.st_size and os.path.samestat(written, read):
                raise InputError("The output is also an input, and would replace it. Choose another file.")


@contextmanager
def destination(path: Path) -> Iterator[TextIO]:
    """A file is written beside its name and renamed once it is whole. A pipe or a device is written as it comes."""
    if path == STANDARD_STREAM:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(**{"errors": UTF8["errors"]} if sys.stdout.isatty() else UTF8)
        yield sys.stdout
        return
    if (path.exists() and not path.is_file()) or path.parent in (Path("/dev"), Path("/dev/fd")):
        with path.open("a", **UTF8) as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".lexsem-{token_hex(4)}.part")
    if not (os.access(target.parent, os.W_OK) and (os.access(target, os.W_OK) or not target.exists())):
        raise InputError(f"{path} cannot be written: it is read-only, or its folder is read-only or missing.")
    try:
        with partial.open("x", **UTF8) as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def send(stream: TextIO, text: str) -> None:
    stream.write("".join(visible(line) + "\n" for line in text.split("\n")[:-1]) if stream.isatty() else text)
    stream.flush()


def json_lines(stream: TextIO, records: Records | None) -> Writer:
    """The user's fields go under `input`, where they cannot clash with ours."""

    def write(rows: Sequence[Record], answers: Sequence[Result]) -> None:
        lines = [msgspec.json.encode(answer).decode() for answer in answers]
        if records:
            lines = [f'{{"input":{records.json(row.fields)},{line[1:]}' for row, line in zip(rows, lines, strict=True)]
        send(stream, "\n".join([*lines, ""]))

    return write


def escape_formula(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula. A signed number stays a number."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def cells_of(values: list[Any]) -> list[Any]:
    match next(filter(None, values), None):
        case str():
            return [value and escape_formula(value) for value in values]
        case [float(), *_]:
            return [
                msgspec.json.encode(value)[1:-1].decode().replace(",", LIST_SEPARATOR) if value else ""
                for value in values
            ]
        case [*_]:
            return [
                escape_formula(LIST_SEPARATOR.join([entry or "" for entry in value])) if value else ""
                for value in values
            ]
    return [None if value == [] else value for value in values]


def delimited(
    stream: TextIO, records: Records, delimiter: str, columns_for: Callable[[Sequence[Result]], Columns]
) -> Writer:
    """The user's columns come first, under their own names. One of ours that clashes gets a prefix."""
    ours = list(columns_for([]))
    header, taken = [escape_formula(name) for name in records.names], {name.lower() for name in records.names}
    for name in ours:
        while name.lower() in taken:
            name = f"lexsem_{name}"
        header.append(escape_formula(name))
    buffer = io.StringIO()
    table = csv.writer(buffer, delimiter=delimiter, lineterminator="\n" if stream.isatty() else "\r\n")
    if stream.seekable() and not stream.isatty() and not stream.tell():
        buffer.write("\ufeff")  # without which Excel reads a file as Windows-1252
    table.writerow(header)

    def write(rows: Sequence[Record], answers: Sequence[Result]) -> None:
        columns = columns_for(answers)
        added = zip(*(cells_of(columns[name]) for name in ours), strict=True)
        table.writerows(
            [*map(escape_formula, records.cells(row.fields)), *cells] for row, cells in zip(rows, added, strict=True)
        )
        send(stream, buffer.getvalue())
        buffer.seek(0)
        buffer.truncate()

    return write


def for_terminal(stream: TextIO, records: Records | None) -> Writer:
    show = printer(stream)

    def write(rows: Sequence[Record], answers: Sequence[Result]) -> None:
        for row, answer in zip(rows, answers, strict=True):
            show(f"row {row.number}: {', '.join(filter(None, records.cells(row.fields)))}" if records else "", answer)

    return write


def writer(
    form: Format, stream: TextIO, records: Records, columns_for: Callable[[Sequence[Result]], Columns], *, echo: bool
) -> Writer:
    """With `echo`, every form repeats the user's fields. A delimited one always does."""
    if form in ("csv", "tsv"):
        return delimited(stream, records, "," if form == "csv" else "\t", columns_for)
    return (for_terminal if form == "table" else json_lines)(stream, records if echo else None)
