"""Sense ids, such as `bat.n.05`: a lemma, a part of speech, and the sense's rank among that lemma's.

A sense that WordNet lacks has another ending in place of the rank: `tweet.n.x1`, or `helm.n.glossary`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from lexsem.models.errors import InputError
from lexsem.models.terms.text import key

# Also as NLTK prints a synset, and with the lemma that it adds to name one of a synset's words.
SENSE_ID = re.compile(r"(?:(?:Synset|Lemma)\(['\"])?(.+)\.([a-z])\.(\d+)(?:\.[^.\s]+?)?(?:['\"]\))?", re.IGNORECASE)
ADDED_ID = re.compile(r"(.+)\.[nva]\.(?:x\d+|glossary)")
OTHER_ID = re.compile(r".+%\d:\d\d:\d\d:.*|\d{8}[-.]?[nvasr]|[nvasr]\d{8}")  # WordNet's sense keys and offsets


class SenseId(NamedTuple):
    lemma: str
    pos: str
    rank: int

    def __str__(self) -> str:
        return f"{self.lemma}.{self.pos}.{self.rank:02}"


class OwnSense(NamedTuple):
    """One of a lemma's senses, with all that can name it."""

    candidate: int
    ranked_id: SenseId
    usual_id: str  # by the sense's first lemma
    is_satellite: bool
    gloss: str


def parse(text: str) -> SenseId | None:
    """The id that a term is, if it is one. Any other kind of id is refused, and not guessed at from its spelling."""
    if text.isalpha():
        return None
    if OTHER_ID.fullmatch(text := text.strip()):
        raise InputError(
            f"{text!r} is a kind of id that lexsem does not read. Write it like bat.n.05.", "unknown_sense"
        )
    named = SENSE_ID.fullmatch(text) if "." in text else None
    return named and SenseId(named[1].lower().replace(" ", "_"), named[2].lower(), int(named[3]))


def unknown(name: str, choices: dict[str, str]) -> InputError:
    """`choices` has the gloss of each id that the lemma has."""
    listed = "; ".join(sorted(f"{choice} ({gloss})" for choice, gloss in choices.items()))
    advice = f"Choose from: {listed}." if choices else "The dictionary does not list this lemma."
    return InputError(f"There is no sense {name!r}. {advice}", "unknown_sense")


def is_respelling(usual_id: str, lemma: str) -> bool:
    own = usual_id.rsplit(".", 2)[0]
    return own != lemma and key(own) == key(lemma)


def resolve(wanted: SenseId, senses: Iterable[OwnSense], added: dict[str, str]) -> int:
    """The candidate that an id names. `.a.` ranks all of a lemma's adjectives, and `.s.` its satellites alone.

    `added` has the glosses of the lemma's other senses by their ids, for the error.
    """
    senses = list(senses)
    # Spellings that fold to one form, such as "t-bar" and "t bar", rank their senses separately, so usual ids win.
    known = {str(sense.ranked_id): sense for sense in senses} | {sense.usual_id: sense for sense in senses}
    satellites = [sense for sense in senses if sense.is_satellite]
    satellites = [sense for sense in satellites if not is_respelling(sense.usual_id, wanted.lemma)] or satellites
    known |= {str(SenseId(wanted.lemma, "s", rank)): sense for rank, sense in enumerate(satellites, 1)}
    if str(wanted) in known:
        return known[str(wanted)].candidate
    if wanted.pos == "r":
        raise InputError(f"There is no sense {str(wanted)!r}. The dictionary has no adverbs.", "unknown_sense")
    raise unknown(str(wanted), {str(sense.ranked_id): sense.gloss for sense in senses} | added)
