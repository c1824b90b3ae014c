"""The encoder as training starts it: some layers of a small sentence model."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.packing import pack_nibbles, pack_strings
from lexsem.models.terms.encoder import Encoder, EncoderConfig
from lexsem.training.teachers import SMALL_EMBEDDER, pretrained

LAYERS = [0, 1, 4, 5]  # of the sentence model's six. These four keep its vectors best
POSITIONS = 64
RENAMED = {
    "mix": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "norm2": "output.LayerNorm",
}


class Student(Encoder):
    """An encoder whose word pieces can be trained. `rounded` gives the one that a bundle holds."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.table = nn.Parameter(torch.zeros(config.vocabulary, config.width))

    def piece_vectors(self, ids: Tensor) -> Tensor:
        return F.embedding(ids, self.table)

    @torch.no_grad()
    def rounded(self) -> Encoder:
        state, encoder = self.state_dict(), Encoder(self.config)
        table = state.pop("table")
        codes, steps = pack_nibbles(table - table.mean(0))
        encoder.load_state_dict(state | {"centre": table.mean(0), "codes": codes, "steps": steps})
        return encoder.eval()

    @classmethod
    @torch.no_grad()
    def pretrained(cls, dimensions: int) -> "Student":
        tokenizer, model = pretrained(SMALL_EMBEDDER, "AutoModel")
        kept = {
            piece: row for piece, row in sorted(tokenizer.vocab.items()) if piece.isascii() and "unused" not in piece
        }
        pieces, embeddings = pack_strings(kept), model.embeddings
        sizes = {"vocabulary": len(kept), "vocabulary_bytes": len(pieces), "layers": len(LAYERS)}
        student = cls(EncoderConfig(dimensions=dimensions, positions=POSITIONS, reads_free_text=True, **sizes))
        student.configure(prior_weight=0.15)  # examples dwell on rare senses, and it must not learn to undo the prior
        student.pieces.copy_(pieces)
        student.table.copy_(embeddings.word_embeddings.weight[list(kept.values())])
        positions = embeddings.position_embeddings.weight[:POSITIONS]
        student.positions.copy_(positions + embeddings.token_type_embeddings.weight[0])
        student.norm.load_state_dict(embeddings.LayerNorm.state_dict())
        for layer, source in zip(student.layers, LAYERS, strict=True):
            theirs, state = model.encoder.layer[source].state_dict(), dict[str, Tensor]()
            for kind in ("weight", "bias"):
                state |= {f"{ours}.{kind}": theirs[f"{name}.{kind}"] for ours, name in RENAMED.items()}
                projections = [theirs[f"attention.self.{name}.{kind}"] for name in ("query", "key", "value")]
                state[f"attention.{kind}"] = torch.cat(projections)
            layer.load_state_dict(state)
        return student
