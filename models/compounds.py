"""The networks of the compound paper (Inoue, Matsuyoshi and Utsumi), with its section and equation numbers."""

import torch
from torch import Tensor, nn

from lexsem.models.network import perceptron
from lexsem.models.tasks import Strict


class SequenceConfig(Strict):
    dimensions: int
    outputs: int
    lstm: int  # both directions together
    hidden: int
    input_dropout: float
    dropout: float


def label_weight(r: Tensor) -> Tensor:
    """w_L of equation 1: frequent paraphrases, whose r is small, are learned from the label."""
    return torch.sigmoid(5 - r)


class PooledLSTM(nn.Module):
    """Frozen vectors, a biLSTM, weighted pooling and a perceptron."""

    def __init__(self, config: SequenceConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.input_dropout)
        self.lstm = nn.LSTM(config.dimensions, config.lstm // 2, batch_first=True, bidirectional=True)
        self.perceptron = perceptron(config.lstm, config.hidden, config.outputs, config.dropout)

    def classify(self, vectors: list[Tensor], weights: Tensor) -> Tensor:
        """A list of (batch, dimensions) and its (batch, length) weights, to (batch, outputs) logits."""
        # A space's vectors have about unit length, and GloVe's, which the paper's settings suit, about 6.
        states, _ = self.lstm(self.dropout(6 * torch.stack(vectors, dim=1)))
        logits: Tensor = self.perceptron((weights[..., None] * states).sum(1))
        return logits


class RelationClassifier(PooledLSTM):
    """Section 2.1: mean pooling over (modifier, head)."""

    def forward(self, modifiers: Tensor, heads: Tensor) -> Tensor:
        return self.classify([modifiers, heads], heads.new_full((1, 2), 0.5))


class Paraphraser(PooledLSTM):
    """Section 2.2: chooses a template from (modifier, label word, head)."""

    def forward(self, modifiers: Tensor, labels: Tensor, heads: Tensor, w_l: Tensor) -> Tensor:
        w_m = w_h = (1 - w_l) / 2  # (1)
        return self.classify([modifiers, labels, heads], torch.stack([w_m, w_l, w_h], dim=1))
