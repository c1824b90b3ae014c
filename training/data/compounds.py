"""Noun compounds, with their relations, paraphrases and literality."""

import json
from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from lexsem.training.data.sources import path, rows, spaced

Compound = tuple[str, str]  # modifier, head


class Labelled(NamedTuple):
    modifier: str
    head: str
    relation: str

    @property
    def compound(self) -> Compound:
        return self.modifier, self.head


def constituents(phrase: str) -> Compound:
    modifier, head = phrase.rsplit(" ", 1)
    return spaced(modifier), spaced(head)


def tratz(
    grain: Literal["coarse", "fine"], split: Literal["random", "lexical"], part: Literal["train", "dev", "test"]
) -> list[Labelled]:
    """The four splits are independent draws: training on one leaks the test part of another."""
    table = rows(f"tratz2011/{grain}_{split}/{'val' if part == 'dev' else part}.tsv")
    return [Labelled(spaced(modifier), spaced(head), relation) for modifier, head, relation in table]


def semeval2013(part: Literal["train", "test"]) -> dict[Compound, Counter[str]]:
    """Whole paraphrases, with the number of people who wrote each."""
    paraphrases: dict[Compound, Counter[str]] = defaultdict(Counter)
    for modifier, head, *pieces, count in rows(f"semeval2013/{part}_gold.txt"):
        # A few quoted paraphrases have tabs where their commas were, and a few others a stray control character.
        text = ",".join(pieces).strip('"').replace("\x8a", "")
        paraphrases[modifier, head][spaced(text)] += int(count)
    return dict(paraphrases)


def unseen_compounds() -> dict[Compound, Counter[str]]:
    """The SemEval-2013 test compounds that are not also among its training compounds."""
    seen = semeval2013("train")
    return {compound: gold for compound, gold in semeval2013("test").items() if compound not in seen}


def semeval2010(part: Literal["train", "test"]) -> dict[Compound, Counter[str]]:
    """Verb phrases, read as "head that VERB modifier". Many heads are plural, and the test part has no counts."""
    verbs: dict[Compound, Counter[str]] = defaultdict(Counter)
    for phrase, verb, *count in rows(f"semeval2010/{'train_gold' if part == 'train' else 'test'}.txt"):
        counts = verbs[constituents(phrase)]
        counts[verb] = counts[verb] + int(count[0]) if count else 1
    return dict(verbs)


def corpus_phrases() -> dict[Compound, list[str]]:
    """Noisy phrases found in a corpus, less those of the SemEval-2013 test compounds."""
    test = semeval2013("test")
    phrases: dict[Compound, list[str]] = {}
    for part in ("train", "val", "test"):
        lines = path(f"shwartz2019_paraphrases/cooccurrence_{part}.jsonl").read_bytes().splitlines()
        phrases |= {constituents(entry["compound"]): entry["paraphrases"] for entry in map(json.loads, lines)}
    return {compound: found for compound, found in phrases.items() if compound not in test}


def reddy() -> dict[Compound, float]:
    """How literal the whole compound is, from 0 to 5."""
    return {(modifier, head): float(whole) for modifier, head, _, _, whole in rows("reddy2011/reddy2011.csv")}
