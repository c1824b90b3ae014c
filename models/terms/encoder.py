"""A small transformer that reads what the dictionary cannot: unlisted terms, words in sentences, and free text."""

import math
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
from lexsem.models.runtime.devices import upload, upload_arrays
from lexsem.models.runtime.network import Linear, Network
from lexsem.models.runtime.packing import unpack_nibbles, unpack_strings
from lexsem.models.runtime.precision import FULL_BATCH, IntegerLinear, sampled, use_eight_bits
from lexsem.models.terms.context import Passage, Words, around, passage
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.shared_reading import read_once
from lexsem.models.terms.transformer import Layer, States, WordStates
from lexsem.models.terms.word_pieces import WordPieceTokenizer

TEXT_TOKENS = 32  # the most that are read of a free text. A title names its subject within these
EVIDENCE_SCALE = 10  # from cosines to log odds
SURE_LOGIT = 10  # the log odds that a listed term is a word, and that an unreadable one is not
SAMPLE_STRIDE = 300  # one word piece in this many goes into the phrases that calibrate the eight-bit layers
ENGLISH = re.compile(r"[A-Za-z0-9]")
OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")
TEXT_WORD = re.compile(r"[^\W_]+(?:['.][^\W_]+)*[+#]*|&")
CODE = re.compile(r"(?!\d[dgk]$|[a-z]{1,4}\d$).*\d", re.IGNORECASE)  # any word with a digit, but 3D, 4K or MP3
SHORT_TEXT = 5  # words. Numbers in a longer text are sizes and codes


class EncoderConfig(Strict):
    dimensions: int
    vocabulary: int
    vocabulary_bytes: int
    layers: int
    width: int = 384
    heads: int = 12
    positions: int = 40
    context_weight: float = 1
    # In a sentence: the weight of a sense's prior, which is for its word alone, and of its rank in WordNet's corpus.
    prior_weight: float = 0.4
    rank_weight: float = 0
    # False in a bundle of format 1, whose encoder reads terms alone, and a sentence only after its term.
    reads_free_text: bool = False


class Encoded(NamedTuple):
    """One row for each reading. A term's vector is `kept` times its dictionary sense's, plus `vectors`."""

    vectors: Tensor
    kept: Tensor
    word_logits: Tensor  # the log odds that the text is English and not noise
    evidence: Tensor  # its dot product with a sense's vector adds to that sense's log odds


class EncodedTexts(NamedTuple):
    vectors: Tensor  # (texts, width), of unit length, near where all-MiniLM-L6-v2 puts them
    naming_logits: Tensor  # (tokens): the log odds that a token is among the words that name the text's subject
    states: States


def is_readable(form: str) -> bool:
    return bool(ENGLISH.search(form)) and not OTHER_SCRIPT.search(form)


def needs_reading(reading: Reading) -> bool:
    return not reading.listed and is_readable(reading.form)


