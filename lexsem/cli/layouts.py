"""Which columns of a table, or keys of a JSON object, hold a task's terms. They follow from the task's declaration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lexsem.models.api.tasks import Task
from lexsem.models.errors import InputError
from lexsem.models.tables.headers import Columns

TERM_HEADINGS = ["word", "words", "term", "terms", "concept", "noun", "text"]
TEXT_HEADINGS = [
    "title",
    "product name",
    "product title",
    "job title",
    "name",
    "product",
    "item",
    "query",
    "description",
]
PAIR_HEADINGS = (
    ["word1", "word 1", "term1", "term 1", "text1", "hyponym"],
    ["word2", "word 2", "term2", "term 2", "text2", "hypernym"],
)


@dataclass
class Layout:
    """The fields after `task` are the command's options."""

    task: Task[Any]
    columns: Sequence[str] = ()
    context_column: str | None = None
    context: str | None = None
    more_headings: Sequence[str] = ()  # that a column of single terms may have

    @property
    def names(self) -> list[str]:
        """The parts of an item."""
        return list(self.task.example)

    def usual_columns(self) -> list[Columns]:
        """The sets of columns that are found without `--column`, likeliest first."""
        if len(self.names) == 2:
            return [{name: [name, *others] for name, others in zip(self.names, PAIR_HEADINGS, strict=True)}]
        [name] = self.names
        own = [*self.more_headings, name, self.task.field]
        if self.task.compound:
            return [{name: own}, {"modifier": ["modifier"], "head": ["head"]}, {name: ["phrase", *TERM_HEADINGS]}]
        return [{name: [*own, *(TEXT_HEADINGS if self.task.free_text else ()), *TERM_HEADINGS]}]

    def term_columns(self) -> list[Columns]:
        usual = self.usual_columns()
        if not self.columns:
            return usual
        for names in usual:
            if len(names) == len(self.columns):
                return [{name: [column] for name, column in zip(names, self.columns, strict=True)}]
        raise InputError(f"{self.task.name} takes one --column for each of: {', '.join(usual[0])}.")

    def choices(self) -> Iterator[tuple[Columns, Columns]]:
        """Each set of required columns, with its optional ones."""
        for columns in self.term_columns():
            if self.context_column:
                yield {**columns, "context": [self.context_column]}, {}
            else:
                yield columns, {} if self.context or self.task.free_text else {"context": ["context"]}

    @property
    def required(self) -> Columns:
        """The likeliest set."""
        return next(self.choices())[0]
