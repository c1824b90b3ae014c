"""The networks of the compound paper (Inoue, Matsuyoshi and Utsumi), with its section and equation numbers."""

import torch
from torch import Tensor, nn

from lexsem.models.config import Strict
from lexsem.models.runtime.network import perceptron

INPUT_SCALE = 6  # a space's vectors have about unit length, and GloVe's, which the paper's settings suit, about 6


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


class Unrolled(nn.Module):
    """A trained biLSTM as two linear layers, which can be served in low precision. Both directions step together.

    tanh(x) is computed as 2 sigmoid(2x) - 1, which is several times as fast, and shares a call with the gates.
    """

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        size, weights = lstm.hidden_size, lstm.state_dict()
        gate_scales = torch.tensor([1.0, 1, 2, 1])  # input, forget, candidate and output. Only the third has a tanh
        doubled = gate_scales.repeat_interleave(size).repeat(2)[:, None]
        ih, hh, bias_ih, bias_hh = (
            (weights[f"{name}_l0"], weights[f"{name}_l0_reverse"])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        self.inputs, self.recurrent = nn.Linear(lstm.input_size, 8 * size), nn.Linear(2 * size, 8 * size, bias=False)
        self.load_state_dict({
            "inputs.weight": doubled * torch.cat(ih),
            "inputs.bias": doubled[:, 0] * (torch.cat(bias_ih) + torch.cat(bias_hh)),
            "recurrent.weight": doubled * torch.block_diag(*hh),
        })  # fmt: skip

    def forward(self, vectors: Tensor) -> tuple[Tensor, None]:
        """As `nn.LSTM`: (batch, length, dimensions) to (batch, length, states)."""
        ahead, back = (half.unbind(1) for half in self.inputs(vectors).chunk(2, dim=2))
        states: list[Tensor] = []
        cell = vectors.new_zeros(())  # twice the LSTM's own
        for halves in zip(ahead, reversed(back), strict=True):
            gates = torch.cat(halves, dim=1)
            if states:
                gates += self.recurrent(states[-1].flatten(1))
            input_gate, forget_gate, candidate, output_gate = gates.sigmoid_().view(len(gates), 2, 4, -1).unbind(2)
            cell = (forget_gate * cell).addcmul_(input_gate, candidate, value=4).sub_(input_gate, alpha=2)
            states.append(output_gate.neg().addcmul_(output_gate, cell.sigmoid(), value=2))
        ahead_states, back_states = torch.stack(states, dim=1).unbind(2)
        return torch.cat([ahead_states, back_states.flip(1)], dim=2), None


class PooledLSTM(nn.Module):
    """Frozen vectors, a biLSTM, weighted pooling and a perceptron."""

    def __init__(self, config: SequenceConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.input_dropout)
        self.lstm: nn.Module = nn.LSTM(config.dimensions, config.lstm // 2, batch_first=True, bidirectional=True)
        self.perceptron = perceptron(config.lstm, config.hidden, config.outputs, config.dropout)

    def unroll(self) -> None:
        assert isinstance(self.lstm, nn.LSTM)
        self.lstm = Unrolled(self.lstm).requires_grad_(False)

    def classify(self, vectors: list[Tensor], weights: Tensor) -> Tensor:
        """A list of (batch, dimensions) and its (..., batch, length) weights, to (..., batch, outputs) logits."""
        states, _ = self.lstm(self.dropout(INPUT_SCALE * torch.stack(vectors, dim=1)))
        logits: Tensor = self.perceptron((weights[..., None] * states).sum(-2))
        return logits


class RelationClassifier(PooledLSTM):
    """Section 2.1: mean pooling over (modifier, head)."""

    def forward(self, modifiers: Tensor, heads: Tensor) -> Tensor:
        return self.classify([modifiers, heads], heads.new_full((1, 2), 0.5))


class Paraphraser(PooledLSTM):
    """Section 2.2: chooses a template from (modifier, label word, head)."""

    def forward(self, modifiers: Tensor, labels: Tensor, heads: Tensor, w_l: Tensor) -> Tensor:
        w_m = w_h = (1 - w_l) / 2  # (1)
        return self.classify([modifiers, labels, heads], torch.stack([w_m, w_l, w_h], dim=-1))
