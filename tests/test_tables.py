import csv
import io
import random
import re
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from lexsem.models.errors import DataError
from lexsem.models.tables.table import Table
from lexsem.models.tables.text import TextFile
from lexsem.training.user.tables import read_table

COLUMNS = {"concept": ["concept", "word"], "attribute": ["attribute", "feature"]}
CLEAN = [("café", "sells coffee", 0.5), ("null", "is empty", 2)]


def read(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return contents(path, **options)


def contents(path, **options):
    table = read_table(path, columns=COLUMNS, optional={"value": ["value"]}, **options)
    return [(table.text(r, "concept"), table.text(r, "attribute"), table.number(r, "value")) for r in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        "concept,attribute,value\ncafé,sells coffee,0.5\nnull,is empty,2",
        "\ufeffConcept;FEATURE;Value\r\ncafé;sells coffee;0,5\r\n;;\r\n\r\nnull;is empty;2\r\n",
        "Word, feature and value\n\nvalue\tword\tattribute\t\r50%\t café \tsells coffee\r2\tnull\tis empty\t\t\r",
        'word, feature, value, note\n"café", "sells coffee", .5, "a, b"\nword, feature, value, note\nnull,is empty,2,',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(
    "word", ["café", "naïve", "jalapeño", "men\u2019s shoe", "£5 note", "€ coin", "½ cup", "œuvre"]
)
def test_even_a_short_file_needs_no_encoding_named(tmp_path, caplog, encoding, word):
    assert read(tmp_path, f"word,feature,value\n{word},x,1\n".encode(encoding)) == [(word, "x", 1)]
    assert (word in caplog.text) == (encoding == "cp1252")


def test_a_wrong_guess_is_shown_and_can_be_overruled(tmp_path, caplog):
    content = "word,feature,value\ncafé,x,1\n".encode("mac-roman")
    read(tmp_path, content)
    assert "line 2 has 'cafŽ,x,1'. If not, use --encoding" in caplog.text
    assert read(tmp_path, content, encoding="mac-roman") == [("café", "x", 1)]
    with pytest.raises(DataError, match="not utf-8 text"):
        read(tmp_path, content, encoding="utf-8")


def test_the_first_accent_may_come_late(tmp_path, caplog):
    content = "word,feature,value,note\n" + f"dog,x,1,{'a' * 100_000}\n" * 25 + "café,x,1,\n"
    assert read(tmp_path, content.encode("cp1252"))[-1] == ("café", "x", 1)
    assert "line 27 has 'café" in caplog.text


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, content, rng):
        self.content, self.rng = io.BytesIO(content), rng

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.content.readinto(buffer[: self.rng.randint(1, 9)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("seed", range(8))
def test_a_pipe_reads_the_same_however_its_bytes_arrive(encoding, seed):
    rng = random.Random(seed)
    end = rng.choice(["\n", "\r\n", "\r"])
    lines = [word + end for word in ["ox"] * rng.choice([0, 1, 300]) + rng.sample(["café", "men\u2019s", "dog"], 3)]
    stream = io.BufferedReader(Trickle("".join(lines).encode(encoding), rng))
    assert list(TextFile("pipe", print, stream, "auto").lines()) == list(enumerate(map(str.strip, lines), 1))


def test_a_later_change_of_encoding_is_refused(tmp_path):
    content = ("word,feature,value\ncafé,x,1\n" + "dog,x,1\n" * 10_000).encode() + "café,x,1\n".encode("cp1252")
    with pytest.raises(DataError, match="--encoding cp1252"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",barks,1", "row 4: the concept is empty"),
        ("dog,barks,often", "row 4: 'often' under 'value' is not a number"),
        ("dog,barks,inf", "row 4: 'inf' under 'value' is not a number"),
        ('dog,barks,"1,250"', "row 4: .* a fraction or thousands"),
        ("dog,barks,0,5", "row 4: It has more cells"),
        ("dog,bar", "row 4: It has 2 of the table's 3 cells"),
        ('dog,"barks,1\ncat,purrs,1', "row 4: .* quotation mark"),
        ('dog,"barks,1\ncat,purrs",1', "row 4: .* several lines"),
    ],
)
def test_an_unusable_row_is_reported_by_number(tmp_path, row, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, f"concept,attribute,value\n\ncow,moos,1\n{row}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header row"),
        ("dog,barks\n", "named concept or word .* Row 1 is 'dog, barks'"),
        ("concept,attribute\n", "no rows"),
        ("concept,attribute,Attribute\na,b,c", "two columns named 'attribute'"),
    ],
)
def test_an_unusable_file_names_the_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    workbook, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    workbook.active.append(["About this study"])
    sheet = workbook.create_sheet("Norms")
    for row in [["Norms"], [], ["Concept", "Attribute", "Value"], *CLEAN]:
        sheet.append(row)
    workbook.save(path)
    assert contents(path) == CLEAN
    workbook.copy_worksheet(sheet)
    workbook.save(path)
    with pytest.raises(DataError, match="--sheet"):
        contents(path)
    assert contents(path, sheet="norms") == CLEAN


