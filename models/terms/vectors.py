"""The papers' way from terms to vectors: a table of word vectors."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from lexsem.models.api.results import Source
from lexsem.models.errors import InputError
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.packing import unpack_strings
from lexsem.models.terms import sense_ids
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Space, Terms


def subword_hashes(word: str, shortest: int, longest: int) -> Iterator[int]:
    """fastText's hash of each character n-gram: FNV-1a, with its bytes read as signed."""
    marked = f"<{word}>"
    for size in range(max(shortest, 1), longest + 1):
        edge = size == 1  # a bracket alone is no n-gram
        for start in range(edge, len(marked) - size + 1 - edge):
            hashed = 2166136261
            for byte in memoryview(marked[start : start + size].encode()).cast("b"):
                hashed = (hashed ^ byte) * 16777619 & 0xFFFFFFFF
            yield hashed


class WordVectors(Space):
    """One vector a word, row 0 being zero. A phrase that the table lacks is the mean of its words.

    A word that it lacks is the mean of its subwords if the vectors are fastText's, and otherwise unknown.
    """

    table: Tensor  # (forms, dimensions)

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__(unpack_strings(tensors["forms"]))
        self.table = nn.Buffer(tensors["table"])
        self.subwords = nn.Buffer(tensors.get("subwords", self.table[:0]))
        self.subword_sizes: list[int] = tensors["subword_sizes"].tolist() if len(self.subwords) else []
        self.dimensions = self.table.shape[1]

    def read(self, text: str, context: str = "", pos: str | None = None) -> Reading:
        reading = super().read(text, context, pos)
        if not reading.listed and sense_ids.parse(text):
            raise InputError(f"{text.strip()!r} is a sense id, and word vectors have no senses.", "unknown_sense")
        return reading

    def sense_vectors(self, senses: Tensor) -> Tensor:
        return torch.embedding(self.table, senses).float()

    def word_vector(self, word: str) -> Tensor | None:
        if entry := self.find(word)[0]:
            return self.table[entry].float()
        if not self.subword_sizes or not any(map(str.isalpha, word)):
            return None
        buckets = [hashed % len(self.subwords) for hashed in subword_hashes(word.lower(), *self.subword_sizes)]
        return self.subwords[buckets].float().mean(0) if buckets else None

    def compose(self, form: str) -> Tensor:
        vectors = [vector for vector in map(self.word_vector, form.split()) if vector is not None]
        return torch.stack(vectors).mean(0) if vectors else self.table[0].float()

    def embed(self, readings: Sequence[Reading]) -> Terms:
        device = self.table.device
        entries, adjustment = (
            upload([[reading.entry] for reading in readings], device),
            self.no_adjustment(len(readings)),
        )
        for row, reading in enumerate(readings):
            if not reading.listed:
                adjustment.kept[row], adjustment.shifts[row] = 0, self.compose(reading.form)
        known = [
            reading.listed or shifted
            for reading, shifted in zip(readings, adjustment.shifts.any(1).tolist(), strict=True)
        ]
        weights = torch.ones_like(adjustment.kept)
        return Terms(self, readings, known, entries, weights, adjustment, weights)

    def names(self, candidates: Tensor) -> Iterable[tuple[str, None, Source]]:
        return [(self.forms[entry], None, "lexicon") for entry in candidates.tolist()]
