"""A subcommand for each task, generated from its declaration. It answers its arguments, or a file."""

import gc
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from inspect import Parameter, signature
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from typer import Argument, Exit, Option

from lexsem.cli import output as writers
from lexsem.cli.accuracy import Accuracy
from lexsem.cli.choices import read_choices, refuse_files
from lexsem.cli.layouts import Layout
from lexsem.cli.options import Artifacts, Device, Encoding, Glossary, Sheet
from lexsem.cli.reader import Reader, WholeLineReader
from lexsem.cli.records import Record, Records, item_of
from lexsem.cli.terminal import progress, say
from lexsem.cli.wide import column_maker
from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import CLASSIFY, PACKED, Options, Task
from lexsem.models.api.validation import validated
from lexsem.models.errors import InputError
from lexsem.models.tables.files import STANDARD_STREAM, open_source
from lexsem.models.terms.text import SEPARATORS

if TYPE_CHECKING:
    from lexsem.models.engine import LexSem

BATCH = 1024
BAD_ROWS, CLOSED_PIPE = 3, 141  # exit statuses
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
Choices = Annotated[list[str] | None, Option(metavar="A,B,C", help="Your own list, to choose among.")]
ChoicesFile = Annotated[Path | None, Option(metavar="FILE", help="The same, one a line or in a table.")]
AnswerColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="Where the right labels are, to print the accuracy. They may be the labels."),
]
CONTEXT_FLAGS = ("context", "context_column")


def from_arguments(task: Task[Any], terms: list[str], context: str | None) -> Records:
    """Terms go in twos where the task takes pairs. Two that are not both compounds are a modifier and a head."""
    refuse_files(terms, "--input")
    names, size = list(task.example), len(task.example)
    if task.compound:
        phrases = [bool(SEPARATORS.search(term.strip())) for term in terms]
        if len(terms) == 2 and not all(phrases):
            names, size = ["modifier", "head"], 2
        elif not any(phrases):
            terms = [" ".join(terms)]
    if len(terms) % size:
        raise InputError(f'{task.name} takes two terms, and got {len(terms)}. Quote a phrase: "ice cream" food.')
    groups = (terms[start : start + size] for start in range(0, len(terms), size))
    return Records.of_cells(names, (Record(at, group, item_of(group, context)) for at, group in enumerate(groups, 1)))


def validated_options(task: Task[Any], options: dict[str, Any]) -> Options:
    for name in task.required_options:
        if not options[name]:
            raise InputError(f"Give --{name} A,B,C or --{name}-file FILE.")
    try:
        return validated(task.options, options)
    except InputError as error:
        name, _, reason = str(error).partition(":")
        raise InputError(f"--{name.replace('_', '-')}:{reason}") from None


@contextmanager
def interruptible() -> Iterator[None]:
    """Unwind on SIGTERM or SIGHUP as on Ctrl-C, and leave quietly when the reader of a pipe does."""
    handled = [stop for stop in STOP_SIGNALS if signal.getsignal(stop) != signal.SIG_IGN]  # nohup ignores SIGHUP
    previous = {stop: signal.signal(stop, lambda number, _: sys.exit(128 + number)) for stop in handled}
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more as it exits
        raise Exit(CLOSED_PIPE) from None
    finally:
        for stop, handler in previous.items():
            signal.signal(stop, handler)


def load(artifacts: Path | None, device: str, glossary: Path | None) -> "LexSem":
    gc.disable()
    from lexsem.models.engine import LexSem
    from lexsem.models.runtime.devices import limit_kernel_caches

    limit_kernel_caches()
    engine = LexSem.load(artifacts, device=device, glossary=glossary)
    gc.freeze()  # or the collector walks all of PyTorch again and again
    gc.enable()
    gc.set_threshold(100 * BATCH)  # answers hold no reference cycles, so collections can be rare
    return engine


def answer_batch(engine: "LexSem", task: Task[Any], rows: Sequence[Record], options: Options) -> list[Any]:
    answers = iter(engine.run(task, [row.item for row in rows if not isinstance(row.item, Failure)], options))
    return [row.item if isinstance(row.item, Failure) else next(answers) for row in rows]


