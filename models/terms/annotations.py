"""What a bundle adds to its dictionary without moving a vector: which senses are slurs, and what is shown instead."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from lexsem.models.runtime.packing import pack_integers, pack_strings, pack_text, unpack_integers, unpack_strings
from lexsem.models.terms.taxonomy import DEPTH

SETS = ("slurs", "slur_entries", "unnamed", "satellites")
TEXTS = ("shown_ids", "glosses")


@dataclass
class Annotations:
    slurs: set[int] = field(default_factory=set)  # candidates that are taken only when they are asked for
    slur_entries: set[int] = field(default_factory=set)  # whose likeliest candidate is one of those
    unnamed: set[int] = field(default_factory=set)  # senses whose usual name is a slur, and is never offered
    satellites: set[int] = field(default_factory=set)  # the adjective senses whose ids NLTK writes with `.s.`
    shown_ids: dict[int, str] = field(default_factory=dict)  # by candidate, where the usual id would spell a slur
    glosses: dict[int, str] = field(default_factory=dict)  # by sense, reworded without a slur
    # By adjective sense, the noun for its quality, whose kinds answer for it: `spicy` has `spiciness`, a taste.
    qualities: dict[int, int] = field(default_factory=dict)
    frequent_words: Tensor = field(default_factory=lambda: pack_text([]))  # packed: lemmas, the commonest first
    # For each sense below a corrected edge, its new rows of the taxonomy's `above` and `heights`.
    lineages: Tensor = field(default_factory=lambda: torch.zeros(0, 2, DEPTH, dtype=torch.int32))

    def tensors(self) -> dict[str, Tensor]:
        stored = {name: pack_strings(map(str, sorted(getattr(self, name)))) for name in SETS}
        for name in TEXTS:
            stored[name] = pack_strings(f"{row}\t{text}" for row, text in getattr(self, name).items())
        stored["qualities"] = pack_integers(torch.tensor([*self.qualities.items()]))
        return stored | {"lineages": self.lineages, "frequent_words": self.frequent_words}

    @classmethod
    def restore(cls, tensors: dict[str, Tensor]) -> "Annotations":
        annotations = cls(lineages=tensors["lineages"])
        if "qualities" in tensors:  # an earlier bundle's has neither
            annotations.frequent_words = tensors["frequent_words"]
            annotations.qualities = dict(unpack_integers(tensors["qualities"]).view(-1, 2).tolist())
        for name in SETS:
            getattr(annotations, name).update(map(int, filter(None, unpack_strings(tensors[name]))))
        for name in TEXTS:
            lines = (line.split("\t") for line in unpack_strings(tensors[name]) if line)
            getattr(annotations, name).update({int(row): text for row, text in lines})
        return annotations
