"""From a task's item to the readings of its terms. This is all lookup, with no tensor work."""

import re
from dataclasses import dataclass
from typing import Any

from lexsem.models.api.results import Failure, Problem
from lexsem.models.api.tasks import Limits, Options, Pos, Task, Text, Two
from lexsem.models.api.validation import check_text, checked_term
from lexsem.models.errors import InputError
from lexsem.models.terms.context import mentions
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.phrases import core, split_compound
from lexsem.models.terms.plurals import as_people
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.space import Space
from lexsem.models.terms.spelling import Speller
from lexsem.models.terms.text import FUNCTION_WORDS

Row = list[Reading]  # the terms of one item
INFINITIVE = re.compile(r"\s*to +(?=[a-z])", re.IGNORECASE)


@dataclass
class ItemReader:
    space: Space
    limits: Limits
    speller: Speller | None = None

    def item(self, task: Task[Any], item: Any, options: Options) -> Row | Failure:
        try:
            if task.free_text:
                return [Reading(self.text(item), "", 0, False)]
            if task.compound:
                return self.compound(item)
            pos = getattr(options, "pos", None)
            return [self.term(term, pos) for term in item] if isinstance(item, tuple) else [self.term(item, pos)]
        except InputError as error:
            return Failure(Problem(error.code, str(error)))

    def text(self, text: str) -> str:
        """A title, a query or a label, once it is checked."""
        check_text(text, "text", self.limits.max_text_chars)
        if not text.strip():
            raise InputError("A text is empty.", "empty_term")
        return text

    def term(self, term: Text, pos: Pos | None = None) -> Reading:
        if type(term) is str and len(term) <= self.limits.max_term_chars and term.isalnum():  # nothing to check
            return self.read(term, "", pos)
        text, context = checked_term(term, self.limits)
        if not text.strip():
            raise InputError("A term is empty.", "empty_term")
        return self.read(text, context, pos)

    def compound(self, item: Text | Two) -> Row:
        if isinstance(item, tuple):
            return [self.modifier(self.term(item[0])), self.term(item[1], "noun")]
        text, context = checked_term(item, self.limits)
        modifier, head = split_compound(self.space, text)
        return [self.modifier(self.read(modifier, context)), self.read(head, context, "noun")]

    def modifier(self, reading: Reading) -> Reading:
        """Before a noun, a function word that the dictionary lists is an abbreviation: `it department`, `us army`."""
        if not reading.form and reading.text.lower() in self.space.index:
            return self.space.read(reading.text, reading.context)
        return reading

    def read(self, text: str, context: str = "", pos: Pos | None = None) -> Reading:
        """A term as people type it. What the dictionary lists is taken as it stands."""
        reading = self.infinitive(text, context, pos) or self.space.read(text, context, pos)
        if not reading.listed:
            reading = self.tidied(reading, pos)
        if reading.form.endswith("s") and isinstance(self.space, Lexicon):
            reading = as_people(self.space, reading)
        if reading.form in FUNCTION_WORDS and self.is_meaningless(reading, pos):
            return Reading(text, "", 0, False, context=context)
        if context and not mentions(self.space, reading):
            return reading._replace(is_topic=True)
        return reading

    def infinitive(self, text: str, context: str, pos: Pos | None) -> Reading | None:
        """`to run` is the verb, though the dictionary has Torun. `to-do` and `to do list` are nouns."""
        if " " not in text or pos == "noun" or not (to := INFINITIVE.match(text)):
            return None
        verb = self.space.read(text[to.end() :], context, "verb")
        return verb._replace(text=text) if verb.listed else None

    def is_meaningless(self, reading: Reading, pos: Pos | None) -> bool:
        """Whether a function word gets no sense. A hint, an id, `pos=verb`, a glossary or word vectors give one."""
        if not isinstance(self.space, Lexicon) or reading.entry in self.space.glossary_entries:
            return False
        return not (reading.hint or reading.candidate >= 0 or (pos == "verb" and reading.listed))

    def tidied(self, typed: Reading, pos: Pos | None) -> Reading:
        """An unlisted term without its amounts and remarks, and with its spelling corrected."""
        reading, text = typed, typed.text if typed.text.isalpha() else core(self.space, typed.text)
        if text != typed.text:
            reading = self.space.read(text, typed.context, pos)
        if self.speller and not reading.listed and (correction := self.speller.correct(reading.form)):
            meant = self.space.read(correction.text, typed.context, pos)
            if self.space.may_offer(self.space.forms[meant.entry]):
                reading = meant._replace(hint=reading.hint, correction=correction.probability)
        return reading if reading is typed else reading._replace(text=typed.text)
