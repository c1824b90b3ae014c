"""A bundle's model card, from its manifest."""

from collections.abc import Iterable, Sequence

from lexsem.models.bundle import Bundle
from lexsem.training.data.sources import DATA_SETS

SCORE_COLUMNS = ["Measure", "Score", "Baseline", "Its score"]
SHARE_ALIKE = (
    "The `dictionary` part holds definitions by Wiktionary's contributors, and is under "
    "[CC BY-SA 3.0](https://creativecommons.org/licenses/by-sa/3.0/). What you make from it and share must be too."
)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)

    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in [header, ["---"] * len(header), *rows])


def card(bundle: Bundle) -> str:
    records = bundle.records
    parts = [(name, record.preset, record.seed) for name, record in records.items()]
    scores = [list(score.values()) for record in records.values() for score in record.scores]
    data = [
        (data_set.title, data_set.makers, data_set.labelled_by, data_set.terms, ", ".join(users))
        for key, data_set in DATA_SETS.items()
        if (users := [name for name, record in records.items() if key in record.data])
    ]
    return "\n\n".join([
        "# lexsem model card",
        "Written by `lexsem train`. English only.",
        table(["Part", "Preset", "Seed"], parts),
        "## Scores",
        "`evaluate` rows score these weights, as `lexsem evaluate` does. `separate run` rows come from the same recipe "
        "with the test words held out (`lexsem train --cross-validate`).",
        table([*SCORE_COLUMNS, "Method"], scores),
        "## Training data",
        table(["Source", "Makers", "Labelled by", "Terms as stated", "Parts"], data),
        *([SHARE_ALIKE] if "dictionary" in records else []),
    ]) + "\n"  # fmt: skip
