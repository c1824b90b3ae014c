"""Sentences, each labelled with the sense of one word in it."""

import re
import zlib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.text import key, normalise
from lexsem.training.data import wordnet
from lexsem.training.data.labels import table


class SenseExample(NamedTuple):
    form: str
    sentence: str
    sense: int


def from_wordnet(lexicon: Lexicon, part: Literal["train", "dev", "test"]) -> list[SenseExample]:
    """WordNet's example sentences for ambiguous forms, split 8:1:1 by sense.

    Concrete nouns seldom have examples, so training adds the glosses of linked senses that mention them.
    """
    synsets, counts = wordnet.read().synsets, lexicon.starts.diff().tolist()

    def found(sense: int, sentences: list[str]) -> Iterator[SenseExample]:
        for sentence in sentences:
            for form in map(key, synsets[sense].lemmas):
                is_ambiguous = counts[lexicon.index[form]] > 1
                if is_ambiguous and re.search(rf"\b{re.escape(form)}(e?s|e?d|ing)?\b", key(sentence)):
                    yield SenseExample(form, normalise(sentence), sense)
                    break

    listed: list[SenseExample] = []
    for sense, synset in enumerate(synsets):
        tenth = zlib.crc32(synset.text.encode()) % 10
        if {0: "test", 1: "dev"}.get(tenth, "train") == part:
            listed += found(sense, synset.examples)
            if part == "train" and synset.pos == "n":
                linked = [synsets[other].gloss for others in synset.links.values() for other in others]
                listed += list(found(sense, linked))[:3]
    return listed


def model_labelled(part: Literal["train", "dev"]) -> list[SenseExample]:
    """These favour the senses that people use. One word in ten is kept back."""
    senses = wordnet.read().senses
    return [
        SenseExample(form, sentence, senses[form, label[0]][int(label[1:]) - 1])
        for form, *labelled in table("usages")
        if (zlib.crc32(form.encode()) % 10 == 0) == (part == "dev")
        for label, sentence in (cell.split(" ", 1) for cell in labelled)
    ]
