"""Senses and words that are appended to a lexicon as it loads. Every sense and entry that it has keeps its row.

The bundle's `dictionary` part is one extension, and a user's glossary is another, which goes on top.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor

from lexsem.models.api.results import Source
from lexsem.models.runtime.packing import (
    pack_integers,
    pack_text,
    pack_weights,
    text_bytes,
    unpack_integers,
    unpack_levels,
    unpack_text,
)
from lexsem.models.terms.definitions import Lines
from lexsem.models.terms.reading import POS_BITS
from lexsem.models.terms.text import Case

LEXICON: Source = "lexicon"
PRIOR_STEPS = 8  # to a unit of log odds, as priors are stored
VECTOR_LEVELS = 7  # on each side of 0: under three bits a value


def unpack_lines(packed: Tensor) -> Lines:
    return Lines(text_bytes(packed))


class NewSenses(NamedTuple):
    """Their rows go on from the lexicon's last."""

    ids: list[str]  # a name, a part of speech, and an ending that no WordNet id has: `tweet.n.x1`, `helm.n.glossary`
    definitions: Callable[[], Lines | list[str]]  # which are unpacked only if they are asked for
    parents: Tensor  # senses of the lexicon, or others of these. An adjective has the empty sense
    gloss_vectors: Tensor  # (senses, half the lexicon's dimensions), of any length
    roles: Tensor | None = None  # if None, they are worked out
    closed: tuple[int, ...] = ()  # the rows of those of which nothing is a kind but what the taxonomy puts below them


class NewWord(NamedTuple):
    """One more candidate for a form, which keeps any that it has."""

    form: str  # a key
    lemma: str  # the form of this word or of another
    sense: int
    prior: float  # log odds. A form's own candidates have at most 0
    pos: int = POS_BITS["n"]
    case: Case = Case.LOWER


class NewWords(NamedTuple):
    """Words in columns, as `Dictionary.lay_out` gives them."""

    forms: list[str]  # of the new entries, which go on from the lexicon's last
    copies: Tensor  # (2, copies): a new entry, and a candidate of the lexicon that it has too
    entry: Tensor  # (new candidates), as are the rest
    lemma: Tensor
    sense: Tensor
    pos: Tensor
    case: Tensor
    prior: Tensor


INTEGER_COLUMNS = ("entry", "lemma", "sense", "pos", "case")


@dataclass
class Extension:
    source: Source  # what a term reports when it is read as one of these words
    senses: NewSenses
    words: NewWords
    priors: Tensor | None = None  # of every candidate of the extended lexicon, in place of their own
    shown_ids: dict[int, str] = field(default_factory=dict)  # by new candidate, where it is not the sense's own id
    stand_ins: dict[str, str] = field(default_factory=dict)  # what the encoder reads for a form within a phrase

    def tensors(self) -> dict[str, Tensor]:
        """As a bundle's `dictionary` part."""
        senses, words = self.senses, self.words
        assert senses.roles is not None
        assert self.priors is not None
        integers = {name: getattr(words, name) for name in INTEGER_COLUMNS}
        integers |= {"copies": words.copies, "parents": senses.parents, "roles": senses.roles}
        integers["priors"] = (PRIOR_STEPS * self.priors).round()
        texts = {"ids": senses.ids, "definitions": list(senses.definitions()), "forms": words.forms}
        return {
            "codes": pack_weights(senses.gloss_vectors, VECTOR_LEVELS)[0],
            **{name: pack_integers(column) for name, column in integers.items()},
            **{name: pack_text(lines) for name, lines in texts.items()},
        }

    @classmethod
    def restore(cls, tensors: dict[str, Tensor]) -> Self:
        ids, columns = unpack_text(tensors["ids"]), {name: unpack_integers(tensors[name]) for name in INTEGER_COLUMNS}
        priors = unpack_integers(tensors["priors"]) / PRIOR_STEPS
        senses = NewSenses(
            ids,
            partial(unpack_lines, tensors["definitions"]),
            unpack_integers(tensors["parents"]).long(),
            unpack_levels(tensors["codes"], len(ids)),
            unpack_integers(tensors["roles"]).byte(),
        )
        copies = unpack_integers(tensors["copies"]).view(2, -1)
        words = NewWords(unpack_text(tensors["forms"]), copies, **columns, prior=torch.zeros(len(columns["entry"])))
        return cls(LEXICON, senses, words, priors)
