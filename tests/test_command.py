import csv
import io
import json
import os
import random
import signal
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import openpyxl
import pytest

from lexsem.cli import questions
from lexsem.cli.choices import read_choices
from lexsem.cli.layouts import Layout
from lexsem.cli.reader import Reader
from lexsem.models.api import tasks
from lexsem.models.tables.files import open_source

WORDS = ["café", "nan", "007", "nuts, bolts", "word"]
LIST = "".join(f"{word}\n" for word in WORDS)
TABLE = 'id,word\n1,café\n2,nan\n3,007\n4,"nuts, bolts"\n5,word\n'


def save(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(out):
    return [json.loads(line) for line in out.split("\n")[:-1]]


def asked(out):
    """Each row's terms, or its error's code."""
    return ["+".join(t["text"] for t in row["terms"]) if "terms" in row else row["error"]["code"] for row in lines(out)]


def table(name="out.csv", **dialect):
    with open(name, encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, **dialect))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", LIST),
        ("in.csv", LIST),
        ("in.csv", LIST.replace("nuts, bolts", '"nuts, bolts"')),
        ("in.txt", f"\n{LIST}".replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("in.txt", LIST.replace("\n", "\r").encode("utf-16")),
        ("in.txt", LIST.encode("cp1252")),
        ("in.csv", f"# Exported today\nTerm\n{LIST}"),
        ("in.csv", TABLE),
        ("in.txt", TABLE.encode("utf-16-le")),
        ("in.csv", "My words;\n;\n ID ; WORD \n1;café\n;\n2;nan\n3;007\n4;nuts, bolts\n5;word".encode("cp1252")),
        ("in", "".join(json.dumps({"Word": word}) + "\n" for word in WORDS)),
        ("in.jsonl", "".join(json.dumps(word) + "\r\n\r\n" for word in WORDS).encode("utf-8-sig")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(command, name, content):
    status, out, _ = command(f"attributes --input {save(content, name)}")
    assert (status, asked(out)) == (0, WORDS)


def test_the_command_loads_no_heavy_module_until_it_needs_one():
    heavy = {"torch", "fastapi", "httpx", "numpy", "rich", "chardet"}
    program = f"import sys, lexsem.cli; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_a_workbook_and_standard_input_are_read(command, monkeypatch):
    workbook = openpyxl.Workbook()
    for row in [["Stock"], [], *csv.reader(io.StringIO(TABLE))]:
        workbook.active.append(row)
    workbook.save("in.xlsx")
    reader, writer = os.pipe()
    os.write(writer, TABLE.encode())
    os.close(writer)
    with open(reader) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        piped = command("attributes -i -")[1]
    assert asked(piped) == WORDS
    assert command("attributes -i in.xlsx")[1] == piped


@pytest.mark.parametrize(
    ("arguments", "content", "expected"),
    [
        ("entailment", "poodle dog\nice cream, food\nhorse\n", ["poodle+dog", "ice cream+food", "invalid_row"]),
        ("entailment", "oak\ttree\nice cream\tfood\n", ["oak+tree", "ice cream+food"]),
        ("entailment", "n,Word 2,word_1\n1,tree,oak\n", ["oak+tree"]),
        ("similarity --column b --column a", "a,b,c\noak,elm,1\n", ["elm+oak"]),
        ("similarity --no-header --column 3 --column 1", "oak,1,elm\nox,2,cow\n", ["elm+oak", "cow+ox"]),
        ("similarity", '["oak", "elm"]\n["oak"]\n{bad\n', ["oak+elm", "invalid_row", "invalid_row"]),
        ("paraphrase", "ice cream van\ndesk\n", ["ice cream+van", "not_a_compound"]),
        ("paraphrase", "head;modifier\ncream van;ice\n", ["ice+cream van"]),
        ("paraphrase", '{"compound": ["ice", "cream van"]}\n', ["ice+cream van"]),
        ("attributes --no-header", "nuts, bolts\nword\n", ["nuts, bolts", "word"]),
        ("attributes", "word\n", ["word"]),
        ("attributes", "word\nsentence\n", ["word", "sentence"]),
        ("attributes --column word", "word\nsentence\n", ["sentence"]),
        ("paraphrase", "compound\noak tree\n", ["oak+tree"]),
        (
            "attributes",
            "- oak\n* elm\n\u2022\tox\n10. yak\n2) ape\n3 iron\n",
            ["oak", "elm", "ox", "yak", "ape", "3 iron"],
        ),
        ("attributes", "dog\t12\n007\t5\n", ["dog", "007"]),
        ("entailment", "1. oak, tree\n2. ox, animal\n", ["oak+tree", "ox+animal"]),
        ("entailment", "- t-shirt - top\nice cream -> food\n", ["t-shirt+top", "ice cream+food"]),
        ("similarity", "oak elm  9.1\nox cow 3\n", ["oak+elm", "ox+cow"]),
        ("similarity", "WORD1 WORD2 POS\noak elm N\n", ["oak+elm"]),
        ("attributes", "dog\n\nword\ncat\n", ["dog", "word", "cat"]),
        ("attributes", "dog\n\nword, spoken\ncat\n", ["dog", "word, spoken", "cat"]),
        ("attributes", '{"word": 42}\n{"word": null}\n{"id": 3}\n', ["42", "empty_term", "empty_term"]),
        ("attributes", 'word\tn\n"dog\t1\ncat\t2\n"big" cow\t3\n', ["invalid_row", "cat", '"big" cow']),
        ("attributes", "\n" * 300 + "dog\n", ["dog"]),
        ("attributes", 'word,n\ndog,"\ncat,2\ncow,"\nox,4\n', ["invalid_row", "ox"]),
        ("attributes", 'word,a,b\ndog,"big,1\ncow,2,12"\nox,4,5\n', ["invalid_row", "ox"]),
        ("attributes", 'word,a,b\ndog,1,"big\ncow,12",2\nox,4,5\n', ["invalid_row", "ox"]),
        ("attributes", 'word, n\ndog, "big\ncow, 12"\nox, 4\n', ["invalid_row", "ox"]),
        ("attributes", '"big\ncat\n12"\n', ['"big', "cat", '12"']),
        ("attributes", 'word,note\ndog,"Loyal, and big.\nBarks, too."\nox,\n', ["dog", "ox"]),
        ("attributes", 'word,n\n"dog","big" one\n', ["dog"]),
        ("attributes", "word,a,b\ndog,1,2\nca\n\n", ["dog", "invalid_row"]),
        ("attributes", "word,a,b\ndog,1\ncat\n", ["dog", "cat"]),
        ("attributes", "word,a,\ndog,1,\ncat,2", ["dog", "cat"]),
        ("attributes --column word", 'word\ndog\n""\n\ncat\n""', ["dog", "empty_term", "cat", "empty_term"]),
        ("attributes", "", []),
    ],
)
def test_each_task_finds_its_terms(command, arguments, content, expected):
    assert asked(command(f"{arguments} -i {save(content, 'in.txt')}")[1]) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("attributes poodle 'ice cream'", ["poodle", "ice cream"]),
        ("entailment poodle dog oak tree", ["poodle+dog", "oak+tree"]),
        ("paraphrase office desk", ["office+desk"]),
        ("paraphrase ice 'cream van'", ["ice+cream van"]),
        ("paraphrase ice cream van", ["ice cream+van"]),
        ("paraphrase 'office desk' apple-pie", ["office+desk", "apple+pie"]),
    ],
)
def test_arguments_are_grouped_as_meant(command, arguments, expected):
    assert asked(command(arguments)[1]) == expected


