"""The part of a sentence that bears on a term."""

import re
from itertools import takewhile
from operator import eq

from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Space
from lexsem.models.terms.text import key

CONTEXT_WORDS = 10  # on each side of the term
WORD = re.compile(r"[^\W_]+")
COMPARATIVE = re.compile("(?<=...)e(?:r|st)$")


def around(form: str, context: str) -> str:
    """The words of `context` near the term, which may be inflected there: the first word that begins most like it."""
    words, first_word = key(context).split(), form.lower().split(" ")[0]
    shared = [sum(takewhile(bool, map(eq, word.lstrip("\"'("), first_word))) for word in words]
    at = shared.index(max(shared)) if shared else 0
    return " ".join(words[max(0, at - CONTEXT_WORDS) : at + CONTEXT_WORDS + 1])


def mentions(space: Space, reading: Reading) -> bool:
    """Whether the reading's context has the term or its head, in any inflection, or as the user misspelled it."""
    words, form = set(WORD.findall(key(reading.context))), WORD.findall(reading.form.lower())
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
