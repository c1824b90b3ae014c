"""The command's arguments, its mistakes, and how a run ends."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from lexsem.cli import questions
from tests.command_files import LIST, TABLE, asked, save


def test_the_command_loads_no_heavy_module_until_it_needs_one():
    heavy = {"torch", "fastapi", "httpx", "numpy", "rich", "chardet"}
    program = f"import sys, lexsem.cli; print(sorted({heavy} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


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


def test_the_version_is_shown(command):
    assert command("--version") == (0, f"lexsem {version('lexsem')}\n", "")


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
