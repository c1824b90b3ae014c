"""What looking outward from a word needs beyond the lexicon: how well known words are, and links between senses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.runtime.packing import deflate, inflate, pack_strings, unpack_strings

Link = Literal["synonym", "antonym", "meronym", "holonym"]
Links = dict[int, dict[int, float]]  # from a sense to others, each with the chance that the link is right
ZIPF_STEPS = 20


@dataclass
class Thesaurus:
    tensors: dict[str, Tensor]

    @classmethod
    def of(cls, frequencies: NDArray[np.float64], links: dict[Link, Links]) -> "Thesaurus":
        tensors = {"frequencies": deflate((frequencies * ZIPF_STEPS).round().astype(np.uint8).tobytes())}
        for name, table in links.items():
            cells = (
                [f"{other}:{100 * chance:.0f}" for other, chance in table[sense].items()] for sense in sorted(table)
            )
            tensors[name] = pack_strings(
                f"{sense} {' '.join(row)}" for sense, row in zip(sorted(table), cells, strict=True)
            )
        return cls(tensors)

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """Of each stored form, on the Zipf scale: 3 is once in a million words."""
        return np.frombuffer(inflate(self.tensors["frequencies"]), np.uint8) / ZIPF_STEPS

    @cached_property
    def lines(self) -> dict[str, dict[int, str]]:
        split = {name: (line.partition(" ") for line in unpack_strings(self.tensors[name])) for name in get_args(Link)}
        return {name: {int(sense): others for sense, _, others in lines if sense} for name, lines in split.items()}

    def linked(self, link: str, sense: int) -> dict[int, float]:
        cells = (cell.split(":") for cell in self.lines[link].get(sense, "").split())
        return {int(other): int(percent) / 100 for other, percent in cells}
