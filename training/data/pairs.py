"""Word pairs labelled with a lexical relation."""

from typing import Literal, NamedTuple

from lexsem.training.data.labels import table
from lexsem.training.data.sources import member, path, rows, spaced

Part = Literal["train", "dev", "test"]

LABELS = {
    "hypernym": ["hyp", "hyper", "isa"],
    "hyponym": ["r-hyp", "rhyper"],
    "cohyponym": ["cohyp", "coord"],
    "synonym": ["syn", "synonym"],
    "antonym": ["ant", "antonym"],
    "holonym": ["partof", "part_of"],
    "meronym": ["hasa", "madeof", "mero"],
    "unrelated": ["no-rel", "random"],
    "other": ["other", "attri", "event", "hasproperty"],
}
RELATIONS = {label: relation for relation, labels in LABELS.items() for label in labels}
CHECKED = {"test": "checked_pairs", "dev": "checked_pairs_dev"}


class Pair(NamedTuple):
    """`relation` is what word2 is to word1; "other" says only that it is not a hypernym."""

    word1: str
    word2: str
    relation: str
    score: float | None = None
    pos: str = "n"

    @property
    def words(self) -> tuple[str, str]:
        return self.word1, self.word2


def hyperlex(split: Literal["random", "lexical"], part: Part) -> list[Pair]:
    """`score`, from 0 to 1, is how far word1 is a kind of word2."""
    name = f"splits/{split}/hyperlex_{'training' if part == 'train' else part}_all_{split}.txt"
    text = member(path("hyperlex/hyperlex-data.zip"), name).decode()
    relations = RELATIONS | {"mero": "holonym"}  # unlike in BLESS, word1 is the part
    return [
        Pair(a, b, relations[label.rstrip("-1234")], float(score) / 10, pos.lower())
        for a, b, pos, label, _, score, *_ in map(str.split, text.splitlines()[1:])
    ]


def wbless() -> list[Pair]:
    return [Pair(a, b, RELATIONS[label]) for a, b, _, label, _ in rows("hypernymysuite/wbless.tsv")[1:]]


def bibless() -> list[Pair]:
    return [Pair(a, b, RELATIONS[label]) for a, b, label, _ in rows("hypernymysuite/bibless.tsv")[1:]]


def lexrel(name: str, part: Part) -> list[Pair]:
    """BLESS, EVALution, ROOT09 or CogALexV, which has no dev part. They give no `pos`, and not all words are nouns."""
    labelled = rows(f"lexrel/{name}/{'val' if part == 'dev' else part}.tsv")
    return [Pair(spaced(a), spaced(b), RELATIONS[label.lower()]) for a, b, label in labelled]


def semeval2018(part: Part) -> dict[str, list[str]]:
    """Each term's gold hypernyms, in their own case. The dev part is the task's trial data."""
    folder = {"train": "training", "dev": "trial", "test": "test"}[part]
    stem = "1A.english.training" if part == "train" else "1A.english"
    terms, gold = (rows(f"semeval2018_task9/{folder}/{kind}/{stem}.{kind}.txt") for kind in ("data", "gold"))
    hypernyms: dict[str, list[str]] = {}
    for (term, _), row in zip(terms, gold, strict=True):
        hypernyms[term] = list(dict.fromkeys(hypernyms.get(term, []) + row))
    return hypernyms


def checked_source(name: str, part: Literal["dev", "test"]) -> list[Pair]:
    return lexrel(name, "train" if (name, part) == ("CogALexV", "dev") else part)


def checked_pairs(filtered: bool = True, part: Literal["dev", "test"] = "test") -> list[tuple[Pair, bool]]:
    """Each pair, and whether WordNet lacks an upward path for it. The filter, model-labelled, drops wrong labels."""
    selection = table(CHECKED[part])
    sets = {name: checked_source(name, part) for name in {row[0] for row in selection}}
    return [(sets[name][int(row) - 1], off == "1") for name, row, off, keep in selection if keep == "1" or not filtered]
