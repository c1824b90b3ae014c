"""Wiktionary's definitions, from the extract that `lexsem data extract wiktionary` makes."""

import re
from functools import cache
from typing import NamedTuple

from lexsem.training.data.sources import rows

EXTRACT = "extracts/wiktionary.tsv.gz"
LABELS = re.compile(r"\(([^()]*)\)[\s:,]*")


class Definition(NamedTuple):
    term: str
    pos: str  # n, pn (a name), v, adj, adv and so on
    labels: frozenset[str]  # of usage and of subject: slang, computing
    text: str
    dictionaries: int  # how many of ten bilingual dictionaries translate this sense, which hints at how usual it is


def split_labels(text: str) -> tuple[frozenset[str], str]:
    labels: set[str] = set()
    while found := LABELS.match(text):
        labels.update(label.strip() for label in found[1].split(","))
        text = text[found.end() :]
    return frozenset(labels), text


@cache
def definitions() -> list[Definition]:
    return [Definition(term, pos, *split_labels(text), int(count)) for term, pos, text, count in rows(EXTRACT)[1:]]
