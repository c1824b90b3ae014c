"""From a task's item to the readings of its terms. This is all lookup, with no tensor work."""

from dataclasses import dataclass
from typing import Any

from lexsem.models.api.results import Failure, Problem
from lexsem.models.api.tasks import Limits, Options, Pos, Task, Text, Two
from lexsem.models.api.validation import checked_term
from lexsem.models.errors import InputError
from lexsem.models.terms.phrases import split_compound
from lexsem.models.terms.space import Reading, Space

Row = list[Reading]  # the terms of one item


@dataclass
class ItemReader:
    space: Space
    limits: Limits

    def item(self, task: Task[Any], item: Any, options: Options) -> Row | Failure:
        try:
            if task.compound:
                return self.compound(item)
            pos = getattr(options, "pos", None)
            return [self.term(term, pos) for term in item] if isinstance(item, tuple) else [self.term(item, pos)]
        except InputError as error:
            return Failure(Problem(error.code, str(error)))

    def term(self, term: Text, pos: Pos | None = None) -> Reading:
        if type(term) is str and len(term) <= self.limits.max_term_chars and term.isalnum():  # nothing to check
            return self.space.read(term, "", pos)
        text, context = checked_term(term, self.limits)
        if not text.strip():
            raise InputError("A term is empty.", "empty_term")
        return self.space.read(text, context, pos)

    def compound(self, item: Text | Two) -> Row:
        if isinstance(item, tuple):
            return [self.term(item[0]), self.term(item[1], "noun")]
        text, context = checked_term(item, self.limits)
        modifier, head = split_compound(self.space, text)
        return [self.space.read(modifier, context), self.space.read(head, context, "noun")]
