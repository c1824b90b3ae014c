"""The networks of Word2Attr (Hasegawa, Kobayashi and Hayashi), with the paper's section and equation numbers."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.network import perceptron

Inputs = Literal["a", "f", "f+a", "z"]  # the attributes, the embedding, both, or unnamed attributes' logits


class LayerConfig(Strict):
    dimensions: int
    outputs: int
    hidden: int
    dropout: float = 0
    l1_input: bool = False


def standardised(vectors: Tensor, l1: bool) -> Tensor:
    """Bring components to about unit size. The constant only rescales the first layer's weights."""
    dimensions = vectors.shape[-1]
    return F.normalize(vectors, p=1, dim=-1) * dimensions if l1 else vectors * float(dimensions**0.5)


class WordLayer(nn.Module):
    """One hidden layer from a word's vector to logits: of its attributes (4.2.1), or of its category (4.2.2)."""

    def __init__(self, config: LayerConfig) -> None:
        super().__init__()
        self.config = config
        self.dropout = nn.Dropout(config.dropout)
        self.layers = perceptron(config.dimensions, config.hidden, config.outputs, config.dropout)

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.dropout(standardised(vectors, self.config.l1_input)))
        return logits

    def units(self, vectors: Tensor) -> Tensor:
        """The hidden layer's."""
        return F.relu(self.layers[0](standardised(vectors, self.config.l1_input)))


class SemanticLayer(nn.Module):
    """The gated pair classifier (4.3.2). `extra` features join at the last hidden layer."""

    def __init__(self, *, inputs: int, hidden: int, outputs: int, extra: int = 0) -> None:
        super().__init__()
        self.gate1, self.gate2 = nn.Linear(inputs, inputs), nn.Linear(inputs, inputs)
        self.map1, self.map2 = nn.Linear(inputs, hidden), nn.Linear(inputs, hidden)
        self.hidden = nn.Linear(hidden + extra, hidden)
        self.output = nn.Linear(hidden, outputs)

    def forward(self, x1: Tensor, x2: Tensor, *extra: Tensor) -> Tensor:
        """(..., inputs) twice, to (..., outputs)."""
        g1, g2 = self.gate1(x1).sigmoid(), self.gate2(x2).sigmoid()  # (1)
        masked1, masked2 = x1 * g2, x2 * g1  # (2), (3)
        m1, m2 = self.map1(masked1).tanh(), self.map2(masked2).tanh()  # (4)
        d = m1 * m2  # (5)
        h = self.hidden(torch.cat([d, *extra], dim=-1)).tanh()  # (6)
        y: Tensor = self.output(h)  # (7)
        return y


class Word2Attr(nn.Module):
    """Figure 1: one attribute layer, shared by both words, under the semantic layer."""

    def __init__(self, layer: LayerConfig, *, inputs: Inputs, hidden: int, outputs: int, extra: int = 0) -> None:
        super().__init__()
        self.inputs = inputs
        self.attribute_layer = WordLayer(layer)
        size = layer.dimensions * ("f" in inputs) + layer.outputs * (inputs != "f")
        self.semantic_layer = SemanticLayer(inputs=size, hidden=hidden, outputs=outputs, extra=extra)

    def features(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """A word's input to the semantic layer, and its attribute logits."""
        logits = self.attribute_layer(vectors)
        parts = {"f": standardised(vectors, self.attribute_layer.config.l1_input), "a": logits.sigmoid(), "z": logits}
        return torch.cat([parts[name] for name in self.inputs.split("+")], dim=-1), logits

    def forward(self, vectors1: Tensor, vectors2: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The relation logits, and each word's attribute logits."""
        (x1, attributes1), (x2, attributes2) = self.features(vectors1), self.features(vectors2)
        return self.semantic_layer(x1, x2), attributes1, attributes2
