"""The default way from terms to vectors: WordNet's senses, weighted, and an encoder for everything else."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.encoder import Encoded, Encoder, around
from lexsem.models.errors import InputError
from lexsem.models.network import fast_dtype
from lexsem.models.packing import unpack_nibbles, unpack_strings
from lexsem.models.space import ANY_POS, ARTICLES, POS_BITS, Reading, Space, Terms
from lexsem.models.taxonomy import Taxonomy
from lexsem.models.text import Case, key

SENSE_ID = re.compile(r"(.+)\.([nva])\.(\d{1,3})", re.IGNORECASE)
SENSES_KEPT = 5
ANCESTOR_DECAY = 0.75
HINT_WEIGHT, CONTEXT_WEIGHT = 20, 8
PRIOR_IN_CONTEXT = 0.4  # the prior is for a word alone, and a sentence soon outweighs it
WORD = re.compile("[A-Za-z]{3,}")


class Lexicon(Space):
    """A form has a run of candidates, each one sense of one lemma. The last sense is the empty one.

    The big tensors are views of the bundle's file, so processes share them.
    """

    codes: Tensor  # (senses, dimensions / 4): gloss vectors at four bits
    steps: Tensor
    starts: Tensor  # (forms + 1): where each form's candidates begin
    sense: Tensor  # (candidates), as are the next five
    lemma: Tensor
    rank: Tensor
    pos: Tensor
    case: Tensor
    prior: Tensor  # the log odds that a lower-case form means this candidate
    case_bonus: Tensor  # added where the user's capitals are the sense's
    inner_vectors: Tensor

    def __init__(self, tensors: dict[str, Tensor], encoder: Encoder | None = None) -> None:
        super().__init__(unpack_strings(tensors["forms"]))
        for name in ("codes", "steps", "starts", "sense", "lemma", "rank", "pos", "case", "prior", "case_bonus"):
            self.register_buffer(name, tensors[name])
        self.tensors = tensors
        self.encoder = encoder
        self.taxonomy = Taxonomy(tensors)
        self.sense_ids = unpack_strings(tensors["sense_ids"])
        self.entry_pos = bytes(tensors["entry_pos"].numpy())
        aliases = (line.split("\t") for line in unpack_strings(tensors["aliases"]))
        self.aliases = {form: (usual, int(pos)) for form, usual, pos in aliases}  # geese and colour
        self.dimensions = 2 * len(self.steps)
        self.register_buffer("inner_vectors", self.gloss_vectors(self.taxonomy.inner))

    @cached_property
    def definitions(self) -> list[str]:
        return unpack_strings(self.tensors["glosses"])

    def to_serve(self, device: torch.device) -> Self:
        if self.encoder is not None:
            self.encoder.layers.to(fast_dtype(device))
        return self.to(device)

    def parts_of_speech(self, entry: int) -> int:
        return self.entry_pos[entry]

    def spellings(self, form: str) -> Iterator[tuple[str, int]]:
        for spelling, allowed in super().spellings(form):
            if alias := self.aliases.get(spelling):
                yield alias[0], alias[1] & allowed
            yield spelling, allowed
            start, _, last = spelling.rpartition(" ")
            if start and (alias := self.aliases.get(last)):
                yield f"{start} {alias[0]}", alias[1] & allowed

    def read(self, text: str, context: str = "", pos: str | None = None) -> Reading:
        plain = not (pos or text in self.aliases or text.startswith(ARTICLES))
        if plain and (entry := self.index.get(text)):  # most terms, at once
            return Reading(text, text, entry, True, ANY_POS, -1, "", context)
        named = SENSE_ID.fullmatch(text.strip()) if "." in text else None
        if not named:
            return super().read(text, context, pos)
        lemma, kind, rank = named[1].lower().replace(" ", "_"), named[2].lower(), int(named[3])
        entry = self.index.get(key(lemma), 0)
        letters = {bit: letter for letter, bit in POS_BITS.items()}
        own = [c for c in range(*self.starts[entry : entry + 2].tolist()) if self.rank[c] and self.lemma[c] == entry]
        choices = {f"{lemma}.{letters[int(self.pos[c])]}.{int(self.rank[c]):02}": c for c in own}
        # Spellings that fold to one form, such as "t-bar" and "t bar", number their senses separately.
        canonical = {self.sense_ids[self.sense[c]]: c for c in own}
        candidate = (choices | canonical).get(f"{lemma}.{kind}.{rank:02}")
        if candidate is None:
            glosses = [f"{name} ({self.definitions[self.sense[c]]})" for name, c in sorted(choices.items())]
            listing = f"Choose from: {'; '.join(glosses)}." if own else "The dictionary does not list this lemma."
            raise InputError(f"There is no sense {text.strip()!r}. {listing}", "unknown_sense")
        return Reading(text, self.forms[entry], entry, True, ANY_POS, candidate)

    def gloss_vectors(self, senses: Tensor) -> Tensor:
        vectors = F.normalize(unpack_nibbles(self.codes[senses], self.steps), dim=-1)
        return vectors * (senses < len(self.codes) - 1)[..., None]

    def sense_vectors(self, senses: Tensor) -> Tensor:
        """Each sense's gloss vector, beside the mean over itself and its ancestors. (..., dimensions)"""
        unique, inverse = senses.unique(return_inverse=True)
        own = self.gloss_vectors(unique)
        ancestors, steps, offsets = self.taxonomy.lineage(unique)
        above = F.embedding_bag(
            ancestors, self.inner_vectors, offsets, mode="sum", per_sample_weights=ANCESTOR_DECAY**steps
        )
        return F.embedding(inverse, torch.cat([own, F.normalize(own + above)], dim=1) * 0.5**0.5)

    def weigh(
        self, readings: Sequence[Reading], evidence: Tensor | None, prior_in_context: float = PRIOR_IN_CONTEXT
    ) -> tuple[Tensor, Tensor]:
        """Every candidate of each reading and its log odds, both (readings, most candidates)."""
        rows = [(r.entry, r.pos, Case.of(r.form) if r.listed else 0, r.candidate, bool(r.context)) for r in readings]
        entry, pos, case, named, in_context = (
            torch.from_numpy(np.array(rows, np.int64)).to(self.codes.device).T[..., None]
        )
        first, end = self.starts[entry].long(), self.starts[entry + 1]
        slots = first + torch.arange(max(SENSES_KEPT, int((end - first).max())), device=first.device)
        candidates = torch.where(slots < end, slots, first)
        allowed = (slots < end) & (self.pos[candidates] & pos > 0) & ((named < 0) | (named == slots))
        logits = self.prior[candidates] + self.case_bonus * ((self.case[candidates] == case) & (case > 0))
        if evidence is not None:
            logits = logits * torch.where(in_context > 0, prior_in_context, 1)
            open_to_it = (allowed & evidence.any(1, keepdim=True) & (end - first > 1)).nonzero(as_tuple=True)
            agreement = (self.sense_vectors(self.sense[candidates[open_to_it]]) * evidence[open_to_it[0]]).sum(1)
            logits = logits.index_put(open_to_it, agreement, accumulate=True)
        return candidates, logits.masked_fill(~allowed, -torch.inf)

    def clues(self, readings: Sequence[Reading]) -> Tensor:
        """Evidence from the listed words in each hint and context: a sense gains by lying near them."""
        words, weights, rows = [], [], []
        for row, reading in enumerate(readings):
            if reading.hint or reading.context:
                hint = [reading.hint] if self.find(reading.hint)[0] else WORD.findall(reading.hint)
                nearby = [word for word in WORD.findall(around(reading.form, reading.context)) if len(word) > 3]
                for texts, weight in ((hint, HINT_WEIGHT), (nearby, CONTEXT_WEIGHT)):
                    found = [
                        Reading(t, t, entry, True)
                        for t in texts
                        if (entry := self.find(t)[0]) not in (0, reading.entry)
                    ]
                    words += found
                    weights += [weight / len(found) ** 0.5 for _ in found]
                    rows += [row] * len(found)
        evidence = self.steps.new_zeros(len(readings), self.dimensions)
        if words:
            vectors = self.combine(words, None).blends * evidence.new_tensor(weights)[:, None]
            evidence.index_add_(0, torch.tensor(rows, device=evidence.device), vectors)
        return evidence

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        assert self.encoder is not None
        encoded = self.encoder.encode(readings)
        return encoded._replace(evidence=encoded.evidence + self.clues(readings))

    def embed(self, readings: Sequence[Reading]) -> Terms:
        needed = self.encoder is not None and any(reading.needs_encoder for reading in readings)
        return self.combine(readings, self.encode(readings) if needed else None)

    def combine(self, readings: Sequence[Reading], encoded: Encoded | None) -> Terms:
        """An unlisted phrase takes its head's senses, each bent toward what the encoder read."""
        candidates, logits = self.weigh(readings, encoded.evidence if encoded else None)
        logits, slots = logits.sort(descending=True, stable=True)
        candidates = candidates.gather(1, slots[:, :SENSES_KEPT])
        vectors = self.sense_vectors(self.sense[candidates])
        known = [reading.listed for reading in readings]
        if encoded is not None:
            vectors = encoded.kept[:, None, None] * vectors + encoded.vectors[:, None]
            known = (encoded.word_logits > 0).tolist()
            vectors = vectors if self.training else vectors * (encoded.word_logits > 0)[:, None, None]
        return Terms(self, readings, known, candidates, logits[:, :SENSES_KEPT].softmax(1), vectors)

    def names(self, candidates: Tensor) -> Iterable[tuple[str, str]]:
        lemmas, senses = self.lemma[candidates].tolist(), self.sense[candidates].tolist()
        return [(self.forms[lemma], self.sense_ids[sense]) for lemma, sense in zip(lemmas, senses, strict=True)]

    def glosses(self, candidates: Tensor) -> list[str | None]:
        return [self.definitions[sense] or None for sense in self.sense[candidates].tolist()]
