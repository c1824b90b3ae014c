"""What the command writes to files and to a terminal."""

import csv
import io
import json
import random
import sys
from pathlib import Path

import pytest

from lexsem.cli import questions
from tests.command_files import TABLE, WORDS, asked, lines, save, table


class Terminal(io.StringIO):
    def isatty(self):
        return True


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


def test_a_replaced_file_keeps_its_mode_and_its_links(command):
    Path(save("old", "private")).chmod(0o600)
    Path("link").symlink_to("private")
    command("attributes dog -o link")
    assert (asked(Path("private").read_text()), Path("private").stat().st_mode & 0o777) == (["dog"], 0o600)
