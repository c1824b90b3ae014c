"""A term after lookup: what the networks are given, and what a result says of one that is not listed."""

from typing import NamedTuple

from lexsem.models.api.results import DECIMALS, Term
from lexsem.models.terms.text import key

POS_BITS = {"n": 1, "v": 2, "a": 4}
ANY_POS = sum(POS_BITS.values())


class Reading(NamedTuple):
    """A term after lookup, before any tensor work. Entry 0 of every space is the empty one."""

    text: str
    form: str  # normalised, with its case
    entry: int  # its own, or its head's if it is not listed
    listed: bool
    pos: int = ANY_POS
    candidate: int = -1  # the sense that the user named
    hint: str = ""
    context: str = ""
    is_topic: bool = False  # whether the context lacks the term
    correction: float = 0  # if the text is misspelled, the probability that `form` was meant

    @property
    def in_sentence(self) -> bool:
        return bool(self.context) and not self.is_topic

    @property
    def guided(self) -> bool:
        """Whether the user pointed to a sense: by its id, a hint or a sentence."""
        return self.candidate >= 0 or bool(self.hint or self.context)

    @property
    def needs_encoder(self) -> bool:
        return not self.listed or bool(self.hint or self.context)


def guessed_term(reading: Reading, known: bool, lemma: str, sense: str | None, confidence: float) -> Term:
    """A term that the dictionary does not list as it was typed."""
    if not known:
        form = reading.form if reading.form and not reading.correction else reading.text
        return Term(reading.text, key(form), None, "unknown", 0.0)
    if not reading.listed:
        lemma, sense = reading.form.lower(), None
    if reading.correction:
        return Term(reading.text, lemma, sense, "corrected", round(confidence * reading.correction, DECIMALS))
    return Term(reading.text, lemma, sense, "encoded", confidence)
