"""Every sense's definition, kept as bytes: as strings they would take three times the memory."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import SupportsIndex

import numpy as np


class Lines:
    """The lines of a UTF-8 text, each decoded when it is read."""

    def __init__(self, text: bytes | bytearray) -> None:
        self.text = text
        breaks = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        self.starts = np.concatenate([[0], breaks + 1, [len(text) + 1]])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, line: int) -> str:
        return self.text[self.starts[line] : self.starts[line + 1] - 1].decode()

    def __iter__(self) -> Iterator[str]:
        return (self.text[start : end - 1].decode() for start, end in pairwise(self.starts.tolist()))


class Definitions:
    """By sense: WordNet's and then each extension's, but for those that are `reworded`."""

    def __init__(self, parts: Sequence[Lines | list[str]], reworded: Mapping[int, str]) -> None:
        self.parts, self.reworded = parts, reworded

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __getitem__(self, row: SupportsIndex) -> str:
        sense = int(row)
        if sense in self.reworded:
            return self.reworded[sense]
        for part in self.parts:
            if sense < len(part):
                return part[sense]
            sense -= len(part)
        raise IndexError(row)

    def __iter__(self) -> Iterator[str]:
        return (self.reworded.get(sense, text) for sense, text in enumerate(chain(*self.parts)))
