"""The papers' way from terms to vectors: a table of word vectors."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from lexsem.models.packing import unpack_strings
from lexsem.models.space import Reading, Space, Terms


class WordVectors(Space):
    """One vector a word, row 0 being zero. A phrase that the table lacks is the mean of its words."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__(unpack_strings(tensors["forms"]))
        self.table = nn.Buffer(tensors["table"])
        self.dimensions = self.table.shape[1]

    def compose(self, form: str) -> Tensor:
        entries = [entry for word in form.split() if (entry := self.find(word)[0])]
        return self.table[entries or [0]].float().mean(0)

    def embed(self, readings: Sequence[Reading]) -> Terms:
        entries = torch.tensor([[reading.entry] for reading in readings], device=self.table.device)
        vectors = self.table[entries].float()
        for row, reading in enumerate(readings):
            if not reading.listed:
                vectors[row, 0] = self.compose(reading.form)
        return Terms(self, readings, vectors[:, 0].any(1).tolist(), entries, torch.ones_like(vectors[..., 0]), vectors)

    def names(self, candidates: Tensor) -> Iterable[tuple[str, None]]:
        return [(self.forms[entry], None) for entry in candidates.tolist()]
