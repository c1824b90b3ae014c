"""The odds of a term's senses from the dictionary alone, worked out on the host. The encoder then adds its evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexsem.models.terms.dictionary import HostTables
from lexsem.models.terms.encoder import EncoderConfig

CASE_IN_SENTENCE = 0.4  # of the case bonus, since a capital may only begin the sentence
NEW_NAME_BONUS = 4.0  # the case bonus of a name that WordNet lacks. Many borrow a word, as Apple does
Column = NDArray[np.int64]


class Asked(NamedTuple):
    """What is known of some terms, each (terms, 1)."""

    entry: Column
    pos: Column
    case: Column
    named: Column  # the candidate that the user named, or -1
    in_sentence: Column
    wants_slur: Column


class Weigher(NamedTuple):
    tables: HostTables
    stored_senses: int
    case_bonus: float  # added where the user's capitals are the sense's
    fewest_slots: int

    def __call__(self, asked: Asked, encoder: EncoderConfig | None = None) -> tuple[Column, NDArray[np.float32]]:
        """Every candidate of each term and its log odds, both (terms, most candidates).

        With an `encoder`, the priors of a term in a sentence leave room for that one's evidence.
        """
        tables = self.tables
        first, end = tables.starts[asked.entry], tables.starts[asked.entry + 1]
        slots = first + np.arange(max(self.fewest_slots, (end - first).max()))
        is_own = slots < end
        candidates = np.where(is_own, slots, first)
        allowed = is_own & (tables.pos[candidates] & asked.pos > 0) & ((asked.named < 0) | (asked.named == slots))
        if (is_slur := tables.is_slur[candidates]).any():
            decent = allowed & ~is_slur
            allowed = np.where(decent.any(1, keepdims=True) & (asked.wants_slur == 0), decent, allowed)
        priors, bonus = tables.prior[candidates].astype(np.float32), np.float32(0)
        if asked.case.any():
            is_alike = (tables.case[candidates] == asked.case) & (asked.case > 0)
            bonus = is_alike * np.where(tables.sense[candidates] < self.stored_senses, self.case_bonus, NEW_NAME_BONUS)
        logits = priors + bonus
        if encoder and asked.in_sentence.any():
            ranks = np.log(tables.rank[candidates].clip(min=1), dtype=np.float32)
            in_sentence = encoder.prior_weight * priors - encoder.rank_weight * ranks + CASE_IN_SENTENCE * bonus
            logits = np.where(asked.in_sentence, in_sentence, logits)
        return candidates, np.where(allowed, logits, -np.inf).astype(np.float32, copy=False)
