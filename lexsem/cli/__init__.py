"""The `lexsem` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import csv
import sys
import warnings
from typing import Annotated

import typer
from typer import Option

from lexsem.cli import training
from lexsem.cli.options import Artifacts, Glossary
from lexsem.cli.questions import command_for
from lexsem.cli.terminal import say, visible
from lexsem.models.api.tasks import PACKED, TASKS
from lexsem.models.errors import LexSemError

MAX_CELL_CHARS = 2**24
TRAINING_MODULES = {"gensim", "matplotlib", "pooch", "scipy", "sklearn", "tqdm", "transformers", "wordfreq"}


def serve(
    host: Annotated[str | None, Option(help="0.0.0.0 admits other machines.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, Option(show_default="8000")] = None,
    artifacts: Artifacts = None,
    glossary: Glossary = None,
    device: Annotated[str | None, Option(help="auto, cpu or cuda.", show_default="auto")] = None,
    workers: Annotated[int | None, Option(help="Processes to serve from.", show_default="1")] = None,
    cache_size: Annotated[int | None, Option(help="Answers to keep. 0 keeps none.", show_default="65536")] = None,
) -> None:
    """Serve the HTTP API. Each flag is also a variable: LEXSEM_PORT and so on."""
    from lexsem.app.server import serve

    serve(
        host=host,
        port=port,
        artifacts=artifacts,
        glossary=glossary,
        device=device,
        workers=workers,
        cache_size=cache_size,
    )


cli = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"lexsem {version('lexsem')}")
        raise typer.Exit


@cli.callback()
def lexsem(
    version: Annotated[bool, Option("--version", callback=print_version, help="Show the version.")] = False,
) -> None:
    """What English terms mean. Try: lexsem attributes poodle"""


for task in TASKS + PACKED:
    cli.command(task.name)(command_for(task))
for command in (serve, training.train, training.evaluate, training.reproduce):
    cli.command()(command)
data = typer.Typer(help="The public data sets.")
data.command()(training.fetch)
data.command()(training.extract)
cli.add_typer(data, name="data")


def main() -> None:
    csv.field_size_limit(MAX_CELL_CHARS)
    warnings.filterwarnings("ignore", module="openpyxl")  # about formatting that it cannot keep
    try:
        status = cli(sys.argv[1:] or ["--help"], prog_name="lexsem", standalone_mode=False)
    except typer.TyperException as error:
        say(f"{' '.join(error.format_message().replace('Value error, ', '').split())} (see --help)")
        status = error.exit_code
    except typer.Abort as error:  # how typer reports any EOFError
        status = f"lexsem: a file ends too soon. {visible(str(error.__cause__))}"
    except LexSemError as error:
        status = f"lexsem: {visible(str(error))}"
    except OSError as error:
        status = f"lexsem: {visible(f'{error.filename}: ' if error.filename else '')}{error.strerror or error}."
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_MODULES:
            raise
        status = f"lexsem: this command needs {error.name}. In a clone, run: pip install '.[train]'"
    if status:
        sys.exit(status)
