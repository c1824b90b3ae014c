"""The part of a sentence that bears on a term."""

import re
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import key

CONTEXT_WORDS = 10  # on each side of the term
PASSAGE_WORDS = 40
PUNCTUATION = "\"'()[].,;:!?"
WORD = re.compile(r"[^\W_]+")
COMPARATIVE = re.compile("(?<=...)e(?:r|st)$")
Words = tuple[str, ...]


class Passage(NamedTuple):
    words: Words
    term: range = range(0)  # the places of the words in question. If there are none, the whole is in question


@lru_cache(maxsize=512)  # the nouns of a batch share their sentences
def context_words(context: str) -> Words:
    return tuple(key(context).split())


@lru_cache(maxsize=512)
def bare_words(context: str) -> frozenset[str]:
    """Without their punctuation."""
    return frozenset(WORD.findall(" ".join(context_words(context))))


@lru_cache(maxsize=1024)  # called twice for each term of a batch
def place_of(form: str, words: Words) -> int:
    """Where a term stands, which may be inflected there: the word that begins most like it, the shortest on a tie."""
    parts = form.lower().split(" ")

    if len(parts) == 1 and parts[0] in (stripped := [word.strip(PUNCTUATION) for word in words]):
        return stripped.index(parts[0])

    def likeness(at: int) -> tuple[int, int]:
        found = [word.strip(PUNCTUATION) for word in words[at : at + len(parts)]]
        shared = (sum(takewhile(bool, map(eq, word, part))) for word, part in zip(found, parts, strict=False))
        return sum(shared), -len(found[0])

    return max((at for at, word in enumerate(words) if parts[0][:1] in word), key=likeness, default=0)


def around(form: str, context: str) -> str:
    """The words of `context` near the term."""
    words = context_words(context)
    at = place_of(form, words)
    return " ".join(words[max(0, at - CONTEXT_WORDS) : at + CONTEXT_WORDS + 1])


def passage(form: str, context: str) -> Passage:
    """The term's sentence, or a part of a long one. Parts begin at fixed places, so that nearby terms share one."""
    words = context_words(context)
    at = place_of(form, words)
    step = PASSAGE_WORDS // 2
    centred = (at - step // 2) // step * step
    start = max(0, min(centred, len(words) - PASSAGE_WORDS))
    return Passage(words[start : start + PASSAGE_WORDS], range(at - start, at - start + form.count(" ") + 1))


def mentions(space: Space, reading: Reading) -> bool:
    """Whether the reading's context has the term or its head, in any inflection, or as the user misspelled it."""
    words, form = bare_words(reading.context), WORD.findall(reading.form.lower())
    names = {*form[-1:], "".join(form), *WORD.findall(space.forms[reading.entry])[-1:]}
    if reading.correction:
        names.update(WORD.findall(key(reading.text)))
    if not names.isdisjoint(words):
        return True
    lemmas = {spelling for name in names for spelling, _ in space.spellings(name)}
    initials = {lemma[:1] for lemma in lemmas}
    return any(
        spelling in lemmas or COMPARATIVE.sub("", spelling) in lemmas
        for word in words
        if word[0] in initials
        for spelling, _ in space.spellings(word)
    )
