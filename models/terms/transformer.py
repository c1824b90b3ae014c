"""BERT's layers, over texts that are laid end to end with no padding."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.devices import upload_arrays
from lexsem.models.runtime.network import Linear
from lexsem.models.terms.sense_table import sum_rows
from lexsem.models.terms.word_pieces import Tokens


def attend(projected: Tensor, lengths: Counter[int], heads: int) -> Tensor:
    """Within each text: (tokens, 3 * width) to (tokens, width)."""
    attended = []
    for run, length in zip(projected.split([size * count for size, count in lengths.items()]), lengths, strict=True):
        queries, keys, values = run.view(lengths[length], length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        attended.append(F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).reshape(len(run), -1))
    return torch.cat(attended)


@np.errstate(under="ignore")
def attend_on_host(projected: Tensor, lengths: Counter[int], heads: int) -> Tensor:
    """The same, without gradients. On matrices this small, NumPy is twice as fast as PyTorch."""
    tokens = projected.numpy().reshape(projected.shape[0], 3, heads, -1)
    attended, start = np.empty_like(tokens[:, 0]), 0
    for length, count in lengths.items():
        run = slice(start, start := start + length * count)
        queries, keys, values = tokens[run].reshape(count, length, 3, heads, -1).transpose(2, 0, 3, 1, 4)
        shares = np.empty((length, count, heads, length), np.float32)  # by key first, so that the softmax vectorises
        np.matmul(keys, queries.mT, out=shares.transpose(1, 2, 0, 3))
        shares -= shares.max(0)
        shares *= keys.shape[-1] ** -0.5
        np.exp(shares, out=shares)
        shares /= shares.sum(0)
        outputs = attended[run].reshape(count, length, heads, -1).swapaxes(1, 2)
        np.matmul(shares.transpose(1, 2, 3, 0), values, out=outputs)
    return torch.from_numpy(attended.reshape(len(tokens), -1))


def gelu_on_host(values: Tensor) -> Tensor:
    """In place, in runs of rows whose lengths are powers of two: oneDNN compiles a kernel for each shape."""
    rows = values.shape[0]
    for run in values.split_with_sizes([1 << bit for bit in range(rows.bit_length()) if rows >> bit & 1]):
        torch.ops.aten.gelu_.default(run)
    return values


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.expand, self.contract = Linear(width, 4 * width), Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def forward(self, states: Tensor, lengths: Counter[int]) -> Tensor:
        """`states` is (tokens, width), for texts in order of length. `lengths` counts the texts of each."""
        projected = self.attention(states)
        on_host = projected.is_cpu and projected.dtype == torch.float32 and not projected.requires_grad
        attended = (attend_on_host if on_host else attend)(projected, lengths, self.heads)
        states = self.norm1(states + self.mix(attended))
        units = (gelu_on_host if on_host else F.gelu)(self.expand(states))
        output: Tensor = self.norm2(states + self.contract(units))
        return output


class WordStates(NamedTuple):
    """Mean states, each (texts, width)."""

    own: Tensor  # of the words in question
    rest: Tensor  # of their text's other tokens, or zero if there are none


class States(NamedTuple):
    """The last layer's state of every token of some texts."""

    values: Tensor  # (tokens, width)
    tokens: list[Tokens]
    starts: list[int]  # the row of each text's first token

    def of_text(self, text: int) -> range:
        """Its rows."""
        return range(self.starts[text], self.starts[text] + len(self.tokens[text].ids))

    def of_words(self, text: int, words: range) -> range:
        """The rows of some words of a text, or of the whole text if they lie beyond what was read."""
        word_starts = self.tokens[text].word_starts
        last = len(word_starts) - 1
        whole = self.of_text(text)
        return whole[word_starts[min(words.start, last)] : word_starts[min(words.stop, last)]] or whole

    def word_means(self, texts: Sequence[int], words: Sequence[range]) -> WordStates:
        """For some words of each of those texts."""
        own, whole = list(map(self.of_words, texts, words)), map(self.of_text, texts)
        rest = (
            chain(range(text.start, inner.start), range(inner.stop, text.stop))
            for inner, text in zip(own, whole, strict=True)
        )
        return WordStates(*self.means([*own, *rest]).chunk(2))

    def means(self, bags: Iterable[Iterable[int]]) -> Tensor:
        """(bags, width): the mean of each one's rows, or zero if it has none."""
        rows, bounds = list[int](), [0]
        for bag in bags:
            rows += bag
            bounds.append(len(rows))
        edges = np.array(bounds)
        sizes = edges[1:] - edges[:-1]
        weights = np.reciprocal(sizes.repeat(sizes), dtype=np.float32)  # their sum is faster than PyTorch's own mean
        columns = np.array(rows, np.int64), edges[:-1], weights
        return sum_rows(self.values, *upload_arrays(*columns, device=self.values.device))
