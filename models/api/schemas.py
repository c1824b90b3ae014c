"""A task's queries and bodies as pydantic models, which both validate a request and describe it for OpenAPI."""

from itertools import chain
from operator import itemgetter
from typing import Annotated, Any

from pydantic import FailFast, Field, create_model

from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import InContext, Options, Task
from lexsem.models.api.validation import validated
from lexsem.models.config import Strict
from lexsem.models.errors import InputError

MOST_FIELDS = 16


class Schemas:
    """`one` is the query about one item. `options` and `many` are the query and the body of a request about a list."""

    def __init__(self, task: Task[Any]) -> None:
        self.task, title = task, task.name.title()
        self.options = task.query or task.options

        words: dict[str, Any] = {name: (str, Field(examples=[word])) for name, word in task.example.items()}
        if not task.free_text:
            words["context"] = (str | None, Field(None, description="A sentence that picks the sense."))
        self.repeated = task.choices.field if task.choices and task.choices.in_get else None
        lists = {self.repeated: self.choices_field(tuple[str, ...])} if self.repeated else {}
        self.one_options = create_model(f"{title}QueryOptions", __base__=self.options, **lists)
        self.one = create_model(f"{title}Query", __base__=self.one_options, **words)
        self.required, self.allowed = set(task.example), set(self.one.model_fields)
        self.item_of = itemgetter(*task.example)

        example = list(task.example.values())
        listing = Field(examples=[[example] if example[1:] else example], fail_fast=True)
        body: dict[str, Any] = {task.field: (list[task.item], listing)}  # type: ignore[name-defined]
        if task.choices:
            body[task.choices.field] = self.choices_field()
        self.many = create_model(f"{title}Request", __base__=Strict, **body)

        results = list[task.result | Failure]  # type: ignore[name-defined]
        self.results = create_model(f"{title}Response", results=(results, ...))

    def choices_field(self, annotation: Any = None) -> Any:
        assert self.task.choices is not None
        field = self.task.options.model_fields[self.task.choices.field]
        shown = Field(field.default, description=field.description, examples=[self.task.choices.example])
        return Annotated[annotation or field.annotation, FailFast()], shown

    def take_item(self, query: dict[str, Any]) -> Any:
        """Remove the item from a query about one, which leaves its options."""
        if not self.required <= query.keys() <= self.allowed:
            validated(self.one, query)  # which raises, naming the field
        terms: dict[str, Any] = {name: query.pop(name) for name in self.required}
        if sentence := query.pop("context", None):
            terms = {name: InContext(text=text, context=sentence) for name, text in terms.items()}
        return self.item_of(terms)

    def read_options(self, query: dict[str, Any], *, about_one: bool) -> Options:
        checked = validated(self.one_options if about_one else self.options, query)
        return self.task.options.model_construct(**dict(checked))

    def read_body(self, body: dict[str, Any], options: Options) -> tuple[list[Any], Options]:
        """The items, and the query's `options` with any that the body adds."""
        if misplaced := body.keys() & self.options.model_fields.keys():
            raise InputError(f"Options go in the query string, not the body: /{self.task.name}?{min(misplaced)}=...")
        if self.has_crowded_object(body):
            raise InputError(f"An object in the body has over {MOST_FIELDS} fields. None needs more than three.")
        fields = dict(validated(self.many, body))
        return fields.pop(self.task.field), options.model_copy(update=fields)

    def has_crowded_object(self, body: dict[str, Any]) -> bool:
        """pydantic would spend seconds on an error for each of very many unknown fields."""
        lists = [listed for name in self.many.model_fields if isinstance(listed := body.get(name), list)]
        parts = (part for item in chain(*lists) for part in (item[:2] if isinstance(item, list) else (item,)))
        return any(isinstance(part, dict) and len(part) > MOST_FIELDS for part in chain([body], parts))


class SensesQuery(Strict):
    word: str = Field(examples=["bat"])
