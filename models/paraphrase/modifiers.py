"""The noun that a modifier stands for: `tooth` for `dental`, `chef` for `chef's`, and the country for `Turkey`."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from lexsem.models.api.results import Term
from lexsem.models.paraphrase import english
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.space import HINT, Space
from lexsem.models.terms.text import ARTICLE

POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s$|(?<=\ws)['\u2019]$", re.IGNORECASE)


class Kind(IntEnum):
    NOUN = 0
    NAME = 1
    POSSESSIVE = 2
    RELATIONAL_ADJECTIVE = 3  # stands for a noun, as `solar` does
    PLAIN_ADJECTIVE = 4


class Modifier(NamedTuple):
    kind: Kind
    reading: Reading  # what the networks see
    text: str  # what a paraphrase says
    bare: bool  # whether the text takes no article and no plural


def as_written(reading: Reading, term: Term) -> str:
    """The user's own spelling, without a hint or a sense's number, unless it was corrected."""
    if reading.candidate >= 0:
        return term.lemma
    if reading.correction:
        return reading.form
    if reading.text.isalpha():
        return reading.text
    hinted = HINT.fullmatch(reading.text.strip()) if reading.hint else None
    return " ".join((hinted[1] if hinted else reading.text).replace("_", " ").split())


def is_capitalised(text: str, head: Reading) -> bool:
    """A capital says nothing where the head has one too, as in a heading."""
    return english.last_word(text).istitle() and head.form.islower()


def is_adjective(text: str, term: Term) -> bool:
    sense = term.sense or ""
    return ".a." in sense or (".v." in sense and text.endswith("ed"))


def as_noun(space: Space, reading: Reading, text: str, head: Reading) -> Modifier:
    """A name, a letter, a number, a word that is no noun, and a noun that came with its article all stay bare."""
    last = english.last_word(text)
    is_new_name = not reading.listed and is_capitalised(text, head)
    is_letter_or_number = len(last) < 2 or not last[-1].isalpha()
    is_no_noun = reading.listed and not space.parts_of_speech(reading.entry) & POS_BITS["n"]
    bare = is_new_name or is_letter_or_number or is_no_noun or bool(ARTICLE.match(text))
    is_name = is_new_name or (reading.listed and not text.islower() and space.is_name(reading.entry))
    return Modifier(Kind.NAME if is_name else Kind.NOUN, reading, text, bare)


def resolve(space: Space, reading: Reading, term: Term, head: Reading, nouns: Mapping[str, str] | None) -> Modifier:
    """`nouns` has the noun for each adjective that stands for one. Without it, every modifier is taken as a noun."""
    text = as_written(reading, term)
    if nouns is None:
        return as_noun(space, reading, text, head)._replace(kind=Kind.NOUN)
    noun = nouns.get(text) or nouns.get(text.lower())
    if noun and reading.guided and not is_adjective(text, term):  # as in `musical (play) ticket`
        noun = None
    if noun and noun != text.lower():
        found = as_noun(space, space.read(noun, pos="noun"), noun, head)
        return found._replace(kind=Kind.RELATIONAL_ADJECTIVE, bare=found.bare or not noun.islower())
    if not noun and (owner := POSSESSIVE.sub("", text)) != text:
        return as_noun(space, space.read(owner, pos="noun"), owner, head)._replace(kind=Kind.POSSESSIVE)
    if not noun and is_adjective(text, term):
        return Modifier(Kind.PLAIN_ADJECTIVE, reading, text, bare=True)
    return as_noun(space, reading, text, head)


def with_names(space: Space, modifiers: Sequence[Modifier], heads: Sequence[Reading]) -> list[Modifier]:
    """A word whose capital changes its sense is a name, and is held to that sense: `Turkey` is then no bird."""
    found = list(modifiers)
    rows = [
        row
        for row, (kind, reading, text, _) in enumerate(modifiers)
        if kind in (Kind.NOUN, Kind.POSSESSIVE) and not text.islower() and is_capitalised(text, heads[row])
        if reading.listed and not reading.guided and not space.is_name(reading.entry)
    ]
    if not rows:
        return found
    readings = [found[row].reading for row in rows]
    lowered = [reading._replace(form=reading.form.lower()) for reading in readings]
    senses = space.embed(readings + lowered).candidates[:, 0].tolist()
    for row, sense, usual in zip(rows, senses, senses[len(rows) :], strict=False):
        if sense != usual:
            kind, reading, text, _ = found[row]
            kind = Kind.NAME if kind == Kind.NOUN else kind
            found[row] = Modifier(kind, reading._replace(candidate=sense), text, bare=True)
    return found