def text_words(text: str) -> Words:
    """What the encoder reads of a free text. Punctuation and codes would take many tokens, and say little."""
    words = TEXT_WORD.findall(text.replace("\u2019", "'"))
    if len(words) > SHORT_TEXT:
        words = [word for word in words if word.isalpha() or not CODE.match(word)] or words
    return tuple(words)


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
        self.positions = nn.Parameter(torch.zeros(config.positions, width))
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(Layer(width, config.heads) for _ in range(config.layers))
        self.to_term = Linear(width, config.dimensions + 2)
        self.to_evidence = Linear(width, config.dimensions)
        self.head_weight = nn.Parameter(torch.tensor(1.0))
        if config.reads_free_text:
            self.to_text = Linear(width, width)
            self.to_topic = Linear(width, config.dimensions)
            self.token_scores = nn.Parameter(torch.zeros(width, 2))  # a token's weight in its text, and naming logit

    @cached_property
    def tokenizer(self) -> WordPieceTokenizer:
        return WordPieceTokenizer(unpack_strings(self.pieces))

    def to_serve(self, device: torch.device) -> Self:
        words = [piece for piece in unpack_strings(self.pieces) if piece.isalpha()][::SAMPLE_STRIDE]
        phrases = [" ".join(words[at : at + 1 + at % 3]) for at in range(0, len(words), 2)]
        readings = [Reading(phrase, phrase, 0, False) for phrase in phrases]
        use_eight_bits(self, device, self.levels, sampled(self, lambda: self.encode(readings)))
        for layer in self.layers:
            for linear in layer.mix, layer.contract:  # nothing else reads what these take in
                if isinstance(linear, IntegerLinear):
                    linear.may_overwrite = True
        return self.to(device)

    def piece_vectors(self, ids: Tensor) -> Tensor:
        return unpack_nibbles(self.codes.index_select(0, ids), self.steps) + self.centre

    def forward(self, texts: Sequence[Words], most_tokens: int | None = None) -> States:
        tokens = [self.tokenizer.encode(words, most_tokens or self.config.positions) for words in texts]
        batches: list[list[list[int]]] = []
        starts, end = [0] * len(tokens), 0  # each text's first row among the states, and the next free row
        room = 0.0  # how many more tokens the last batch can take
        for row in sorted(range(len(tokens)), key=lambda row: len(tokens[row].ids)):
            ids = tokens[row].ids
            if len(ids) > room:
                batches.append([])
                room = FULL_BATCH if self.steps.is_cpu and not self.training else math.inf
            batches[-1].append(ids)
            starts[row], end, room = end, end + len(ids), room - len(ids)
        states = list(map(self.through_layers, batches))
        return States((torch.cat(states) if len(states) > 1 else states[0]).float(), tokens, starts)

    def through_layers(self, texts: Sequence[list[int]]) -> Tensor:
        """Texts in order of length run as one sequence."""
        flat = [[piece for ids in texts for piece in ids], [at for ids in texts for at in range(len(ids))]]
        ids, places = upload(flat, self.codes.device).unbind()
        states: Tensor = self.norm(self.piece_vectors(ids) + self.positions.index_select(0, places))
        lengths = Counter(map(len, texts))
        for layer in self.layers:
            states = layer(states, lengths)
        return states

    def read_texts(self, texts: Sequence[Words]) -> EncodedTexts:
        states = self(texts, TEXT_TOKENS)
        weight_logits, naming_logits = (states.values @ self.token_scores).float().unbind(1)
        weighted = states._replace(values=states.values * weight_logits.sigmoid().unsqueeze(1))
        pooled = F.normalize(weighted.means(map(states.of_text, range(len(texts)))))
        return EncodedTexts(F.normalize(self.to_text(pooled).float()), naming_logits, states)

    def text_vectors(self, texts: Sequence[str]) -> Tensor:
        """(texts, width): general unit vectors of titles, labels or properties."""
        if not self.config.reads_free_text:
            return F.normalize(self.pooled([Passage(text_words(text)) for text in texts]).own)
        return self.read_texts(list(map(text_words, texts))).vectors

    def sense_evidence(self, words: WordStates) -> Tensor:
        """What words' states say of their senses, and what the rest of their sentences are about."""
        evidence: Tensor = self.to_evidence(words.own).float()
        if self.config.reads_free_text:
            evidence = evidence + self.to_topic(words.rest).float()
        return EVIDENCE_SCALE * self.config.context_weight * evidence

    def sentence_of(self, reading: Reading) -> Passage:
        if self.config.reads_free_text:
            return passage(reading.form, reading.context)
        return Passage(tuple(f"{reading.form}: {around(reading.form, reading.context)}".split()))

    def pooled(self, passages: Sequence[Passage]) -> WordStates:
        """Passages of the same words share one pass."""
        row = {words: at for at, words in enumerate(dict.fromkeys(words for words, _ in passages))}
        states: States = self(list(row))
        return states.word_means([row[words] for words, _ in passages], [term for _, term in passages])

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        """The terms that the dictionary lacks, and the sentences. Each is read once, however many readings have it."""
        terms = [tuple(r.form.split()) if needs_reading(r) else () for r in readings]
        sentences = {at: self.sentence_of(r) for at, r in enumerate(readings) if r.in_sentence and r.entry}
        texts = dict.fromkeys([*filter(None, terms), *(sentence.words for sentence in sentences.values())])
        if not texts:
            return self.from_states(readings, None)
        row = {words: at for at, words in enumerate(texts)}
        states = read_once(self, list(row))
        own = states.means(states.of_text(row[term]) if term else () for term in terms) if any(terms) else None
        encoded = self.from_states(readings, own)
        if not sentences:
            return encoded
        words = states.word_means(
            [row[each.words] for each in sentences.values()], [each.term for each in sentences.values()]
        )
        places = upload(list(sentences), self.codes.device)
        return encoded._replace(evidence=encoded.evidence.index_add(0, places, self.sense_evidence(words)))

    def from_states(self, readings: Sequence[Reading], states: Tensor | None) -> Encoded:
        """The encoder's outputs, from the mean state of each term's words. `states` is None if no term needs it."""
        is_read = list(map(needs_reading, readings))
        facts = [
            (read, read and r.entry > 0, r.listed, 0 if read else SURE_LOGIT if r.listed else -SURE_LOGIT)
            for r, read in zip(readings, is_read, strict=True)
        ]
        is_term, has_head, listed, sure = upload_arrays(
            *np.array(facts, np.float32).T[..., None], device=self.codes.device
        )
        if states is None:
            zeros = listed.new_zeros(len(readings), self.config.dimensions)
            return Encoded(zeros, listed.squeeze(1), sure.squeeze(1), zeros)
        output = self.to_term(states).float() * is_term
        predicted, kept_logits, word_logits = output.split_with_sizes([self.config.dimensions, 1, 1], dim=1)
        kept = listed.addcmul(kept_logits.sigmoid(), has_head)
        evidence = EVIDENCE_SCALE * self.head_weight * predicted
        return Encoded((1 - kept) * predicted, kept.squeeze(1), (word_logits + sure).squeeze(1), evidence)
