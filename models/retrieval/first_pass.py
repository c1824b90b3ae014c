"""Rough scores of properties for all of a vocabulary's scanned rows, in one matrix product."""

import numpy as np
import torch
from torch import Tensor

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.norms import NormsLayer, closeness
from lexsem.models.retrieval.vocabulary import Vocabulary

TABLE_CELLS = 2_400_000  # rows times components, so a smaller vocabulary keeps more components
LEAST_COMPONENTS = 96
SAMPLED_ROWS = 4096  # at most, to find the principal axes
REMEMBERED_COLUMNS = 64


class FirstPass:
    """Holds the attribute layer's hidden units for each row, as their principal components.

    It is built from the weights at hand, so it stays right when they are trained again.
    """

    def __init__(self, model: AttributeModel, vocabulary: Vocabulary) -> None:
        units, rows = model.attribute_layer.units, np.arange(vocabulary.scanned)
        sample = units(vocabulary.vectors(rows[:: 1 + len(rows) // SAMPLED_ROWS]))
        components = max(LEAST_COMPONENTS, TABLE_CELLS // len(rows))
        self.axes = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -components:].contiguous()
        self.table = vocabulary.tabulate(lambda vectors: units(vectors) @ self.axes)
        self.own_columns: dict[int, Tensor] = {}

    def logits(self, weights: Tensor) -> Tensor:
        """(properties, rows), from each property's weights over the hidden units and a constant."""
        return torch.addmm(weights[:, -1:], weights[:, :-1] @ self.axes, self.table)

    def own_estimates(self, layer: NormsLayer, vocabulary: Vocabulary, column: int) -> Tensor:
        """(rows): for one of the attributes that a user has trained, which the hidden units know nothing of."""

        def estimates(vectors: Tensor) -> Tensor:
            return (
                closeness(layer.points(vectors), layer.centres) @ layer.weights[:, column, None] + layer.means[column]
            )

        if (found := self.own_columns.get(column)) is None:
            found = vocabulary.tabulate(estimates)[0].clamp(0, 1)
            self.own_columns = dict([*self.own_columns.items(), (column, found)][-REMEMBERED_COLUMNS:])
        return found
