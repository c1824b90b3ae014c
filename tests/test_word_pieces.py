import os
import subprocess
import sys

import pytest

from lexsem.models.terms.word_pieces import WordPieceTokenizer

PIECES = ["[UNK]", "[CLS]", "air", "fry", "##er", "cafe", "-", "a", "##a"]
FORKING_PROGRAM = """
import multiprocessing
from lexsem.models.terms.word_pieces import WordPieceTokenizer

tokenizer = WordPieceTokenizer(["[UNK]", "[CLS]", "dog"])

def encode(words):
    return tokenizer.encode([f"dog{n}" for n in range(words)], 1000)

expected = [encode(words) for words in (1, 500)]
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(encode, (1, 500)).get(60) == expected
"""


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("", []),
        ("Air-Fryer", ["air", "-", "fry", "##er"]),
        ("café\tair\u200b", ["cafe", "air"]),
        ("fryers air", ["[UNK]", "air"]),
        pytest.param("a" * 100, ["a", *["##a"] * 99], id="the longest word"),
        pytest.param("a" * 101, ["[UNK]"], id="too long a word"),
    ],
)
def test_text_is_split_as_bert_splits_it(text, pieces):
    assert [PIECES[row] for row in WordPieceTokenizer(PIECES).encode(text.split(), 200).ids] == ["[CLS]", *pieces]


def test_words_know_their_pieces_up_to_the_limit():
    tokens = WordPieceTokenizer(PIECES).encode(["air", "fryer", "aaaa", "cafe"], 6)
    assert (len(tokens.ids), tokens.word_starts) == (6, [1, 2, 4, 6])


def test_a_forked_child_encodes_without_a_warning():
    env = {name: value for name, value in os.environ.items() if name != "TOKENIZERS_PARALLELISM"}
    run = subprocess.run([sys.executable, "-c", FORKING_PROGRAM], env=env, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
