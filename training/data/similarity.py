"""Noun pairs that people rated for similarity, each set on its own scale."""

from typing import Literal, NamedTuple

from lexsem.training.data.sources import rows, spaced

VISA_NAMES = {"hose_(tubing)": "hose", "mink_(animal)": "mink"}


class Rated(NamedTuple):
    word1: str
    word2: str
    score: float

    @property
    def words(self) -> tuple[str, str]:
        return self.word1, self.word2


def visa_pairs(column: int) -> list[Rated]:
    """Every word is the `name` of a VisA concept, so a homonym carries its hint: "bat (animal)"."""
    rated = []
    for row in rows("semsim_vissim/similarity_judgements.txt")[1:]:
        word1, word2 = (spaced(VISA_NAMES.get(name, name)) for name in row[0].split("#"))
        rated.append(Rated(word1, word2, float(row[column])))
    return rated


def semsim() -> list[Rated]:
    return visa_pairs(1)


def vissim() -> list[Rated]:
    return visa_pairs(2)


def men(part: Literal["all", "dev", "test"] = "all") -> list[Rated]:
    table = rows("men/MEN_dataset_lemma_form" + ("_full" if part == "all" else f".{part}"), " ")
    nouns = ((a, b, score) for a, b, score in table if a.endswith("-n") and b.endswith("-n"))
    return [Rated(a.removesuffix("-n"), b.removesuffix("-n"), float(score)) for a, b, score in nouns]


def simlex() -> list[Rated]:
    return [Rated(a, b, float(score)) for a, b, pos, score, *_ in rows("simlex999/SimLex-999.txt") if pos == "N"]
