"""The default way from terms to vectors: WordNet's senses, weighted, and an encoder for everything else."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count, product
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.runtime.arrays import Array, array, integers, library
from lexsem.models.runtime.devices import upload, upload_arrays
from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.annotations import Annotations
from lexsem.models.terms.dictionary import Dictionary
from lexsem.models.terms.encoder import Encoded, Encoder
from lexsem.models.terms.extension import LEXICON, Extension, NewSenses
from lexsem.models.terms.hints import as_inflected, with_nearby_words, without_needless_context
from lexsem.models.terms.reading import ANY_POS, POS_BITS, Reading
from lexsem.models.terms.roles import ROLES, Role, RoleModel, columns
from lexsem.models.terms.sense_table import BATCH, SenseTable
from lexsem.models.terms.space import EncoderAdjustment, Space, Terms
from lexsem.models.terms.taxonomy import Taxonomy
from lexsem.models.terms.text import Case
from lexsem.models.terms.weighing import TermColumns, Weigher

SENSES_KEPT = 5
RARE_SENSES = 11  # the next likeliest, which are considered only when two terms are compared
NOUN, VERB = POS_BITS["n"], POS_BITS["v"]
USAGE_LABEL = re.compile("slur|slang|insult|offensive|derogatory|disparag|pejorative", re.IGNORECASE)


def likeliest(candidates: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The candidates that each term keeps, in falling order, and their weights."""
    logits, slots = logits.sort(descending=True, stable=True)
    return candidates.gather(1, slots[:, :SENSES_KEPT]), logits[:, :SENSES_KEPT].softmax(1)


