"""The attributes that the pair network reads: the `a` of Word2Attr's f+a."""

from torch import Tensor, nn

from lexsem.models.config import Strict
from lexsem.models.papers.word2attr import LayerConfig, WordLayer
from lexsem.models.runtime.network import Linear


class ReadAttributes(Strict):
    layer: LayerConfig
    names: list[str]  # of the layer's outputs


class AttributeReader(nn.Module):
    """`layer` is the served attribute layer, less the outputs that tell least about kinds.

    Its weights are stored with the pair network too, so that a bundle whose attributes are retrained still answers.
    """

    def __init__(self, config: ReadAttributes, *, inputs: int, extra: int) -> None:
        super().__init__()
        self.layer = WordLayer(config.layer)
        self.to_inputs = Linear(len(config.names), inputs, bias=False)
        self.shared, self.lacking = (Linear(len(config.names), extra, bias=False) for _ in range(2))

    def forward(self, vectors: Tensor) -> Tensor:
        """The probability of each attribute, (..., attributes)."""
        logits: Tensor = self.layer(vectors)
        return logits.sigmoid()

    def compare(self, attributes: Tensor) -> Tensor:
        """From (2, pairs, attributes) to (2, pairs, extra): what each term has of the other's, and what it lacks."""
        shared = attributes[0] * attributes[1]
        compared: Tensor = self.shared(shared) + self.lacking(attributes.flip(0) - shared)
        return compared
