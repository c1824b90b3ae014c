"""An entry as a source gives it, before it has a vector or a place in the taxonomy."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wordfreq import zipf_frequency

from lexsem.models.terms.text import key

Origin = Literal["labels", "wiktionary", "mondo", "mesh", "shopify", "onet"]  # keys of `DATA_SETS`
MOST_CHARS = 150  # of a definition. A longer one ends at its last clause that fits
EMBEDDED_WORDS = 16
UNDEFINED = "a kind of "
ASIDE = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])")
SENTENCE_END = re.compile(r"(?<=[a-z]{3})\.\s+(?=[A-Z])")
CLAUSE_START = re.compile(r"[;,:] | (?=(?:that|which|who|and|or|with|by|in|for|as|to|from) )")
COMMON_FREQUENCY = 4  # Zipf
PHRASE_PENALTY = 1.5  # on the Zipf scale, for each further word: wordfreq counts a phrase's words as if apart


@dataclass(frozen=True, eq=False)
class Entry:
    lemmas: tuple[str, ...]  # with their capitals
    definition: str
    origin: Origin
    pos: str = "n"
    kinds: tuple[str, ...] = ()  # words or sense ids, nearest first. Without any, the definition's genus serves
    within: tuple[str, ...] = ()  # the ids of senses, one of which must stand above it
    same_as: str = ""  # a term of which this is only another name
    is_modern: bool = False  # whether its subject is computing or the like, of which WordNet has little
    usage: float = 1  # from 0 to 1: how usual a sense of its word the source takes it for

    @cached_property
    def form(self) -> str:
        return key(self.lemmas[0])

    @property
    def text(self) -> str:
        """What the teachers embed. It is written as WordNet's senses are, and cut short to save their time."""
        return f"{self.lemmas[0]}: {' '.join(self.definition.split()[:EMBEDDED_WORDS])}"

    @cached_property
    def frequency(self) -> float:
        return frequency(self.form)


def frequency(form: str) -> float:
    """About how often people meet a term, on the Zipf scale."""
    return float(zipf_frequency(form, "en")) - PHRASE_PENALTY * form.count(" ")


def may_be_name(word: str) -> bool:
    """Whether a sentence's first word keeps its capital: it is rare, has other capitals, or may name a nationality."""
    has_inner_capital = word[1:] != word[1:].lower()
    return zipf_frequency(word, "en") < COMMON_FREQUENCY or has_inner_capital or word.endswith(("an", "ish", "ese"))


def shortened(definition: str) -> str:
    """Its first sentence without asides, in the style of WordNet's glosses: no capital and no full stop."""
    without_asides = ASIDE.sub("", ASIDE.sub("", definition))  # one may hold another
    text = SENTENCE_END.split(" ".join(without_asides.split()))[0]
    if len(text) > MOST_CHARS:
        ends = [clause.start() for clause in CLAUSE_START.finditer(text, 0, MOST_CHARS)]
        stops = [end for end in ends if text[end] != " " and end > MOST_CHARS // 3]
        text = text[: max(stops or ends or [text.rfind(" ", 0, MOST_CHARS)])]
    text = text.strip(" .,;:")
    first = text.partition(" ")[0]
    return text if may_be_name(first) else text[:1].lower() + text[1:]


def kind_of(kind: str) -> str:
    """The definition of a term of which only the kind is known."""
    return f"{UNDEFINED}{kind}"
