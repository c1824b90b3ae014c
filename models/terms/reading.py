"""A term after lookup, as the text side hands it to the networks."""

from typing import NamedTuple

POS_BITS = {"n": 1, "v": 2, "a": 4}
ANY_POS = 7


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
