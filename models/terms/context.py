"""The part of a sentence that bears on a term."""

from itertools import takewhile
from operator import eq

from lexsem.models.terms.text import key

CONTEXT_WORDS = 10  # on each side of the term


def around(form: str, context: str) -> str:
    """The words of `context` near the term, which may be inflected there: the first word that begins most like it."""
    words, first_word = key(context).split(), form.lower().split(" ")[0]
    shared = [sum(takewhile(bool, map(eq, word.lstrip("\"'("), first_word))) for word in words]
    at = shared.index(max(shared)) if shared else 0
    return " ".join(words[max(0, at - CONTEXT_WORDS) : at + CONTEXT_WORDS + 1])
