"""A small transformer that reads what the dictionary cannot: unlisted terms, and sentences that pick a sense."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn

from lexsem.models.network import Network, by_length
from lexsem.models.packing import unpack_nibbles, unpack_strings
from lexsem.models.space import Reading
from lexsem.models.tasks import Strict
from lexsem.models.text import key

MAX_TOKENS = 40
CONTEXT_WORDS = 10  # on each side of the term
ENGLISH = re.compile(r"[a-z0-9]")
OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")


class EncoderConfig(Strict):
    dimensions: int
    vocabulary: int
    vocabulary_bytes: int
    layers: int
    width: int = 384
    heads: int = 12
    hint_weight: float = 20


class Encoded(NamedTuple):
    """One row for each reading. A term's vector is `kept` times its dictionary sense's, plus `vectors`."""

    vectors: Tensor
    kept: Tensor
    word_logits: Tensor  # the log odds that the text is English and not noise
    evidence: Tensor  # its dot product with a sense's vector adds to that sense's log odds


def around(form: str, context: str) -> str:
    """The words of `context` near the best match for `form`, which may be inflected there."""
    words, stem = key(context).split(), form.lower().split(" ")[0]
    prefixes = (stem[:length] for length in range(len(stem), 0, -1))
    at = next((at for prefix in prefixes for at, word in enumerate(words) if word.lstrip("\"'(").startswith(prefix)), 0)
    return " ".join(words[max(0, at - CONTEXT_WORDS) : at + CONTEXT_WORDS + 1])


class Encoder(Network[EncoderConfig]):
    config_type = EncoderConfig

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        width = config.width
        self.pieces = nn.Buffer(torch.zeros(config.vocabulary_bytes, dtype=torch.uint8))
        self.codes = nn.Buffer(torch.zeros(config.vocabulary, width // 2, dtype=torch.uint8))
        self.steps = nn.Buffer(torch.ones(width))
        self.centre = nn.Buffer(torch.zeros(width))
        self.positions = nn.Parameter(torch.zeros(MAX_TOKENS, width))
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, config.heads, 4 * width, 0, "gelu", 1e-12, batch_first=True)
            for _ in range(config.layers)
        )
        self.to_term = nn.Linear(width, config.dimensions + 2)
        self.to_evidence = nn.Linear(width, config.dimensions)
        self.head_weight = nn.Parameter(torch.tensor(1.0))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        pieces = {piece: row for row, piece in enumerate(unpack_strings(self.pieces))}
        tokenizer = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        return tokenizer

    def pool(self, ids: Tensor) -> Tensor:
        """(texts, tokens) to (texts, width)."""
        ids = ids.to(self.codes.device)
        states: Tensor = unpack_nibbles(self.codes[ids], self.steps) + self.centre + self.positions[: ids.shape[1]]
        states = self.norm(states).to(next(self.layers.parameters()).dtype)
        for layer in self.layers:
            states = layer(states)
        return states.float().mean(1)

    def forward(self, texts: list[str]) -> Tensor:
        start: Any = self.tokenizer.token_to_id("[CLS]")
        tokens = [[start, *encoding.ids][:MAX_TOKENS] for encoding in self.tokenizer.encode_batch_fast(texts)]
        return by_length(tokens, self.pool)

    def encode(self, readings: Sequence[Reading], hints: Tensor | None) -> Encoded:
        """`hints` has a vector for each reading with a hint, in order."""
        vectors, evidence = (self.steps.new_zeros(len(readings), self.config.dimensions) for _ in range(2))
        kept = self.steps.new_tensor([reading.listed for reading in readings])
        word_logits = 20 * kept - 10
        forms = {row: reading.form.lower() for row, reading in enumerate(readings) if not reading.listed}
        if rows := [row for row, form in forms.items() if ENGLISH.search(form) and not OTHER_SCRIPT.search(form)]:
            output = self.to_term(self([forms[row] for row in rows])).float()
            share = output[:, -2].sigmoid() * kept.new_tensor([readings[row].entry > 0 for row in rows])
            vectors[rows], kept[rows], word_logits[rows] = (1 - share[:, None]) * output[:, :-2], share, output[:, -1]
            evidence[rows] = 10 * self.head_weight * output[:, :-2]
        if rows := [row for row, reading in enumerate(readings) if reading.context and reading.entry]:
            texts = [f"{readings[row].form}: {around(readings[row].form, readings[row].context)}" for row in rows]
            evidence[rows] += 10 * self.to_evidence(self(texts)).float()
        if hints is not None:
            evidence[[row for row, reading in enumerate(readings) if reading.hint]] += self.config.hint_weight * hints
        return Encoded(vectors, kept, word_logits, evidence)
