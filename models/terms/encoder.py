"""A small transformer that reads what the dictionary cannot: unlisted terms, and sentences that pick a sense."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.config import Strict
from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import Linear, Network, chunks
from lexsem.models.runtime.packing import unpack_nibbles, unpack_strings
from lexsem.models.runtime.precision import reduce_precision, sampled
from lexsem.models.terms.context import around
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.word_pieces import WordPieceTokenizer

MAX_TOKENS = 40
TEXTS_IN_CACHE = 64  # on a CPU, the states of more than these spill from a core's own cache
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
        self.attention, self.mix = Linear(width, 3 * width), Linear(width, width)
        self.expand, self.contract = Linear(width, 4 * width), Linear(4 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-12), nn.LayerNorm(width, eps=1e-12)

    def attend(self, projected: Tensor) -> Tensor:
        queries, keys, values = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2).flatten(0, 1)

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
        self.to_term = Linear(width, config.dimensions + 2)
        self.to_evidence = Linear(width, config.dimensions)
        self.head_weight = nn.Parameter(torch.tensor(1.0))

    @cached_property
    def tokenizer(self) -> WordPieceTokenizer:
        return WordPieceTokenizer(unpack_strings(self.pieces))

    def to_serve(self, device: torch.device) -> Self:
        words = [piece for piece in unpack_strings(self.pieces) if piece.isalpha()][::300]
        phrases = [" ".join(words[at : at + 1 + at % 3]) for at in range(0, len(words), 2)]
        readings = [Reading(phrase, phrase, 0, False) for phrase in phrases]
        reduce_precision(self, device, self.levels, sampled(self, lambda: self.encode(readings)))
        return self.to(device)

    def forward(self, texts: list[str]) -> Tensor:
        """The mean of each text's last states, (texts, width)."""
        device = self.codes.device
        tokens = [self.tokenizer.encode(text)[:MAX_TOKENS] for text in texts]
        order = np.argsort([len(pieces) for pieces in tokens], kind="stable")
        batches = chunks([tokens[row] for row in order], TEXTS_IN_CACHE if device.type == "cpu" else len(tokens))
        return torch.cat([self.pool(batch) for batch in batches]).index_select(0, upload(order.argsort(), device))

    def pool(self, tokens: Sequence[list[int]]) -> Tensor:
        """Texts in order of length run as one sequence, with no padding."""
        runs = Counter(map(len, tokens))
        flat = [
            [piece for pieces in tokens for piece in pieces],
            [at for pieces in tokens for at in range(len(pieces))],
        ]
        ids, places = upload(flat, self.codes.device)
        states = self.norm(
            unpack_nibbles(self.codes.index_select(0, ids), self.steps)
            + self.centre
            + F.embedding(places, self.positions)
        )
        for layer in self.layers:
            states = layer(states, runs)
        return torch.cat([run.float().mean(1) for run in by_text(states, runs)])

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        terms = [r.form if not r.listed and is_readable(r.form) else "" for r in readings]
        sentences = [f"{r.form}: {around(r.form, r.context)}" if r.in_sentence and r.entry else "" for r in readings]
        row = {text: at for at, text in enumerate(dict.fromkeys(filter(None, terms + sentences)))}
        pooled = self(list(row)) if row else self.centre[None]
        facts = [
            (r.listed, r.entry > 0, row.get(term, -1), row.get(sentence, -1))
            for r, term, sentence in zip(readings, terms, sentences, strict=True)
        ]
        listed, has_head, term_row, sentence_row = upload(facts, pooled.device).T
        is_term = term_row >= 0
        output = self.to_term(pooled[term_row]).float()
        predicted = output[:, :-2] * is_term[:, None]
        kept = torch.where(is_term, output[:, -2].sigmoid() * has_head, listed)
        evidence = EVIDENCE_SCALE * self.head_weight * predicted
        if any(sentences):
            weights = EVIDENCE_SCALE * self.config.context_weight * (sentence_row[:, None] >= 0)
            evidence = evidence + weights * self.to_evidence(pooled[sentence_row]).float()
        word_logits = torch.where(is_term, output[:, -1], 20 * listed - 10)
        return Encoded((1 - kept[:, None]) * predicted, kept, word_logits, evidence)
