"""Measure the two tables of docs/performance.md: the engine beside its peers, and the service.

python -m benchmarks.speed [--only PATTERN] [--publish]
"""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

from benchmarks import engine, service
from lexsem import LexSem

PAGE = Path(__file__).parents[1] / "docs/performance.md"


def line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def with_row(page: str, columns: Sequence[str], row: Sequence[str]) -> str:
    """In the table with these columns, the row takes the place of one with its title, or else the last place."""
    before, heading, rest = page.partition(line(columns))
    if not heading:
        raise SystemExit(f"{PAGE} has no table that begins {line(columns)}")
    table, gap, after = rest.partition("\n\n")
    lines = table.split("\n")
    at = next((at for at, text in enumerate(lines) if text.startswith(line(row[:1]))), len(lines))
    lines[at : at + 1] = [line(row)]
    return before + heading + "\n".join(lines) + gap + after


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", default="", help="a regular expression, for the titles of the rows to measure")
    parser.add_argument("--publish", action="store_true", help="also write each row into the page")
    options, loaded = parser.parse_args(), LexSem.load(device="cpu")
    for table in engine, service:
        print(f"\n{line(table.COLUMNS)}\n{line(['---'] * len(table.COLUMNS))}")
        for row in table.measure(loaded, lambda title: bool(re.search(options.only, title))):
            print(line(row), flush=True)
            if options.publish:
                PAGE.write_text(with_row(PAGE.read_text(), table.COLUMNS, row))


if __name__ == "__main__":
    main()
