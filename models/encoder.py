"""A small transformer that reads what the dictionary cannot: unlisted terms, and sentences that pick a sense."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.network import Network
from lexsem.models.packing import unpack_nibbles, unpack_strings
from lexsem.models.space import Reading
from lexsem.models.tasks import Strict
from lexsem.models.text import key

MAX_TOKENS = 40
CONTEXT_WORDS = 10  # on each side of the term
EVIDENCE_SCALE = 10  # from cosines to log odds
ENGLISH = re.compile(r"[A-Za-z0-9]")
OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")


class EncoderConfig(Strict):
    dimensions: int
    vocabulary: int
    vocabulary_bytes: int
    layers: int
    width: int = 384
    heads: int = 12
    context_weight: float = 1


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


def is_readable(form: str) -> bool:
    return bool(ENGLISH.search(form)) and not OTHER_SCRIPT.search(form)


def by_text(states: Tensor, runs: Counter[int]) -> list[Tensor]:
    """Cut (tokens, width) into one (texts, length, width) for each length. `runs` counts the texts of each."""
    pieces = states.split([length * count for length, count in runs.items()])
    return [piece.unflatten(0, (-1, length)) for piece, length in zip(pieces, runs, strict=True)]


class Layer(nn.Module):
    """BERT's layer, over unpadded texts."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def attend(self, projected: Tensor) -> Tensor:
        """On texts this short, plain products are three times as fast as PyTorch's fused attention."""
        queries, keys, values = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights: Tensor = (queries @ keys.mT / math.sqrt(keys.shape[-1])).softmax(-1)
        return torch.matmul(weights, values).transpose(1, 2).flatten(2).flatten(0, 1)

    def forward(self, states: Tensor, runs: Counter[int]) -> Tensor:
        attended = [self.attend(run) for run in by_text(self.attention(states), runs)]
        states = self.norm1(states + self.mix(torch.cat(attended)))
        output: Tensor = self.norm2(states + self.contract(F.gelu(self.expand(states))))
        return output


class Encoder(Network[EncoderConfig]):
    config_type = EncoderConfig
    levels = 31

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        width = config.width
        self.pieces = nn.Buffer(torch.zeros(config.vocabulary_bytes, dtype=torch.uint8))
        self.codes = nn.Buffer(torch.zeros(config.vocabulary, width // 2, dtype=torch.uint8))
        self.steps = nn.Buffer(torch.ones(width))
        self.centre = nn.Buffer(torch.zeros(width))
        self.positions = nn.Parameter(torch.zeros(MAX_TOKENS, width))
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(Layer(width, config.heads) for _ in range(config.layers))
        self.to_term = nn.Linear(width, config.dimensions + 2)
        self.to_evidence = nn.Linear(width, config.dimensions)
        self.head_weight = nn.Parameter(torch.tensor(1.0))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        pieces = {piece: row for row, piece in enumerate(unpack_strings(self.pieces))}
        tokenizer = Tokenizer(models.WordPiece(pieces, unk_token="[UNK]"))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        return tokenizer

    def forward(self, texts: list[str]) -> Tensor:
        """The mean of each text's last states, (texts, width). All tokens run as one sequence, with no padding."""
        start = self.tokenizer.token_to_id("[CLS]")
        tokens = [[start, *encoding.ids][:MAX_TOKENS] for encoding in self.tokenizer.encode_batch_fast(texts)]
        order = sorted(range(len(texts)), key=lambda row: len(tokens[row]))
        runs = Counter(len(tokens[row]) for row in order)
        flat = [
            [piece for row in order for piece in tokens[row]],
            [at for row in order for at in range(len(tokens[row]))],
        ]
        ids, places = torch.tensor(flat, device=self.codes.device)
        states = self.norm(
            unpack_nibbles(self.codes[ids], self.steps) + self.centre + F.embedding(places, self.positions)
        )
        states = states.to(next(self.layers.parameters()).dtype)
        for layer in self.layers:
            states = layer(states, runs)
        return torch.cat([run.float().mean(1) for run in by_text(states, runs)])[torch.tensor(order).argsort()]

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        vectors, evidence = (self.steps.new_zeros(len(readings), self.config.dimensions) for _ in range(2))
        kept = self.steps.new_tensor([reading.listed for reading in readings])
        word_logits = 20 * kept - 10
        terms = {row: r.form for row, r in enumerate(readings) if not r.listed and is_readable(r.form)}
        sentences = {
            row: f"{r.form}: {around(r.form, r.context)}" for row, r in enumerate(readings) if r.context and r.entry
        }
        if terms or sentences:
            pooled, rows = self([*terms.values(), *sentences.values()]), list(terms)
            output = self.to_term(pooled[: len(terms)]).float()
            share = output[:, -2].sigmoid() * kept.new_tensor([readings[row].entry > 0 for row in rows])
            vectors[rows], kept[rows], word_logits[rows] = (1 - share[:, None]) * output[:, :-2], share, output[:, -1]
            evidence[rows] = EVIDENCE_SCALE * self.head_weight * output[:, :-2]
            evidence[list(sentences)] += (
                EVIDENCE_SCALE * self.config.context_weight * self.to_evidence(pooled[len(terms) :]).float()
            )
        return Encoded(vectors, kept, word_logits, evidence)
