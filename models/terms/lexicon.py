"""The default way from terms to vectors: WordNet's senses, weighted, and an encoder for everything else."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, count, product
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.devices import upload
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.context import around
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.encoder import Encoded, Encoder
from lexsem.models.terms.extension import Extension, NewSense
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading
from lexsem.models.terms.roles import ROLES, Role, columns
from lexsem.models.terms.space import EncoderAdjustment, Space, Terms
from lexsem.models.terms.taxonomy import Taxonomy
from lexsem.models.terms.text import Case

SENSES_KEPT = 5
RARE_SENSES = 11  # the next likeliest, which only a pair of terms can bring out
ANCESTOR_DECAY = 0.75
HINT_WEIGHT, CONTEXT_WEIGHT = 20, 8
PRIOR_IN_CONTEXT = 0.4  # the prior is for a word alone, and a sentence soon outweighs it
WORD = re.compile("[A-Za-z]{3,}")
USAGE_LABEL = re.compile("slur|slang|insult|offensive|derogatory|disparag|pejorative", re.IGNORECASE)


def with_ancestors(own: Tensor, above: Tensor) -> Tensor:
    """Rows of the table, from senses' gloss vectors and the weighted sums of their ancestors'."""
    return torch.cat([own, F.normalize(own + above)], dim=1).mul(0.5**0.5).half()


class Lexicon(Dictionary):
    """A dictionary whose senses have vectors and a taxonomy. The last stored sense is the empty one.

    Each sense's vector and each form's usual senses are worked out at load, so most terms are a few lookups.
    """

    codes: Tensor  # (senses, dimensions / 4): gloss vectors at four bits
    steps: Tensor
    case_bonus: Tensor  # added where the user's capitals are the sense's
    usual_candidates: Tensor  # (forms + those held to a part of speech, SENSES_KEPT), as are the next two
    usual_weights: Tensor
    usual_focus: Tensor

    def __init__(
        self, tensors: dict[str, Tensor], encoder: Encoder | None = None, annotations: Annotations | None = None
    ) -> None:
        super().__init__(tensors, annotations or Annotations())
        for name in ("codes", "steps", "case_bonus"):
            self.register_buffer(name, tensors[name])
        self.encoder, self.taxonomy = encoder, Taxonomy(tensors)
        self.dimensions = 2 * len(self.steps)
        self.tabulate_senses()
        self.taxonomy.correct(self.annotations.lineages)
        self.tabulate_forms()
        self.tabulate_rare_senses()

    def tabulate_senses(self) -> None:
        """Each sense's gloss vector, beside the mean over itself and its ancestors."""
        self.table = nn.Buffer(torch.empty(len(self.codes), self.dimensions, dtype=torch.half), persistent=False)
        inner = F.normalize(unpack_nibbles(self.codes[self.taxonomy.inner], self.steps))
        for senses in torch.arange(len(self.codes)).split(512):
            own = F.normalize(unpack_nibbles(self.codes[senses], self.steps))
            ancestors, steps, offsets = self.taxonomy.lineage(senses)
            above = F.embedding_bag(ancestors, inner, offsets, mode="sum", per_sample_weights=ANCESTOR_DECAY**steps)
            self.table[senses] = with_ancestors(own, above)
        self.table[-1] = 0

    def tabulate_forms(self) -> None:
        """The senses of each lower-case form with nothing to guide it, and again as only a noun or only a verb."""
        self.rows_by_pos: dict[tuple[int, int], int] = {}  # the usual senses' row, by entry and part of speech
        rows = np.flatnonzero(np.diff(self.on_host.starts) > 1).tolist()
        readings = [Reading("", "", entry, True) for entry in rows]
        for pos in POS_BITS["n"], POS_BITS["v"]:
            for entry, open_to in enumerate(self.entry_pos):
                if open_to & pos and open_to != pos:
                    rows.append(self.rows_by_pos.setdefault((entry, pos), len(self.forms) + len(self.rows_by_pos)))
                    readings.append(Reading("", "", entry, True, pos))
        candidates = F.pad(self.starts[:-1], (0, len(self.rows_by_pos))).long()[:, None].repeat(1, SENSES_KEPT)
        weights = torch.eye(1, SENSES_KEPT).repeat(len(candidates), 1)
        focus = weights.clone()
        for at, batch in zip(torch.tensor(rows).split(256), chunks(readings, 256), strict=True):
            terms = self.combine(batch, None)
            candidates[at], weights[at], focus[at] = terms.candidates, terms.weights, terms.focused()
        for name, tensor in ("candidates", candidates), ("weights", weights), ("focus", focus):
            self.register_buffer(f"usual_{name}", tensor, persistent=False)

    def tabulate_rare_senses(self) -> None:
        """Row 0 has none. Any other is for one entry and its open parts of speech."""
        entries = np.flatnonzero(np.diff(self.on_host.starts) > SENSES_KEPT).tolist()
        places = [(0, ANY_POS), *product(entries, (ANY_POS, POS_BITS["n"], POS_BITS["v"]))]
        readings = [Reading("", "", entry, True, pos) for entry, pos in places]
        candidates, logits = self.weigh(readings, None)
        weights, order = logits.softmax(1).nan_to_num().sort(descending=True, stable=True)
        rare = slice(SENSES_KEPT, SENSES_KEPT + RARE_SENSES)
        self.rare_rows = {place: row for row, place in enumerate(places)}
        self.rare_candidates = nn.Buffer(candidates.gather(1, order[:, rare]), persistent=False)
        self.rare_weights = nn.Buffer(weights[:, rare].clone(), persistent=False)

    def extend(self, extension: Extension) -> None:
        """Append senses and words, which every task then treats as it does the rest. This runs on the CPU."""
        if extension.senses:
            self.add_senses(extension.senses, extension.gloss_vectors)
        self.add_words(extension.words, extension.source)
        self.tabulate_forms()
        self.tabulate_rare_senses()
        for table in "usual_roles", "may_name_group", "has_role":  # by entry, and worked out again on next use
            vars(self).pop(table, None)

    def add_senses(self, senses: Sequence[NewSense], gloss_vectors: Tensor) -> None:
        first, parents = len(self.table), [sense.parent for sense in senses]
        self.sense_ids += [sense.id for sense in senses]
        self.definitions.extend(sense.definition for sense in senses)
        self.taxonomy.append(parents)
        if closed := [row for row, sense in enumerate(senses, first) if sense.is_closed]:
            self.taxonomy.close(closed)
        self.table = torch.cat([self.table, with_ancestors(gloss_vectors, torch.zeros_like(gloss_vectors))])
        for rows in torch.arange(first, len(self.table)).split(512):
            ancestors, steps = self.taxonomy.above[rows, 1:], self.taxonomy.heights[rows, 1:]
            weights = ANCESTOR_DECAY ** steps.float() * (ancestors >= 0)
            above = (weights[..., None] * self.gloss_vectors(ancestors.clamp(min=0))).sum(1)
            self.table[rows] = with_ancestors(gloss_vectors[rows - first], above)
        if self.roles:
            self.roles.append(self.table[first:].float(), parents)

    def all_senses(self, terms: Terms) -> tuple[Tensor, Tensor]:
        """The terms' candidates and weights, and then the rare ones of those that have not lost any sense."""
        rows = [self.rare_rows.get((r.entry, r.pos), 0) if r.listed and not r.guided else 0 for r in terms.readings]
        index = upload(rows, self.table.device)
        return (
            torch.cat([terms.candidates, self.rare_candidates.index_select(0, index)], dim=1),
            torch.cat([terms.weights, self.rare_weights.index_select(0, index) * (terms.weights[:, -1:] > 0)], dim=1),
        )

    def to_serve(self, device: torch.device) -> Self:
        if self.encoder is not None:
            self.encoder.to_serve(device)
        return self.to(device)

    def usual_part_of_speech(self, entry: int) -> int:
        return int(self.on_host.pos[int(self.usual_candidates[entry, 0])])

    def sense_vectors(self, senses: Tensor) -> Tensor:
        """(..., dimensions)"""
        return torch.embedding(self.table, senses).float()

    def gloss_vectors(self, senses: Tensor) -> Tensor:
        """(..., dimensions / 2), of unit length."""
        return self.table[senses, : self.dimensions // 2].float() * 2**0.5

    def senses(self, reading: Reading) -> dict[str, str]:
        if not reading.listed:
            return {}
        [candidates], [logits] = self.weigh([reading._replace(candidate=-1, hint="slur")], None)
        likeliest = logits.argsort(descending=True, stable=True)[: int(logits.isfinite().sum())]
        listed = sorted(candidates[likeliest].tolist(), key=self.annotations.slurs.__contains__)
        return {self.shown_id(candidate): self.definitions[self.on_host.sense[candidate]] for candidate in listed}

    def asks_for_slur(self, hint: str) -> bool:
        """`frog (slur)` and `frog (Frenchman)` do. `taco (cook)` does not, nor does `taco (Mexican)`, an adjective."""
        if USAGE_LABEL.search(hint):
            return True
        entry = Space.read(self, hint).entry
        if self.roles is None or self.entry_pos[entry] & POS_BITS["a"]:
            return False
        role = ROLES[self.usual_roles[entry]]
        return role in ("group", "sex", "insult", "slur") or self.forms[entry] in ("person", "people")

    @cached_property
    def usual_roles(self) -> bytes:
        """The role of each entry's likeliest sense, on the host."""
        assert self.roles is not None
        return self.roles.of_sense[self.rows(self.usual_candidates[:, 0])].cpu().numpy().tobytes()

    def entries_with(self, *roles: Role) -> Tensor:
        """For each entry, whether any of its senses has one of these roles, however rare or offensive that one is."""
        assert self.roles is not None
        has_role = self.roles.stored(self.sense)[:, columns(*roles)].sum(1)
        counts = F.pad(has_role.cumsum(0), (1, 0))
        return counts[self.starts].diff() > 0

    @cached_property
    def may_name_group(self) -> Tensor:
        return self.entries_with("group", "slur")

    @cached_property
    def has_role(self) -> bytes:
        """On the host, for each entry: whether it has a sense with any role but `other`."""
        return self.entries_with(*(role for role in ROLES if role != "other")).cpu().numpy().tobytes()

    def concerns_people(self, readings: Sequence[Reading]) -> bool:
        return self.roles is not None and any(not r.listed or self.has_role[r.entry] for r in readings)

    def weigh(
        self, readings: Sequence[Reading], evidence: Tensor | None, prior_in_context: float = PRIOR_IN_CONTEXT
    ) -> tuple[Tensor, Tensor]:
        """Every candidate of each reading and its log odds, both (readings, most candidates)."""
        entries, starts = np.array([reading.entry for reading in readings]), self.on_host.starts
        rows = [
            (
                r.entry,
                r.pos,
                Case.of(r.form) if r.listed else 0,
                r.candidate,
                r.in_sentence,
                bool(r.hint) and self.asks_for_slur(r.hint),
            )
            for r in readings
        ]
        entry, pos, case, named, in_context, wants_slur = upload(rows, self.table.device).T[..., None]
        first, end = self.starts.take(entry), self.starts.take(entry + 1)
        most = max(SENSES_KEPT, int((starts[entries + 1] - starts[entries]).max()))
        slots = first + torch.arange(most, device=first.device)
        candidates = torch.where(slots < end, slots, first)
        allowed = (slots < end) & (self.pos.take(candidates) & pos > 0) & ((named < 0) | (named == slots))
        decent = allowed & ~self.is_slur.take(candidates)
        allowed = torch.where(decent.any(1, keepdim=True) & (wants_slur == 0), decent, allowed)
        logits = self.prior.take(candidates) + self.case_bonus * ((self.case.take(candidates) == case) & (case > 0))
        if evidence is not None:
            logits = logits * torch.where(in_context > 0, prior_in_context, 1)
            row, slot = (allowed & (end - first > 1)).nonzero(as_tuple=True)
            agreement = torch.linalg.vecdot(self.sense_vectors(self.rows(candidates[row, slot])), evidence[row])
            logits = logits.index_put((row, slot), agreement, accumulate=True)
        return candidates, logits.masked_fill(~allowed, -torch.inf)

    def with_nearby_words(self, readings: Sequence[Reading], evidence: Tensor) -> Tensor:
        """Add evidence from the listed words in each hint and context: a sense gains by lying near them."""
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
        if not words:
            return evidence
        vectors = self.embed(words).blends * evidence.new_tensor(weights)[:, None]
        return evidence.index_add(0, upload(rows, evidence.device), vectors)

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        assert self.encoder is not None
        encoded = self.encoder.encode(list(map(self.with_stand_ins, readings)) if self.stand_ins else readings)
        return encoded._replace(evidence=self.with_nearby_words(readings, encoded.evidence))

    def embed(self, readings: Sequence[Reading]) -> Terms:
        by_pos = self.rows_by_pos.get
        rows = [
            (r.entry if r.pos == ANY_POS else by_pos((r.entry, r.pos), r.entry))
            if r.listed and not r.guided and r.form.islower()
            else 0
            for r in readings
        ]
        if all(rows):
            return self.look_up(readings, rows)
        others = [reading for reading, row in zip(readings, rows, strict=True) if not row]
        needed = self.encoder is not None and any(reading.needs_encoder for reading in others)
        weighed = self.combine(others, self.encode(others) if needed else None)
        if not any(rows):
            return weighed
        usual = self.look_up(list(compress(readings, rows)), list(filter(None, rows)))
        places = count(), count(len(others))
        return Terms.joined([weighed, usual]).take([next(places[row > 0]) for row in rows])

    def look_up(self, readings: Sequence[Reading], rows: list[int]) -> Terms:
        index = upload(rows, self.table.device)
        candidates, weights = self.usual_candidates.index_select(0, index), self.usual_weights.index_select(0, index)
        return Terms(
            self, readings, [True] * len(rows), candidates, weights, None, self.usual_focus.index_select(0, index)
        )

    def combine(self, readings: Sequence[Reading], encoded: Encoded | None) -> Terms:
        """An unlisted phrase takes its head's senses, each moved toward what the encoder read."""
        candidates, logits = self.weigh(readings, encoded.evidence if encoded else None)
        logits, slots = logits.sort(descending=True, stable=True)
        candidates = candidates.gather(1, slots[:, :SENSES_KEPT])
        known, adjustment = [reading.listed for reading in readings], None
        if encoded is not None:
            is_word = encoded.word_logits[:, None] > 0
            known, adjustment = is_word[:, 0].tolist(), EncoderAdjustment(encoded.kept[:, None], encoded.vectors)
            adjustment = (
                adjustment
                if self.training
                else EncoderAdjustment(adjustment.kept * is_word, adjustment.shifts * is_word)
            )
        return Terms(self, readings, known, candidates, logits[:, :SENSES_KEPT].softmax(1), adjustment)