def run_task(
    task: Task[Any],
    *,
    terms: list[str] | None,
    context: Annotated[str | None, Option(metavar="SENTENCE", help="A sentence that picks the senses.")] = None,
    input: Annotated[
        Path | None,
        Option("--input", "-i", metavar="FILE", help="A list, CSV, TSV, xlsx or JSON Lines. - is standard input."),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="JSON Lines, unless it is .csv, .tsv or a terminal.")
    ] = STANDARD_STREAM,
    format: Annotated[writers.Format | None, Option(help="Use this form, whatever the output is.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Where the terms are. Give it twice for two columns.")
    ] = None,
    context_column: Annotated[str | None, Option(metavar="NAME", help="Where each row's sentence is.")] = None,
    no_header: Annotated[bool, Option("--no-header", help="The first row is data. Columns go by number.")] = False,
    sheet: Sheet = None,
    encoding: Encoding = "auto",
    artifacts: Artifacts = None,
    glossary: Glossary = None,
    device: Device = "auto",
    answer_column: str | None = None,
    **values: Any,
) -> None:
    if bool(terms) == bool(input):
        raise InputError(f"Give either --input FILE (- for a pipe) or terms, as in: lexsem {task.name} {example(task)}")
    if terms and (column or context_column or no_header or sheet):
        raise InputError("--column, --context-column, --no-header and --sheet describe a file. Give it with --input.")
    field = task.choices.field if task.choices else ""
    choices_file, source = values.pop(f"{field}_file", None), None
    writers.check_target(output, [path for path in (input, choices_file, glossary) if path])
    if field:
        values[field] = read_choices(task, values[field], choices_file, encoding)
    with interruptible(), ExitStack() as stack:
        if input:
            source = stack.enter_context(open_source(input, say, sheet=sheet, encoding=encoding))
            layout = Layout(task, column or (), context_column, context)
            reader = WholeLineReader if task.free_text else Reader
            records = reader(source, layout, no_header=no_header).records()
        else:
            records = from_arguments(task, terms or [], context)
        accuracy = Accuracy(records, answer_column) if answer_column else None
        if accuracy and values[field] is None:
            values[field] = accuracy.labels()
        options = validated_options(task, values)
        stream = stack.enter_context(writers.destination(output))
        form = format or writers.SUFFIXES.get(output.suffix.lower(), "table" if stream.isatty() else "jsonl")
        form = "csv" if task in PACKED and form == "table" else form
        advance = stack.enter_context(progress(shown=bool(input) and sys.stderr.isatty() and not stream.isatty()))
        engine = load(artifacts, device, glossary)
        done, failed, first_error = 0, 0, ""
        write = writers.writer(form, stream, records, column_maker(task, options, engine.info), echo=bool(input))
        while rows := list(islice(records.rows, BATCH)):
            answers = answer_batch(engine, task, rows, options)
            for row, answer in zip(rows, answers, strict=True):
                if isinstance(answer, Failure):
                    if terms and len(rows) == 1:
                        raise InputError(answer.error.message)
                    failed += 1
                    first_error = first_error or f"row {row.number}: {answer.error.message}"
            write(rows, answers)
            if accuracy:
                accuracy.count(rows, answers)
            done += len(rows)
            advance(done, source.share_read() if source else None)
        write([], [])  # so that an empty table still has its header
    if source and not done:
        source.note("it has no rows.")
    for line in accuracy.report() if accuracy else ():
        say(line)
    if failed:
        say(f"{failed:,} of {done:,} rows have an error in place of an answer. The first is {first_error}")
        raise Exit(BAD_ROWS)


def example(task: Task[Any]) -> str:
    terms = [f'"{term}"' if " " in term else term for term in task.example.values()]
    flags = [f'--{name} "{",".join(choices)}"' for name, choices in task.required_options.items()]
    return " ".join(terms + flags)


def parameters(task: Task[Any]) -> Iterator[tuple[str, Any, Any]]:
    """The name, default and annotation of the task's terms, and of each of its options."""
    terms = Argument(metavar=" ".join(task.example).upper(), help="One or more, unless there is --input.")
    yield "terms", None, Annotated[list[str] | None, terms]
    for name, field in task.options.model_fields.items():
        if task.choices and name == task.choices.field:
            yield from ((name, None, Choices), (f"{name}_file", None, ChoicesFile))
            continue
        kind: Any = get_args(field.annotation)[0] if field.default is None else field.annotation
        kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        about = re.sub(r"/info has the (\w+)", r"A wrong one lists the \1", field.description or "")
        yield name, field.default, Annotated[kind | None, Option(f"--{name.replace('_', '-')}", help=about)]
    if task is CLASSIFY:
        yield "answer_column", None, AnswerColumn


def command_for(task: Task[Any]) -> Callable[..., None]:
    def command(**values: Any) -> None:
        run_task(task, **values)

    own = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=value, annotation=hint)
        for name, value, hint in parameters(task)
    ]
    shared = [each for each in signature(run_task).parameters.values() if get_origin(each.annotation) is Annotated]
    shared = [each for each in shared if not (task.free_text and each.name in CONTEXT_FLAGS)]
    vars(command)["__signature__"] = signature(command).replace(parameters=own + shared)
    command.__annotations__ = {each.name: each.annotation for each in own + shared}
    command.__doc__ = f"{task.summary}.\n\nFor example: lexsem {task.name} {example(task)}"
    return command
