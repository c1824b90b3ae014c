"""The project's own model-labelled tables."""

from pathlib import Path

from lexsem.training.data.sources import split

FOLDER = Path(__file__).parents[1] / "labels"


def table(name: str) -> list[list[str]]:
    return [row for row in split((FOLDER / f"{name}.tsv").read_text("utf-8")) if not row[0].startswith("#")]
