"""Figures by table, row and column: gathered over seeds, and set beside the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from lexsem.training.card import table

Table = dict[str, dict[str, float]]  # by row, then column
Tables = dict[str, Table]
Place = tuple[str, str, str]  # table, row, column


@dataclass
class Findings:
    """What one seed gave."""

    tables: Tables
    examples: dict[str, list[str]]


@dataclass
class Cell:
    runs: list[float] = field(default_factory=list)
    published: float | None = None

    @property
    def mean(self) -> float | None:
        return fmean(self.runs) if self.runs else None

    @property
    def spread(self) -> float | None:
        """The sample standard deviation."""
        return stdev(self.runs) if len(self.runs) > 1 else None

    def __str__(self) -> str:
        parts = []
        if self.mean is not None:
            is_count = all(isinstance(run, int) for run in self.runs)
            digits = 0 if is_count else 3 if self.mean < 2 else 2
            parts.append(f"{self.mean:.{digits}f}")
            if self.spread:
                parts.append(f"± {self.spread:.{digits}f}")
        if self.published is not None:
            parts.append(f"({self.published:g})")
        return " ".join(parts)


def by_column(columns: Sequence[str], rows: Mapping[str, Sequence[float]]) -> Table:
    """A short row lacks the last columns."""
    return {row: dict(zip(columns, values, strict=False)) for row, values in rows.items()}


class Report:
    def __init__(self, seeds: Sequence[Findings], published: Tables, headline: dict[str, Place]) -> None:
        self.seeds = len(seeds)
        self.examples = seeds[0].examples
        self.cells: dict[str, dict[str, dict[str, Cell]]] = {}
        for tables in [*(findings.tables for findings in seeds), published]:
            for title, rows in tables.items():
                for row, values in rows.items():
                    for column, value in values.items():
                        cell = self.cells.setdefault(title, {}).setdefault(row, {}).setdefault(column, Cell())
                        if tables is published:
                            cell.published = value
                        else:
                            cell.runs.append(value)
        self.headline = {name: self.cells[title][row][column] for name, (title, row, column) in headline.items()}

    def markdown(self) -> str:
        blocks = [f"Mean ± standard deviation over {self.seeds} seed(s). Published figures are in brackets."]
        for title, rows in (self.cells | {"Headline": {"": self.headline}}).items():
            columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
            blocks += [f"## {title}", table(["", *columns], [[row, *map(rows[row].get, columns)] for row in rows])]
        for title, lines in self.examples.items():
            listing = "\n".join(f"- {line}" for line in lines)
            blocks[-2:-2] = [f"## {title} (first seed)", listing]  # before the headline, which stays last
        return "\n\n".join(blocks)

    def json(self) -> dict[str, Any]:
        def figures(cell: Cell) -> dict[str, Any]:
            return {"mean": cell.mean, "spread": cell.spread, "runs": cell.runs, "published": cell.published}

        return {
            "seeds": self.seeds,
            "headline": {name: cell.mean for name, cell in self.headline.items()},
            "tables": {
                title: {row: {column: figures(cell) for column, cell in cells.items()} for row, cells in rows.items()}
                for title, rows in self.cells.items()
            },
            "examples": self.examples,
        }
