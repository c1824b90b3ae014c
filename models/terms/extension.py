"""Senses and words that are appended to a lexicon as it loads. All that it has already keeps its row and its vector."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from lexsem.models.api.results import Source
from lexsem.models.terms.reading import POS_BITS


class NewSense(NamedTuple):
    id: str  # its name, its part of speech, and an ending that no WordNet id has: `helm.n.glossary`
    definition: str
    parent: int  # a sense of the lexicon, or an earlier new one. Their rows go on from the lexicon's last
    is_closed: bool = False  # whether nothing is a kind of it but what the taxonomy puts below it


class NewWord(NamedTuple):
    """One more candidate for a form, which keeps any that it has."""

    form: str  # a key
    lemma: str  # the form of this word or of another new one
    sense: int
    sense_id: str
    prior: float  # log odds. A form's own candidates have at most 0
    pos: int = POS_BITS["n"]
    stand_in: str = ""  # what the encoder reads in its place within a phrase, if it would not know the word


class Extension(NamedTuple):
    source: Source  # what a term reports when it is read as one of these words
    senses: Sequence[NewSense]
    gloss_vectors: Tensor  # (senses, half the lexicon's dimensions), of unit length
    words: Sequence[NewWord]
