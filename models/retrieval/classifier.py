"""Sorting texts into a caller's labels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lexsem.models.api.results import Classification, Scored, Term
from lexsem.models.api.tasks import Category, ClassifyOptions, LabelText
from lexsem.models.runtime.choices import Choices
from lexsem.models.runtime.ranking import ranked
from lexsem.models.terms.items import ItemReader
from lexsem.models.terms.lexicon import Lexicon


class Classifier:
    def __init__(self, reader: ItemReader) -> None:
        assert isinstance(reader.space, Lexicon)
        assert reader.space.encoder is not None
        self.encoder = reader.space.encoder

    def prepare(self, labels: Sequence[LabelText]) -> Choices[Tensor]:
        return Choices(
            "labels",
            labels,
            read=lambda label: Category.of(label).name,
            embed=self.encoder.text_vectors,
            join=torch.cat,
        )

    def answer(self, texts: list[str], labels: Tensor, options: ClassifyOptions) -> list[Classification]:
        scores = (20 * self.encoder.text_vectors(texts) @ labels.T).softmax(1)
        return [
            Classification(
                [Term(text, text.lower(), None, "encoded", 0.5)],
                [Scored(Category.of(options.labels[at]).name, score) for at, score in row],
            )
            for text, row in zip(texts, ranked(scores, options, threshold=0, top_k=1), strict=True)
        ]
