"""Results as flat columns, for a data frame or a CSV file. The columns follow from the results' own declarations."""

from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

from lexsem.models.api.results import Failure, Label, Relation, Result, Term
from lexsem.models.api.tasks import PACKED, TASKS

Columns = dict[str, list[Any]]
ONE_TERM = {task.result for task in TASKS + PACKED if task.terms == 1}


def field_types(annotation: Any) -> dict[str, Any]:
    """Each field's type, less any None."""
    hints = get_type_hints(annotation).items()
    return {name: get_args(hint)[0] if type(None) in get_args(hint) else hint for name, hint in hints}


def field_values(values: Sequence[Any], name: str) -> list[Any]:
    return [getattr(value, name, None) for value in values]


def flatten(name: str, annotation: Any, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """The columns of one field. A label, or a list of entries, gives one for the text and one for the score."""
    if get_origin(annotation) is dict:
        yield from ((f"p_{key}", [value and value.get(key) for value in values]) for key in get_args(Relation))
    elif get_origin(annotation) is list and is_dataclass(entry := get_args(annotation)[0]):
        text = next(iter(field_types(entry)))
        yield name, [value and [getattr(entry, text) for entry in value] for value in values]
        singular = "match" if name == "matches" else name.removesuffix("s")
        yield f"{singular}_scores", [value and [entry.score for entry in value] for value in values]
    elif not is_dataclass(annotation):
        yield name, values
    elif isinstance(annotation, type) and issubclass(annotation, Label):
        yield name, field_values(values, "label")
        yield f"{name}_score", field_values(values, "score")
    else:
        for inner, kind in field_types(annotation).items():
            yield from flatten(inner, kind, field_values(values, inner))


def columns_of(result: type[Any], answers: Sequence[Result], *, explain: bool) -> Columns:
    """The same columns whatever the answers are, with None where one has nothing to say."""
    terms, columns = field_values(answers, "terms"), Columns()
    for at, suffix in enumerate([""] if result in ONE_TERM else ["1", "2"]):
        side = [pair and pair[at] for pair in terms]
        columns |= {name + suffix: field_values(side, name) for name in field_types(Term)}
    for name, annotation in field_types(result).items():
        if name != "terms" and (explain or name != "explanation"):
            columns.update(flatten(name, annotation, field_values(answers, name)))
    return columns | {"error": field_values(field_values(answers, "error"), "message")}


def to_columns(answers: Sequence[Result]) -> Columns:
    """One task's answers as a list for each column: `pandas.DataFrame(to_columns(answers))` has a row for each."""
    result = next((type(answer) for answer in answers if not isinstance(answer, Failure)), None)
    if result is None:
        return {"error": field_values(field_values(answers, "error"), "message")}
    return columns_of(result, answers, explain=any(field_values(answers, "explanation")))
