"""What people would say of a concept, in plain words: our model-labelled norms, and ConceptNet."""

from functools import cache
from typing import NamedTuple

from lexsem.training.data.labels import table
from lexsem.training.data.norms import word_and_hint
from lexsem.training.data.sources import rows
from lexsem.training.data.splits import is_drawn

CONCEPTNET_WORDINGS = {
    "HasProperty": "is",
    "HasA": "has",
    "MadeOf": "made of",
    "UsedFor": "used for",
    "CapableOf": "can",
    "ReceivesAction": "can be",
    "AtLocation": "found in",
    "PartOf": "is part of",
    "Causes": "causes",
}


class FeatureList(NamedTuple):
    word: str
    hint: str  # a word or two that name its kind, if it has several meanings
    pos: str
    true: list[str]  # what people would say first comes first
    false: list[str]  # but true of its neighbours, or easily assumed
    sense: str = ""  # its id, where the hint and the features would pick another

    @property
    def is_held_out(self) -> bool:
        """No network learns from a tenth of the words."""
        return is_drawn(self.word, one_in=10)


@cache
def feature_norms() -> list[FeatureList]:
    found = []
    for concept, *cells in table("feature_norms"):
        word, hint = word_and_hint(concept)
        pos = "verb" if word.startswith("to ") else "adjective" if "adjective" in (hint or "") else "noun"
        true, false = ([feature.strip() for feature in cell.split(";") if feature.strip()] for cell in cells[:2])
        hint = (hint or "").replace("adjective", "").strip(" ,()")
        found.append(FeatureList(word.removeprefix("to "), hint, pos, true, false, *cells[2:]))
    return found


def conceptnet() -> list[tuple[str, str]]:
    """(concept, property) pairs, of which a good many are odd."""
    triples = (row for row in rows("conceptnet/train.txt") if row[1] in CONCEPTNET_WORDINGS and row[2].count(" ") < 3)
    return [(concept, f"{CONCEPTNET_WORDINGS[relation]} {tail}") for concept, relation, tail in triples]
