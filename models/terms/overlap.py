"""The words that texts share with labels or properties.

They settle what the encoder blurs: codes, rare names and close siblings.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lexsem.models.terms.text import FUNCTION_WORDS, key

WORD = re.compile(r"[^\W_]+(?:#|\+\+)?")  # with the mark of C# or C++
SPELLINGS = [  # each is tried once, in this order
    (re.compile(ending), base)
    for ending, base in [
        (r"(?<=..)ies$", "y"),
        (r"^(kni|wi)ves$", r"\1fe"),
        (r"([ae]l|ol|lea|loa|scar|hoo|thie)ves$", r"\1f"),
        (r"(ch|sh|x|ss|...o)es$", r"\1"),
        (r"(?<=..[^su])s$", ""),
        (r"(?<=...)our", "or"),
        (r"^grey$", "gray"),
    ]
]
SIGN_OF_SPELLING = re.compile("s$|our|grey")  # most words have none, and skip those
DOUBLED_BEFORE_ENDING = re.compile(r"(?<=[aeiouy])([^aeioulrsz])\1(?:ing|ed)$")  # cutting
VERB_ENDING = re.compile(r"(?:(?<=[aeiouy].)|(?<=[aeiouy].[^r]))(?:ing|ed)$|(?<=.y)ing$")
SILENT_E = re.compile(r"(?<=...)e$")
NON = re.compile(r"\bno[nt] ")


@lru_cache(maxsize=2**15)
def stem(word: str, *, of_verb: bool = True) -> str:
    """The same for a word and its inflections, though it may be no word itself.

    A `topping` is a `top` only as a verb.
    """
    if SIGN_OF_SPELLING.search(word):
        for ending, base in SPELLINGS:
            word = ending.sub(base, word) if ending.search(word) else word
    if of_verb and word.endswith(("ing", "ed")):
        word = VERB_ENDING.sub("", DOUBLED_BEFORE_ENDING.sub(r"\1", word))
    return SILENT_E.sub("", word) if of_verb else word


def stems_of(text: str) -> list[str]:
    return [
        stem(word) for word in WORD.findall(NON.sub("non", key(text).replace("'s", ""))) if word not in FUNCTION_WORDS
    ]


class WordIndex:
    """For each word, the labels that have it, and its share of each. A word that few labels have counts for more."""

    def __init__(self, labels: Sequence[Iterable[str]]) -> None:
        """Each label is given as its stems."""
        self.count, owners = len(labels), defaultdict(list)
        for column, words in enumerate(labels):
            for word in set(words):
                owners[word].append(column)
        rarity = {word: math.log1p(self.count / len(columns)) for word, columns in owners.items()}
        totals = np.array([sum(map(rarity.__getitem__, set(words))) for words in labels])
        self.shares = {word: (np.array(columns), rarity[word] / totals[columns]) for word, columns in owners.items()}

    def coverage(self, texts: Sequence[Iterable[str]]) -> NDArray[np.float32]:
        """(texts, labels): the share of each label that each text's stems cover."""
        covered = np.zeros((len(texts), self.count), np.float32)
        found = [(row, *self.shares[word]) for row, words in enumerate(texts) for word in self.shares.keys() & words]
        if found:
            rows, columns, shares = zip(*found, strict=True)
            places = np.repeat(rows, list(map(len, columns))) * self.count + np.concatenate(columns)
            np.add.at(covered.ravel(), places, np.concatenate(shares, dtype=np.float32))
        return covered