def test_a_sentence_picks_the_sense(command):
    cave, game = "The bat flew out of the cave at dusk.", "He swung the bat and hit a home run."
    save(f"word,sentence\nbat,{cave}\nbat,{game}\n")
    senses = [row["terms"][0]["sense"] for row in lines(command("attributes -i in.csv --context-column sentence")[1])]
    assert senses[0] == "bat.n.01" != senses[1]
    save(f"word,Context\nbat,{game}\n")
    for arguments in ("-i in.csv", f"bat --context '{game}'"):
        assert lines(command(f"attributes {arguments}")[1])[0]["terms"][0]["sense"] == senses[1]


@pytest.mark.parametrize(("name", "heading"), [("in.csv", "Category\n"), ("in.txt", "Category\n"), ("in.txt", "")])
def test_candidates_come_from_a_list_and_a_file(command, name, heading):
    save(f"{heading}text\nnuts, bolts\n", name)
    [answer] = lines(command(f"hypernyms hammer --candidates 'fruit, bird' --candidates-file {name} --top-k 9")[1])
    assert {entry["name"] for entry in answer["hypernyms"]} == {"fruit", "bird", "text", "nuts, bolts"}


@pytest.mark.parametrize("name", ["in.txt", "in.csv", "in"])
@pytest.mark.parametrize(
    "names",
    [
        ["Food, Beverages & Tobacco"],
        ["Food, Beverages & Tobacco", "Toys, Games", "Hardware"],
        ["Text, Books", "Food, Drink, Tobacco", "Size, 12"],
        ["Tools; Hardware", "Home | Garden", "Arts; Crafts"],
    ],
)
@pytest.mark.parametrize("heading", ["", "Category\n"])
def test_a_candidate_is_a_whole_line(tmp_path, name, names, heading):
    (tmp_path / name).write_text(heading + "\n".join(names))
    assert read_choices(tasks.HYPERNYMS, None, tmp_path / name, "auto") == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", 'id,category\n1,"nuts, bolts"\n2,tool\n'),
        ("in.csv", 'id, category\n1, "nuts, bolts"\n2, tool\n'),
        ("in.csv", '1,"nuts, bolts"\n2,tool\n'),
        ("in.txt", "id;category\n1;nuts, bolts\n2;tool\n"),
        ("in.txt", "nuts, bolts\t12\ntool\t3\n"),
    ],
)
def test_candidates_may_be_a_column_of_a_table(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_choices(tasks.HYPERNYMS, None, tmp_path / name, "auto") == ["nuts, bolts", "tool"]


@pytest.mark.parametrize("seed", range(10))
def test_stray_quotation_marks_hide_no_row(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(20):
        delimiter, width = rng.choice([",", ", ", ";", "\t"]), rng.randint(1, 4)
        rows = [[f"w{at}", *rng.choices(["a", "a", "", '"', '"big', '12"', '"b" c'], k=width)] for at in range(6)]
        header = ["word", *"abcd"[:width]]
        (path := tmp_path / "in.csv").write_text("".join(delimiter.join(row) + "\n" for row in [header, *rows]))
        with open_source(path, print) as source:
            records = list(Reader(source, Layout(tasks.ATTRIBUTES)).records().rows)
        reported = [record.fields for record in records if not isinstance(record.item, str)]
        answered = [record.item for record in records]
        assert all(word in answered or word in str(reported) for word, *_ in rows)


@pytest.mark.parametrize(
    ("example", "field", "content", "expected"),
    [
        ({"query": "red"}, "queries", "id,Queries\n1,wet\n", ["wet"]),
        ({"part": "wheel", "whole": "car"}, "links", "whole,part\ntree,leaf\n", [("leaf", "tree")]),
    ],
)
def test_a_new_task_has_its_own_headings(tmp_path, example, field, content, expected):
    (path := tmp_path / "in.csv").write_text(content)
    with open_source(path, print) as source:
        records = Reader(source, Layout(replace(tasks.ATTRIBUTES, example=example, field=field))).records()
        assert [record.item for record in records.rows] == expected


def test_a_very_long_cell_is_kept(command):
    save(f"word,note\ndog,{'x' * 200_000}\n")
    assert len(lines(command("attributes -i in.csv")[1])[0]["input"]["note"]) == 200_000


def test_training_reads_a_very_long_cell_too(command):
    csv.field_size_limit(2**17)  # as in a new process
    save(f"concept,attribute,note\ndog,barks,{'x' * 200_000}\n,purrs,\n")
    assert "row 3: the concept is empty" in command("train attributes --norms in.csv --out new")[2]


@pytest.mark.parametrize(("content", "cause"), [("", "It is empty"), ('"dog"\n', "not objects")])
def test_json_lines_without_keys_say_so(command, content, cause):
    status, _, err = command(f"attributes -i {save(content, 'in.jsonl')} --column name")
    assert (status, "has no key named name" in err, cause in err) == (1, True, True)


def test_a_bad_row_is_reported_in_place_and_in_the_status(command):
    save("word,n\ndog,1\n,2")
    status, _, err = command("attributes -i in.csv -o out.csv")
    assert (status, err.count("\n")) == (3, 1)
    assert "1 of 2 rows" in err
    assert "row 3" in err
    assert [(row[1], row[-1]) for row in table()] == [("n", "error"), ("1", ""), ("2", "A term is empty.")]


@pytest.mark.parametrize("seed", range(10))
def test_every_cell_and_the_order_are_kept(command, monkeypatch, seed):
    monkeypatch.setattr(questions, "BATCH", 7)
    rng = random.Random(seed)
    header = ["word", "category", "Error", "lexsem_error", "terms", "note", "note", ""]
    noise = ['"', ",", ";", "\t", "\n", "\r\n", " ", "é", "犬", "0", "x", "\\", "\u2028"]
    rows = [
        [rng.choice(["dog", "oak", "x" * 300]), *("a" + "".join(rng.choices(noise, k=3)) for _ in header[1:])]
        for _ in range(20)
    ]
    with open("in.csv", "w", encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16"]), newline="") as stream:
        csv.writer(stream, delimiter=rng.choice(",;\t")).writerows([header, *rows])
    command("attributes -i in.csv -o out.tsv")
    written = table("out.tsv", delimiter="\t")
    assert [row[: len(header)] for row in written] == [header, *rows]
    assert {"lexsem_category", "lexsem_lexsem_error"} < set(written[0])
    assert [list(row["input"].values()) for row in lines(command("attributes -i in.csv")[1])] == rows


def test_surplus_cells_and_late_keys_are_kept(command):
    save("word;n\ndog;1;2")
    command("attributes -i in.csv -o out.csv")
    assert table()[1][:2] == ["dog", "1;2"]
    last = '{"word":"dog","id":123456789012345678901234567890,"price":1.10}'
    save('{"word":"dog"}\n' * 200 + last)
    assert command("attributes -i in.csv")[1].split("\n")[-2].startswith(f'{{"input":{last},')
    command("attributes -i in.csv -o out.csv")
    assert json.loads(table()[-1][1]) == {"id": 123456789012345678901234567890, "price": 1.1}


def test_csv_is_safe_in_a_spreadsheet(command):
    save("word,=heading,a,b,c,d\n=dog,@SUM(A1),-2+3, =1,-3.5,+1e3\n")
    command("hypernyms -i in.csv -o out.csv --candidates =pet --top-k 1")
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfword,'=heading,")
    assert table()[1][:6] == ["'=dog", "'@SUM(A1)", "'-2+3", "' =1", "-3.5", "+1e3"]
    assert not [cell for cell in table()[1] if cell.startswith("=")]


def test_a_terminal_gets_a_table_with_bars(command, monkeypatch):
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    command("entailment poodle dog --explain")
    [line] = [line for line in screen.getvalue().split("\n") if "entails" in line]
    assert "▇" * 15 in line
    assert "poodle (poodle.n.01), dog (dog.n.01)" in screen.getvalue()


def test_a_terminal_is_told_what_a_relation_means(command, engine):
    [answer] = engine.paraphrase(["office desk"])
    assert answer.relation.description in " ".join(command("paraphrase office desk --format table")[1].split())


def test_the_version_is_shown(command):
    assert command("--version") == (0, f"lexsem {version('lexsem')}\n", "")


@pytest.mark.parametrize("form", ["table", "jsonl", "csv"])
def test_text_stays_text_in_a_terminal(command, monkeypatch, form):
    save("word,note\n[bold]x[/red] \x9b2J,\x1b]0;title\x07\n")
    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    command(f"attributes -i in.csv --format {form}")
    assert "[bold]x[/red] \\u009b2J" in screen.getvalue()
    assert "\\u001b]0;title\\u0007" in screen.getvalue()


def test_progress_is_shown_beside_the_output(command, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    assert asked(command(f"attributes -i {save(TABLE)}")[1]) == WORDS
    assert "5 rows" in screen.getvalue()


@pytest.mark.parametrize(("stop", "expected"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_an_interrupted_run_leaves_the_old_output(command, engine, monkeypatch, stop, expected):
    run = engine.run
    monkeypatch.setattr(questions, "BATCH", 1)
    monkeypatch.setattr(engine, "run", lambda *a: signal.raise_signal(stop) if "007" in a[1] else run(*a))
    previous = signal.signal(stop, signal.default_int_handler)  # a background job inherits "ignore"
    try:
        assert command(f"attributes -i {save(TABLE)} -o {save('old', 'out.csv')}") == (expected, "", "")
    finally:
        signal.signal(stop, previous)
    assert {path.name: path.read_text("utf-8") for path in Path().iterdir()} == {"in.csv": TABLE, "out.csv": "old"}


def test_a_run_under_nohup_outlives_its_terminal(command, engine, monkeypatch):
    run = engine.run
    monkeypatch.setattr(engine, "run", lambda *a: signal.raise_signal(signal.SIGHUP) or run(*a))
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert asked(command("attributes dog")[1]) == ["dog"]
    finally:
        signal.signal(signal.SIGHUP, previous)


def test_a_replaced_file_keeps_its_mode_and_its_links(command):
    Path(save("old", "private")).chmod(0o600)
    Path("link").symlink_to("private")
    command("attributes dog -o link")
    assert (asked(Path("private").read_text()), Path("private").stat().st_mode & 0o777) == (["dog"], 0o600)


def test_a_closed_pipe_ends_the_run_quietly(command, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert command("attributes dog") == (141, "", "")


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("attributes", "", "lexsem attributes poodle"),
        ("attributes dog -i in.csv", "", "either"),
        ("attributes in.csv", "", "--input in.csv"),
        ("attributes -i in.csv", '["dog", "cat"]', "not JSON Lines"),
        ("attributes -i in.csv", "{\\rtf1\\ansi dog}", "rich text"),
        ("attributes -i in.csv --encoding hex", TABLE, "no encoding named"),
        ("attributes -i in.csv", "name,price\ndog,1\n", "--no-header --column 1"),
        ("attributes dog --topk 3", "", "--top-k"),
        ("attributes dog --column a", "", "--input"),
        ("attributes dog --type colur -o out.csv", "", "Did you mean 'colour'"),
        ("paraphrase 'office desk' --w-l 2", "", "--w-l: Input should be less than or equal to 1"),
        ("paraphrase desk", "", "A compound is"),
        ("entailment ice cream food", "", "Quote a phrase"),
        ("hypernyms dog --candidates in.csv", "", "--candidates-file"),
        ("attributes -i '\x1b[2Jabsent'", "", "\\u001b[2Jabsent cannot be read"),
        ("attributes -i in.csv -o ./in.csv", TABLE, "also an input"),
        ("hypernyms dog --candidates-file in.csv -o in.csv", LIST, "also an input"),
        ("attributes -i in.csv -o out.xlsx", TABLE, "does not write .xlsx"),
        ("attributes -i in.csv -o absent/out.csv", TABLE, "cannot be written"),
        ("attributes -i in.csv --encoding ascii", TABLE, "is not ascii text"),
        ("attributes -i in.csv --column nope", TABLE, "named nope. Row 1 is 'id, word'"),
        (
            "attributes -i in.csv",
            "Stock\nsku,item\n1,dog\n2,term\n3,cat\n",
            "Row 2 is 'sku, item'. Name yours with --column",
        ),
        ("attributes -i in.csv", '[\n"dog"\n]', "not JSON Lines"),
        ("attributes -i in.csv", '{"item": "dog"}', "has item, but no word"),
        ("entailment -i in.csv", "word2,date\ndog,May\n", "named word1"),
        ("entailment -i in.csv --column word", TABLE, "each of: word1, word2"),
        ("train attributes --pairs pairs.csv --out new", "", "--pairs goes with `train entailment`"),
        ("train attributes --value-column x --out new", "", "--norms"),
        ("train entailment --vectors words.vec --out new", "", "train all --vectors"),
        ("train entailment --pairs absent.csv --out new", "", "absent.csv cannot be read"),
        ("train attributes --out .", "", "in.csv, which is not part of a bundle"),
        ("evaluate --artifacts absent", "", "Is this folder a bundle"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, arguments, content, message):
    save(content)
    status, out, err = command(arguments)
    assert (status in (1, 2), out, err.count("\n")) == (True, "", 1)
    assert message in err
    assert {path.name: path.read_text("utf-8") for path in Path().iterdir()} == {"in.csv": content}


@pytest.mark.parametrize(
    ("name", "content", "note"),
    [
        ("in.csv", "Stock\n\nword,n\ndog,1\n", "header is in row 3"),
        ("in.txt", "term\ndog\n", "--column term"),
        ("in.csv", "word,n\n", "no rows"),
        ("in.jsonl", "", "no rows"),
        ("in.csv", 'word,n\ndog,"a\nb"\n', "row 2 has a quoted cell of several lines"),
        ("in.txt", "1,dog\n2,cat\n", "a term in column 2"),
        ("in.csv", "product\ndog\n", "--column"),
        ("in.txt", "dog\ncafé\n".encode("cp1252"), "line 2 has 'café'"),
    ],
)
def test_no_guess_is_silent(command, name, content, note):
    assert note in command(f"attributes -i {save(content, name)}")[2]
