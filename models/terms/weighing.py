"""The odds of a term's senses from the dictionary alone, worked out on the host. The encoder then adds its evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lexsem.models.terms.dictionary import HostTables
from lexsem.models.terms.encoder import EncoderConfig

CASE_IN_SENTENCE = 0.4  # the share of the case bonus that counts, since a capital may only begin the sentence
NEW_NAME_BONUS = 4.0  # the case bonus of a name that WordNet lacks. Many borrow a word, as Apple does
Column = NDArray[np.int64]


class TermColumns(NamedTuple):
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

    def __call__(self, terms: TermColumns, encoder: EncoderConfig | None = None) -> tuple[Column, NDArray[np.float32]]:
        """Every candidate of each term and its log odds, both (terms, most candidates).

        With an `encoder`, the priors of a term in a sentence are scaled down, since the encoder adds its evidence.
        """
        tables = self.tables
        first, end = tables.starts[terms.entry], tables.starts[terms.entry + 1]
        slots = first + np.arange(max(self.fewest_slots, (end - first).max()))
        is_own = slots < end
        candidates = np.where(is_own, slots, first)
        allowed = is_own & (tables.pos[candidates] & terms.pos > 0) & ((terms.named < 0) | (terms.named == slots))
        if (is_slur := tables.is_slur[candidates]).any():
            inoffensive = allowed & ~is_slur
            allowed = np.where(inoffensive.any(1, keepdims=True) & (terms.wants_slur == 0), inoffensive, allowed)
        priors, bonus = tables.prior[candidates].astype(np.float32), np.float32(0)
        if terms.case.any():
            is_alike = (tables.case[candidates] == terms.case) & (terms.case > 0)
            bonus = is_alike * np.where(tables.sense[candidates] < self.stored_senses, self.case_bonus, NEW_NAME_BONUS)
        logits = priors + bonus
        if encoder and terms.in_sentence.any():
            ranks = np.log(tables.rank[candidates].clip(min=1), dtype=np.float32)
            in_sentence = encoder.prior_weight * priors - encoder.rank_weight * ranks + CASE_IN_SENTENCE * bonus
            logits = np.where(terms.in_sentence, in_sentence, logits)
        return candidates, np.where(allowed, logits, -np.inf).astype(np.float32, copy=False)
