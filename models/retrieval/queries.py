"""From a search as it was typed to its properties: `small birds that cannot fly` has three."""

import re
from collections.abc import Iterator

from lexsem.models.attributes.candidates import Asked, PropertyScorer
from lexsem.models.terms.overlap import WORD
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.text import FUNCTION_WORDS

SEPARATOR = re.compile(r"[,;]| and | but ", re.IGNORECASE)
KIND = re.compile(r"(?:(?:is|are) )?(an? )?(?:(?:kind|type|sort)s? of )?(?:an? )?(.+)")
CLAUSE = re.compile(r" (?=(?:that|which|who|with|without|for|(?:made|used|found|worn|kept) \w+|in|from) )")
PLACE = re.compile(r"(?:(?:is|are|found|located) )*(?:in|from|part of) (?:the )?(.+)")
LIVES = re.compile(r"lives? (?:in|on|under)")
ACTION = re.compile(r"(?:used )?for \w+ing(?= )|(?!(?:mak|giv|us|tak|caus|tast)es|(?:need|get|look|grow)s)\w{3,}s(?= )")
RELATIVE = re.compile(r"^(?:that|which|who) ")
WITHOUT = re.compile(r"(?<=\w) (?:without|with no) ")
ANYTHING = re.compile(r"(?:some|any)?(?:things?|one)|objects?|stuff|items?")


class QueryReader:
    def __init__(self, scorer: PropertyScorer) -> None:
        self.scorer, self.space = scorer, scorer.reader.space

    def is_usually(self, pos: str, text: str) -> bool:
        reading = self.space.read(text)
        return reading.listed and self.space.usual_part_of_speech(reading.entry) == POS_BITS[pos]

    def kind_of(self, asked: Asked) -> Reading | None:
        """A property that is a noun: `is a tool`, `pasta`. Without an article it must be nothing else."""
        found = KIND.fullmatch(asked.text)
        reading = self.space.read(found[2], pos="noun") if found else None
        if not (found and reading and reading.listed):
            return None
        types, names = self.scorer.model.config.types, self.scorer.names
        may_be_kind = asked.column is None or types.get(names[asked.column]) == "category"
        return reading if found[1] or (may_be_kind and self.is_usually("n", found[2])) else None

    def place_of(self, asked: Asked) -> Reading | None:
        """The name in `in Africa` or `from France`."""
        found = PLACE.fullmatch(asked.text)
        reading = self.space.read(found[1], pos="noun") if found else None
        return reading if reading and reading.listed and self.space.is_name(reading.entry) else None

    def noun_phrase(self, text: str) -> list[str]:
        """`a large red fruit` as its kind and its adjectives, or nothing if it is no such phrase."""
        found = KIND.fullmatch(text)
        words = found[2].split() if found else []
        for start, word in enumerate(words):
            if ANYTHING.fullmatch(noun := " ".join(words[start:])):
                return words[:start]
            if self.is_usually("n", noun) and not self.is_quality(noun):
                return [self.as_kind(noun), *words[:start]]
            is_verb = word.endswith("s") or self.is_usually("v", word)  # `makes honey`
            if not (self.is_usually("a", word) or (self.is_quality(word) and not is_verb)):
                break
        return []

    def as_kind(self, noun: str) -> str:
        """In the inventory's words, if it has the kind."""
        singular = self.space.forms[self.space.read(noun, pos="noun").entry]
        return f"is a {singular}" if self.scorer.read(f"is a {singular}").column is not None else noun

    def is_quality(self, text: str) -> bool:
        """Whether the inventory has it as something other than a kind. `red` is first a noun in the dictionary."""
        asked = self.scorer.read(text)
        return asked.column is not None and self.kind_of(asked) is None

    def respelt(self, asked: Asked) -> Asked:
        """A property of one word may be a misspelling: `edibel`."""
        if asked.column is not None or not asked.text.isalpha():
            return asked
        reading = self.scorer.reader.term(asked.text)
        return self.scorer.read(self.space.forms[reading.entry]) if reading.listed and reading.correction else asked

    def is_understood(self, asked: Asked) -> bool:
        """Whether the inventory has it, or the dictionary one of its words."""
        words = (word for word in WORD.findall(asked.text) if word not in FUNCTION_WORDS)
        return asked.column is not None or any(self.space.read(word).entry for word in words)

    def parts(self, text: str) -> Iterator[Asked]:
        """What the inventory has stays whole."""
        asked = self.respelt(self.scorer.read(text))
        if LIVES.match(asked.text) and not asked.is_denied:  # the inventory takes `lives in` as `found in`
            yield self.scorer.read("is alive")
        if asked.column is not None or asked.is_denied:
            yield asked
            return
        subject, *clause = CLAUSE.split(asked.text, maxsplit=1)
        if self.kind_of(asked) is not None:
            subject, clause = asked.text, []
        if simple := self.noun_phrase(subject):
            yield from map(self.scorer.read, simple)
            for rest in clause:
                yield from self.parts(RELATIVE.sub("", rest))
        elif WITHOUT.search(asked.text):
            yield self.scorer.read("not " + WITHOUT.sub(" with ", asked.text))
        else:
            verb = ACTION.match(asked.text)
            action = self.scorer.read(verb[0]) if verb and self.kind_of(asked) is None else None
            if action and self.is_quality(action.text):  # what `cuts paper` cuts, and is not merely cut and paper
                yield action
            yield asked

    def kind_and_qualities(self, phrase: str) -> list[Asked]:
        """Those of `hot drink`, or nothing if the phrase does not come apart so."""
        asked = self.read(phrase)
        return asked if asked[1:] and self.kind_of(asked[0]) else []

    def read(self, query: str) -> list[Asked]:
        texts = [text.strip() for text in SEPARATOR.split(query) if any(map(str.isalnum, text))]
        return [asked for text in texts for asked in self.parts(text)]
