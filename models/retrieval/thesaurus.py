"""What looking outward from a word needs beyond the lexicon: how words are known and spelt, and links between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.runtime.packing import deflate, inflate, pack_strings, unpack_strings
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.text import Case, key

LinkType = Literal["synonym", "antonym", "hyponym", "meronym", "holonym"]
ZIPF_STEPS = 10
WORD_MARK = "w"  # before a target that is a word


class Link(NamedTuple):
    """WordNet links to a sense, whatever word names it. A label links to one word in one sense: a candidate."""

    target: int
    is_word: bool
    chance: float  # that people would give this answer

    def sense(self, lexicon: Dictionary) -> int:
        return int(lexicon.on_host.sense[self.target]) if self.is_word else self.target

    def packed(self) -> str:
        return f"{WORD_MARK * self.is_word}{self.target}:{100 * self.chance:.0f}"

    @classmethod
    def unpack(cls, cell: str) -> "Link":
        target, percent = cell.split(":")
        return cls(int(target.removeprefix(WORD_MARK)), target.startswith(WORD_MARK), int(percent) / 100)


Links = dict[int, list[Link]]  # by the sense that they start from


@dataclass
class Thesaurus:
    tensors: dict[str, Tensor]

    @classmethod
    def of(
        cls,
        *,
        frequencies: NDArray[np.float64],
        spellings: Iterable[str],
        obscene: Iterable[int],
        links: dict[LinkType, Links],
    ) -> "Thesaurus":
        tensors = {
            "frequencies": deflate((frequencies * ZIPF_STEPS).round().astype(np.uint8).tobytes()),
            "spellings": pack_strings(sorted(spellings)),
            "obscene": pack_strings(map(str, sorted(obscene))),
        }
        for name, table in links.items():
            lines = (" ".join([str(sense), *map(Link.packed, sorted(table[sense]))]) for sense in sorted(table))
            tensors[name] = pack_strings(lines)
        return cls(tensors)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """Of each stored form, on the Zipf scale: 3 is once in a million words."""
        return np.frombuffer(inflate(self.tensors["frequencies"]), np.uint8) / ZIPF_STEPS

    @property
    def obscene(self) -> list[int]:
        """The candidates that no list offers."""
        return [int(candidate) for candidate in unpack_strings(self.tensors["obscene"]) if candidate]

    @cached_property
    def spellings(self) -> dict[tuple[str, int], str]:
        """By form and case, where those two do not give the spelling: `iPad`, `T-shirt`."""
        return {(key(text), Case.of(text)): text for text in unpack_strings(self.tensors["spellings"])}

    @cached_property
    def lines(self) -> dict[str, dict[int, str]]:
        tables = {}
        for name in get_args(LinkType):
            lines = (line.partition(" ") for line in unpack_strings(self.tensors[name]))
            tables[name] = {int(sense): cells for sense, _, cells in lines if sense}
        return tables

    def links(self, link_type: str, sense: int) -> list[Link]:
        return list(map(Link.unpack, self.lines[link_type].get(sense, "").split()))
