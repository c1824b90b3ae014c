"""How the command reads terms and candidates from files."""

import csv
import io
import json
import os
import random
import sys
from dataclasses import replace

import openpyxl
import pytest

from lexsem.cli.choices import read_choices
from lexsem.cli.layouts import Layout
from lexsem.cli.reader import Reader
from lexsem.models.api import tasks
from lexsem.models.tables.files import open_source
from tests.command_files import LIST, TABLE, WORDS, asked, lines, save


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
