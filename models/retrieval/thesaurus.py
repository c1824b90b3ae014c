"""What looking outward from a word needs beyond the lexicon: how words are known and spelt, and links between them."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lexsem.models.runtime.packing import deflate, inflate, pack_text, text_bytes, unpack_text
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.text import Case, key

LinkType = Literal["synonym", "antonym", "hyponym", "meronym", "holonym"]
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


class LinkLines(Mapping[int, str]):
    """The packed links of each sense. They stay in one run of bytes, which takes far less memory than a dict."""

    def __init__(self, text: bytes) -> None:
        self.text, self.senses, self.starts = text + b"\n", array("i"), array("i")
        for found in re.finditer(rb"(?m)^(\d+) ", text):
            self.senses.append(int(found[1]))
            self.starts.append(found.end())

    def __getitem__(self, sense: int) -> str:
        at = bisect_left(self.senses, sense)
        if at == len(self.senses) or self.senses[at] != sense:
            raise KeyError(sense)
        return self.text[self.starts[at] : self.text.index(b"\n", self.starts[at])].decode()

    def __iter__(self) -> Iterator[int]:
        return iter(self.senses)

    def __len__(self) -> int:
        return len(self.senses)


@dataclass
class Thesaurus:
    tensors: dict[str, Tensor]

    @classmethod
    def of(cls, *, shares: NDArray[np.float64], spellings: Iterable[str], links: dict[LinkType, Links]) -> "Thesaurus":
        percentages = (100 * shares).round().astype(np.uint8)
        tensors = {"shares": deflate(percentages.tobytes()), "spellings": pack_text(sorted(spellings))}
        for name, table in links.items():
            lines = (" ".join([str(sense), *map(Link.packed, sorted(table[sense]))]) for sense in sorted(table))
            tensors[name] = pack_text(lines)
        return cls(tensors)

    @property
    def shares(self) -> NDArray[np.float32]:
        """Of its score, what each stored candidate keeps, by how well people know it. It is 0 if no list offers it."""
        return (np.frombuffer(inflate(self.tensors["shares"]), np.uint8) / 100).astype(np.float32)

    @cached_property
    def spellings(self) -> dict[tuple[str, int], str]:
        """By form and case, where those two do not give the spelling: `iPad`, `T-shirt`."""
        return {(key(text), Case.of(text)): text for text in unpack_text(self.tensors["spellings"])}

    @cached_property
    def lines(self) -> dict[str, LinkLines]:
        return {name: LinkLines(text_bytes(self.tensors[name])) for name in get_args(LinkType)}

    def links(self, link_type: str, sense: int) -> list[Link]:
        return list(map(Link.unpack, self.lines[link_type].get(sense, "").split()))