class Lexicon(Dictionary):
    """A dictionary whose senses have vectors and a taxonomy. The last stored sense is the empty one.

    Each sense's vector and each form's usual senses are worked out at load, so most terms are a few lookups.
    """

    table: SenseTable
    codes: Tensor  # (senses, dimensions / 4): gloss vectors at four bits
    steps: Tensor
    case_bonus: Tensor  # added where the user's capitals are the sense's
    usual_candidates: Tensor  # (forms + those held to a part of speech, SENSES_KEPT), as are the next two
    usual_weights: Tensor
    usual_focus: Tensor

    def __init__(
        self,
        tensors: dict[str, Tensor],
        encoder: Encoder | None = None,
        annotations: Annotations | None = None,
        roles: RoleModel | None = None,
        dictionary: Extension | None = None,
    ) -> None:
        super().__init__(tensors, annotations or Annotations())
        for name in ("codes", "steps", "case_bonus"):
            self.register_buffer(name, tensors[name])
        self.encoder, self.roles, self.taxonomy = encoder, roles, Taxonomy(tensors)
        self.dimensions = 2 * len(self.steps)
        self.table = SenseTable(len(self.steps), len(self.codes) + (len(dictionary.senses.ids) if dictionary else 0))
        gloss_vectors = (unpack_nibbles(codes, self.steps) for codes in self.codes.split(BATCH))
        self.table.append(gloss_vectors, self.taxonomy.stored_lineages())
        self.table.clear(len(self.codes) - 1)
        self.taxonomy.correct(self.annotations.lineages)
        if dictionary:
            self.extend(dictionary)
        else:
            self.tabulate_words()

    def tabulate_words(self) -> None:
        self.weigher = Weigher(self.on_host, len(self.codes), float(self.case_bonus), SENSES_KEPT)
        self.tabulate_forms()
        self.tabulate_rare_senses()

    def tabulate_forms(self) -> None:
        """The senses of each lower-case form with nothing to guide it, and again as only a noun or only a verb."""
        open_to = np.frombuffer(self.entry_pos, np.uint8)
        by_pos = {pos: np.flatnonzero((open_to & pos > 0) & (open_to != pos)) for pos in (NOUN, VERB)}
        places = ((entry, pos) for pos, entries in by_pos.items() for entry in entries.tolist())
        self.rows_by_pos = dict(zip(places, count(len(self.forms))))  # the usual senses' row
        entries = np.concatenate([np.arange(len(open_to)), *by_pos.values()])
        parts = np.repeat([ANY_POS, *by_pos], [len(open_to), *map(len, by_pos.values())])
        candidates = self.starts[entries].long()[:, None].repeat(1, SENSES_KEPT)
        weights = torch.eye(1, SENSES_KEPT).repeat(len(candidates), 1)
        focus = weights.clone()
        for rows, size, all_candidates, logits in self.weigh_unguided(entries, parts, fewest=2):
            chosen, shares = likeliest(all_candidates, logits)
            candidates[rows], weights[rows] = chosen, shares
            focus[rows, :size] = Terms(self, [], [], chosen[:, :size], shares[:, :size]).focused()
        for name, tensor in ("candidates", candidates), ("weights", weights), ("focus", focus):
            self.register_buffer(f"usual_{name}", tensor, persistent=False)
        self.usual_on_host = candidates.numpy()

    def tabulate_rare_senses(self) -> None:
        """The senses after the first SENSES_KEPT, in a row for each entry and part of speech. Row 0 is empty."""
        entries = np.flatnonzero(np.diff(self.on_host.starts) > SENSES_KEPT).tolist()
        places = [(0, ANY_POS), *product(entries, (ANY_POS, NOUN, VERB))]
        self.rare_rows: dict[int, dict[int, int]] = {}
        for row, (entry, pos) in enumerate(places):
            self.rare_rows.setdefault(entry, {})[pos] = row
        self.rare_candidates = nn.Buffer(torch.zeros(len(places), RARE_SENSES, dtype=torch.long), persistent=False)
        self.rare_weights = nn.Buffer(torch.zeros(len(places), RARE_SENSES), persistent=False)
        rare = slice(SENSES_KEPT, SENSES_KEPT + RARE_SENSES)
        entry_column, pos_column = np.array(places).T
        for rows, _, candidates, logits in self.weigh_unguided(entry_column, pos_column, fewest=SENSES_KEPT + 1):
            weights, order = logits.softmax(1).nan_to_num().sort(descending=True, stable=True)
            used = slice(order[:, rare].shape[1])
            self.rare_candidates[rows, used] = candidates.gather(1, order[:, rare])
            self.rare_weights[rows, used] = weights[:, rare]

    def weigh_unguided(
        self, entries: NDArray[np.int64], parts: NDArray[np.int64], fewest: int
    ) -> Iterator[tuple[Tensor, int, Tensor, Tensor]]:
        """Weigh the lower-case forms that have `fewest` candidates or more, in batches that need no padding.

        This yields each batch's places in `entries`, its number of candidates, and what `weigh` gives.
        """
        sizes = np.diff(self.on_host.starts)[entries]
        for size in np.unique(sizes[sizes >= fewest]).tolist():
            for rows in torch.from_numpy(np.flatnonzero(sizes == size)).split(BATCH):
                at = rows.numpy()
                columns = np.broadcast_arrays(entries[at], parts[at], Case.LOWER, -1, False, False)
                candidates, logits = self.weigher(TermColumns(*np.stack(columns)[..., None]))
                yield rows, size, torch.from_numpy(candidates), torch.from_numpy(logits)

    def extend(self, extension: Extension) -> None:
        """Append senses and words, which every task then treats as it does the rest. This runs on the CPU."""
        if extension.senses.ids:
            self.add_senses(extension.senses)
        self.add_words(extension)
        if extension.source == LEXICON:
            self.stored_forms = len(self.forms)
        self.tabulate_words()
        for table in "definitions", "apostrophes", "usual_roles", "may_name_group", "has_role", "has_quality":
            vars(self).pop(table, None)  # it is worked out again on its next use

    def add_senses(self, senses: NewSenses) -> None:
        first = len(self.sense_ids)
        self.sense_ids += senses.ids
        self.added_definitions.append(senses.definitions)
        self.table.append(senses.gloss_vectors.split(BATCH), self.taxonomy.append(senses.parents))
        if senses.closed:
            self.taxonomy.close(list(senses.closed))
        if self.roles and senses.roles is not None:
            self.roles.of_sense = torch.cat([self.roles.of_sense, senses.roles])
        elif self.roles:
            self.roles.append(self.sense_vectors(torch.arange(first, len(self.table))), senses.parents.tolist())

    def all_senses(self, terms: Terms) -> tuple[Array, Array]:
        """The terms' candidates and weights, and then the rare ones of those that have not lost any sense."""
        candidates, weights = super().all_senses(terms)
        rows = [
            by_pos.get(r.pos, 0) if (by_pos := self.rare_rows.get(r.entry)) and r.listed and not r.guided else 0
            for r in terms.readings
        ]
        xp, index = library(weights), integers(rows, weights)
        return (
            xp.concatenate([candidates, array(self.rare_candidates)[index]], 1),
            xp.concatenate([weights, array(self.rare_weights)[index] * (weights[:, -1:] > 0)], 1),
        )

    def to_serve(self, device: torch.device) -> Self:
        if self.encoder is not None:
            self.encoder.to_serve(device)
        return self.to(device)

    def usual_part_of_speech(self, entry: int) -> int:
        return int(self.on_host.pos[self.usual_on_host[entry, 0]])

    def inflected_parts(self, entry: int) -> int:
        """An adjective has no form in -s, so `overalls` is the noun and `cleans` the verb."""
        if not self.entry_pos[entry] & POS_BITS["a"]:
            return ANY_POS
        parts = self.on_host.pos[self.usual_on_host[entry]].tolist()
        others = [part for part in parts if part != POS_BITS["a"]]
        return others[0] if others and others[0] != parts[0] else ANY_POS

    def sense_vectors(self, senses: Tensor) -> Tensor:
        return self.table.vectors(senses)

    def mixed(self, senses: Tensor, shares: Tensor) -> Tensor:
        offsets = torch.arange(0, senses.numel(), senses.shape[1], dtype=senses.dtype, device=senses.device)
        return self.table.sums(senses.flatten(), offsets, shares.flatten())

    def gloss_vectors(self, senses: Tensor) -> Tensor:
        """(..., dimensions / 2), of unit length."""
        return self.table.gloss_vectors(senses)

    def senses(self, reading: Reading) -> dict[str, str]:
        if not reading.listed:
            return {}
        with_every_sense = reading._replace(candidate=-1, hint="slur")  # without this hint, slurs are left out
        [candidates], [logits] = self.weigh([with_every_sense], None)
        order = logits.argsort(descending=True, stable=True)[: int(logits.isfinite().sum())]
        listed = sorted(candidates[order].tolist(), key=self.annotations.slurs.__contains__)
        return {self.shown_id(candidate): self.gloss(candidate) for candidate in listed}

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
        has_role = torch.isin(self.roles.of_sense[self.sense], self.roles.of_sense.new_tensor(columns(*roles)))
        counts = F.pad(has_role.cumsum(0), (1, 0))
        return counts[self.starts].diff() > 0

    @cached_property
    def has_quality(self) -> Tensor:
        """For each sense, whether it is an adjective that has a noun for its quality."""
        flags = torch.zeros(len(self.table), dtype=torch.bool)
        flags[list(self.annotations.qualities)] = True
        return flags.to(self.table.device)

    @cached_property
    def may_name_group(self) -> Tensor:
        return self.entries_with("group", "slur")

    @cached_property
    def has_role(self) -> bytes:
        """On the host, for each entry: whether it has a sense with any role but `other`."""
        return self.entries_with(*(role for role in ROLES if role != "other")).cpu().numpy().tobytes()

    def concerns_people(self, readings: Sequence[Reading]) -> bool:
        return self.roles is not None and any(not r.listed or self.has_role[r.entry] for r in readings)

    def weigh(self, readings: Sequence[Reading], evidence: Tensor | None) -> tuple[Tensor, Tensor]:
        """Every candidate of each reading and its log odds, both (readings, most candidates)."""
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
        config = self.encoder.config if self.encoder and evidence is not None else None
        candidates, logits = self.weigher(TermColumns(*np.array(rows).T[..., None]), config)
        is_open = np.isfinite(logits)
        row, slot = np.nonzero(is_open & (is_open.sum(1, keepdims=True) > 1))
        senses = self.on_host.sense[candidates[row, slot]].astype(np.int64)
        chosen, odds, *places, ambiguous_senses = upload_arrays(
            candidates, logits, row, slot, senses, device=self.table.device
        )
        if evidence is not None and len(senses):
            agreement = torch.linalg.vecdot(self.sense_vectors(ambiguous_senses), evidence.index_select(0, places[0]))
            odds = odds.index_put(tuple(places), agreement.to(odds.dtype), accumulate=True)
        return chosen, odds

    def encode(self, readings: Sequence[Reading]) -> Encoded:
        assert self.encoder is not None
        readings = [without_needless_context(self, reading) for reading in readings]
        known = map(self.with_stand_ins, readings)
        encoded = self.encoder.encode([as_inflected(self, each) if each.in_sentence else each for each in known])
        return encoded._replace(evidence=with_nearby_words(self, readings, encoded.evidence))

    def embed(self, readings: Sequence[Reading]) -> Terms:
        """A lower-case listed term with no hint or context is looked up in the tables. Any other is weighed now."""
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
        weighed_places, usual_places = count(), count(len(others))
        order = [next(usual_places if row else weighed_places) for row in rows]
        return Terms.joined([weighed, usual]).take(order)

    def look_up(self, readings: Sequence[Reading], rows: list[int]) -> Terms:
        index = upload(rows, self.table.device)
        candidates, weights = self.usual_candidates.index_select(0, index), self.usual_weights.index_select(0, index)
        return Terms(
            self, readings, [True] * len(rows), candidates, weights, None, self.usual_focus.index_select(0, index)
        )

    def combine(self, readings: Sequence[Reading], encoded: Encoded | None) -> Terms:
        """An unlisted phrase takes its head's senses, each moved toward what the encoder read."""
        candidates, weights = likeliest(*self.weigh(readings, encoded.evidence if encoded else None))
        known, adjustment = [reading.listed for reading in readings], None
        if encoded is not None and not all(known):
            known = [logit > 0 for logit in encoded.word_logits.tolist()]
            adjustment = EncoderAdjustment(encoded.kept.unsqueeze(1), encoded.vectors)
            if not self.training and not all(known):
                is_word = encoded.word_logits.unsqueeze(1) > 0
                adjustment = EncoderAdjustment(adjustment.kept * is_word, adjustment.shifts * is_word)
        return Terms(self, readings, known, candidates, weights, adjustment)