def test_an_optional_column_may_be_empty_or_absent(tmp_path):
    (path := tmp_path / "glossary.csv").write_text("Term,Kind\n\noak,tree\nelm,\n")
    table = Table.read(path, columns={"term": ["term"]}, optional={"kind": ["kind"], "sense": ["sense"]})
    found = [(row.number, table.cell(row, "kind"), table.cell(row, "sense")) for row in table.rows]
    assert found == [(3, "tree", ""), (4, "", "")]


def test_a_pipe_whose_first_accent_comes_very_late_is_utf8_or_refused():
    def last_line(encoding):
        pipe = Trickle((("x" * 1023 + "\n") * 1100 + "café\n").encode(encoding), None)
        pipe.readinto = pipe.content.readinto
        return list(TextFile("pipe", print, io.BufferedReader(pipe), "auto").lines())[-1][1]

    assert last_line("utf-8") == "café"
    with pytest.raises(DataError, match="--encoding cp1252"):
        last_line("cp1252")


def test_rows_may_leave_out_their_last_cells(tmp_path):
    assert read(tmp_path, "word,feature,value,note\ncafé,sells coffee,.5\nnull,is empty,2") == CLEAN


def test_a_heading_cannot_enclose_rows(tmp_path):
    with pytest.raises(DataError, match="row 1: a heading runs over several lines"):
        read(tmp_path, 'word,feature,value,"note\ndog,barks,1,12"\ncat,purrs,1,\n')


def test_reading_leaves_the_process_as_it_was(tmp_path):
    (tmp_path / "table.csv").write_text("term\noak\n")
    workbook = openpyxl.Workbook()
    for row in [["term"], ["oak"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "table.xlsx")
    program = f"""
import csv, pathlib, sys, warnings, openpyxl
state = lambda: (csv.field_size_limit(), list(warnings.filters), "torch" in sys.modules)
before = state()
from lexsem.models.tables.table import read_table
rows = [read_table(path, columns={{"term": ["term"]}}).rows for path in pathlib.Path({str(tmp_path)!r}).iterdir()]
print(len(rows), state() == before)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "2 True\n"


def test_a_cell_past_the_limit_of_csv_is_reported(tmp_path):
    previous = csv.field_size_limit(1000)
    try:
        with pytest.raises(DataError, match="row 2: A cell has more than 1,000 characters"):
            read(tmp_path, f"word,feature,value\ndog,{'x' * 1001},1\n")
    finally:
        csv.field_size_limit(previous)


STRICT = {rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/": rb"purl.oclc.org/ooxml/\1/"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({rb"<fill>.*?</fill>": b"<fill/>"}, "has cell styles that cannot be read"),
        ({rb"</sheetData>": b""}, "has contents that cannot be read"),
        (STRICT, "Strict Open XML"),
    ],
)
def test_an_odd_workbook_is_refused_with_the_cause(tmp_path, changes, message):
    workbook, path = openpyxl.Workbook(), tmp_path / "table.xlsx"
    for row in [["Concept", "Attribute", "Value"], *CLEAN]:
        workbook.active.append(row)
    workbook.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as plain, zipfile.ZipFile(path, "w") as odd:
        for name in plain.namelist():
            content = plain.read(name)
            for pattern, replacement in changes.items():
                content = re.sub(pattern, replacement, content)
            odd.writestr(name, content)
    with pytest.raises(DataError, match=message):
        contents(path)
