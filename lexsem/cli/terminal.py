"""What people read: answers with bars for their scores, messages, and progress. Users' text is never markup."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any, TextIO

from lexsem.models.api.results import CompoundRelation, Failure, Label, Paraphrase, Result, Scored, Term

CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
BAR_WIDTH = 20
Line = tuple[str, str, float | None]  # the field, some text, and a score


def visible(text: str) -> str:
    """Spell out what would move the cursor, reorder the line or start an escape code, as JSON does."""
    return CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def say(message: str) -> None:
    print(f"lexsem: {visible(message)}", file=sys.stderr)


def describe_term(term: Term) -> str:
    if term.source == "glossary":
        return f"{term.text} ({term.sense}, by the glossary)"
    if term.source == "corrected":
        return f"{term.text} (read as {term.lemma}{f': {term.sense}' if term.sense else ''})"
    guess = "not in the dictionary: a guess" if term.source == "encoded" else "unknown"
    return f"{term.text} ({term.sense or term.lemma if term.source == 'lexicon' else guess})"


def lines(name: str, value: Any) -> Iterator[Line]:
    match value:
        case None:
            return
        case float():
            yield name, "", value
        case CompoundRelation():
            yield name, f"{value.label}: {value.description}", value.score
        case Label(label=text, score=score) | Scored(name=text, score=score) | Paraphrase(text=text, score=score):
            yield name, text, score
        case dict():
            yield from ((name, key, value[key]) for key in sorted(value, key=value.__getitem__, reverse=True))
        case list():
            yield from (line for entry in value or ["(none)"] for line in lines(name, entry))
        case _ if is_dataclass(value):
            yield from (
                line for field, inner in vars(value).items() if field != "terms" for line in lines(field, inner)
            )
        case _:
            yield name, str(value), None


def printer(stream: TextIO) -> Callable[[str, Result], None]:
    """Gives a function that prints one answer, under a caption that says where it came from."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    console = Console(file=stream)
    block = "#" if console.options.ascii_only else "\u2587"

    def show(caption: str, answer: Result) -> None:
        if caption:
            console.print(Text(visible(caption), "dim"))
        if isinstance(answer, Failure):
            return console.print(Text(f"  {visible(answer.error.message)}\n", "red"))
        console.print(Text(visible(", ".join(map(describe_term, vars(answer)["terms"]))), "bold"))
        table, last = Table.grid(padding=(0, 2)), ""
        table.add_column(style="cyan", no_wrap=True)
        table.add_column(overflow="fold")
        for field, text, score in lines("", answer):
            bar = "" if score is None else (block * round(score * BAR_WIDTH)).ljust(BAR_WIDTH + 1)
            figure = "" if score is None else f"{score:.2f}  "
            table.add_row("" if field == last else field, Text.assemble((bar, "green"), figure, visible(text)))
            last = field
        return console.print(Padding(table, (0, 0, 1, 2), expand=False))

    return show


@contextmanager
def progress(*, shown: bool) -> Iterator[Callable[[int, float | None], None]]:
    """Gives a function that takes the rows done, and the share of the file that has been read if that is known."""
    if not shown:
        yield lambda rows, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn, TimeRemainingColumn

    columns = BarColumn(), TaskProgressColumn(), "{task.description}", TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        job = bar.add_task("starting", total=None)
        yield lambda rows, share: bar.update(job, description=f"{rows:,} rows", total=share and 1, completed=share)
