"""BERT's layers, over texts that are laid end to end with no padding."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import Linear
from lexsem.models.terms.word_pieces import Tokens


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.expand, self.contract = Linear(width, 4 * width), Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def attend(self, projected: Tensor, length: int) -> Tensor:
        """Within each of some texts of one length: (tokens, 3 * width) to (tokens, width)."""
        by_head = projected.view(len(projected) // length, length, 3, self.heads, -1)
        queries, keys, values = by_head.permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).reshape(len(projected), -1)

    def forward(self, states: Tensor, lengths: Counter[int]) -> Tensor:
        """`states` is (tokens, width), for texts in order of length. `lengths` counts the texts of each."""
        runs = self.attention(states).split([length * count for length, count in lengths.items()])
        attended = torch.cat([self.attend(run, length) for run, length in zip(runs, lengths, strict=True)])
        states = self.norm1(states + self.mix(attended))
        output: Tensor = self.norm2(states + self.contract(F.gelu(self.expand(states))))
        return output


class WordStates(NamedTuple):
    """Mean states, each (texts, width)."""

    own: Tensor  # of the words in question
    rest: Tensor  # of their text's other tokens, or zero if there are none

    def take(self, rows: Tensor) -> "WordStates":
        return WordStates(self.own[rows], self.rest[rows])


class States(NamedTuple):
    """The last layer's state of every token of some texts."""

    values: Tensor  # (tokens, width)
    tokens: list[Tokens]
    starts: NDArray[np.int64]  # the row of each text's first token

    def of_text(self, text: int) -> tuple[int, int]:
        """A span: its first row, and how many it has."""
        return self.starts[text], len(self.tokens[text].ids)

    def of_words(self, text: int, words: range) -> tuple[int, int]:
        """The span of some words of a text, or of the whole text if they lie beyond what was read."""
        word_starts = self.tokens[text].word_starts
        first, end = (word_starts[min(word, len(word_starts) - 1)] for word in (words.start, words.stop))
        return (self.starts[text] + first, end - first) if end > first else self.of_text(text)

    def word_means(self, texts: Sequence[int], words: Sequence[range]) -> "WordStates":
        """For some words of each of those texts."""
        own, whole = np.array(list(map(self.of_words, texts, words))), np.array(list(map(self.of_text, texts)))
        inside, everything = self.means(np.concatenate([own, whole])).chunk(2)
        counts, totals = upload([own[:, 1:], whole[:, 1:]], inside.device)
        return WordStates(inside, (totals * everything - counts * inside) / (totals - counts).clamp(min=1))

    def means(self, spans: ArrayLike) -> Tensor:
        """(spans, width)"""
        firsts, counts = np.transpose(spans)
        offsets = counts.cumsum() - counts
        rows = np.arange(counts.sum()) + np.repeat(firsts - offsets, counts)
        index = upload(np.concatenate([rows, offsets]), self.values.device)
        return F.embedding_bag(index[: len(rows)], self.values, index[len(rows) :], mode="mean")
