"""`lexsem train attributes --norms`: extend a researcher's own table to every word."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from lexsem.models.attributes.config import OwnNorms
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.errors import DataError, InputError
from lexsem.models.tables.sources import Row
from lexsem.models.terms.text import key
from lexsem.training.attributes.extension import (
    FOLDS,
    base_rates,
    extend,
    folds,
    out_of_fold,
    unseen_f1,
)
from lexsem.training.evaluation.metrics import best_threshold, precision_at_k
from lexsem.training.recipe import Run, Score, Trained
from lexsem.training.user.tables import Table, read_table

HEADINGS = {
    "concept": ["concept", "word", "term", "cue", ""],
    "attribute": ["attribute", "feature", "property"],
    "value": ["value", "rating"],
    "type": ["type", "attribute type", "feature type"],
}
SUMMARIES = {"total", "grand total", "sum", "mean", "average"}
MIN_CONCEPTS = 2 * FOLDS
OUTLIER_RATIO = 10  # a column with numbers so many times the others' is likely an id or a count
LEAST_ZERO_SHARE = 0.1
UNTYPED = "other"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NormsFile:
    """A table, and the headings that it has in the place of the usual ones."""

    path: Path
    concept_column: str | None = None
    attribute_column: str | None = None
    value_column: str | None = None
    type_column: str | None = None
    attribute_columns: str | None = None  # for one row a concept: headings and FIRST:LAST ranges, separated by commas
    sheet: str | None = None
    encoding: str = "auto"

    def table(self) -> Table:
        chosen = {name: [heading] for name in HEADINGS if (heading := getattr(self, f"{name}_column"))}
        columns = {"concept": HEADINGS["concept"]} | chosen
        optional = {name: headings for name, headings in HEADINGS.items() if name not in columns}
        return read_table(self.path, columns=columns, optional=optional, sheet=self.sheet, encoding=self.encoding)


class Cell(NamedTuple):
    row: Row
    attribute: str
    value: float
    type: str = UNTYPED


class Norms(NamedTuple):
    concepts: dict[str, int]  # each with its first row's number
    types: dict[str, str]
    values: Tensor  # (concepts, attributes), NaN where nobody was asked
    sparse: bool  # whether a pair that the table leaves out is a zero


def long_cells(table: Table) -> Iterator[Cell]:
    for row in table.rows:
        value = table.number(row, "value") if "value" in table.columns else 1
        if value is None:
            raise table.fault(row, "the value is missing. Fill it in, or delete the row.")
        kind = table.cell(row, "type")
        yield Cell(row, table.text(row, "attribute"), value, kind or UNTYPED)


def chosen_columns(table: Table, choice: str) -> list[int]:
    place = {key(heading): at for at, heading in enumerate(table.header) if heading}
    places: list[int] = []
    for part in choice.split(","):
        ends = [part] if key(part) in place else part.split(":", 1)
        if unknown := [end.strip() for end in ends if key(end) not in place]:
            raise DataError(
                f"{table.path} has no column {unknown[0]!r}. It has: {', '.join(filter(None, table.header))}."
            )
        first, last = sorted((place[key(ends[0])], place[key(ends[-1])]))
        places += range(first, last + 1)
    return sorted(set(places))


def wide_cells(table: Table, choice: str | None) -> list[Cell]:
    advice = (
        "Name the attributes' columns with --attribute-columns FIRST:LAST, or, if a row holds one concept and one "
        "attribute, name that column with --attribute-column."
    )
    if not choice and "value" in table.columns and sum(map(bool, table.header)) == 2:
        raise DataError(f"{table.path} has values, but no column named attribute or feature.")
    if key(table.text(table.rows[-1], "concept")).rstrip(":") in SUMMARIES:
        raise table.fault(table.rows[-1], "it looks like a summary. Delete it, or move it up if it is a concept.")
    places = chosen_columns(table, choice) if choice else range(len(table.header))
    places = [at for at in places if table.header[at] and at != table.columns["concept"]]
    if len({key(table.header[at]) for at in places}) < len(places):
        twice = max((key(table.header[at]) for at in places), key=list(map(key, table.header)).count)
        raise DataError(f"{table.path} has two columns named {twice!r}. Rename one.")
    try:
        found = ((row, at, table.number(row, at)) for row in table.rows for at in places)
        cells = [Cell(row, table.header[at], value) for row, at, value in found if value is not None]
    except DataError as error:
        raise DataError(f"{error} {'' if choice else advice}".strip()) from error
    peaks: dict[str, float] = defaultdict(float)
    for cell in cells:
        peaks[cell.attribute] = max(peaks[cell.attribute], abs(cell.value))
    usual = sorted(peaks.values())[len(peaks) // 2] if peaks else 0
    if not choice and (odd := [name for name, peak in peaks.items() if peak > OUTLIER_RATIO * usual > 0]):
        raise DataError(f"{table.path}: {odd[0]!r} has far larger numbers than the other columns. {advice}")
    return cells


def read_norms(file: NormsFile) -> Norms:
    """Repeated pairs are averaged, and neither the order of rows nor that of columns matters."""
    table = file.table()
    long = "attribute" in table.columns and not file.attribute_columns
    cells = list(long_cells(table)) if long else wide_cells(table, file.attribute_columns)
    concepts: dict[str, tuple[str, int]] = {}
    attributes: dict[str, Cell] = {}
    listed = defaultdict(list)
    for cell in cells:
        text = table.text(cell.row, "concept")
        concept, attribute = key(text), key(cell.attribute)
        concepts.setdefault(concept, (text, cell.row.number))
        attributes.setdefault(attribute, cell)
        listed[concept, attribute].append(cell.value)
    if not listed:
        raise DataError(f"{table.path} has no attributes. It needs a column named attribute, or one column for each.")
    rows, columns = ({name: at for at, name in enumerate(sorted(names))} for names in (concepts, attributes))
    found = torch.tensor([fmean(values) for values in listed.values()])
    full = len(listed) > len(rows) * len(columns) / 2 and not (found == 1).all()
    lists_zeros = bool((found <= 0).float().mean() >= LEAST_ZERO_SHARE)  # then what it leaves out is unknown
    sparse = not full and not lists_zeros
    values = torch.full((len(rows), len(columns)), 0 if sparse else torch.nan, dtype=found.dtype)
    values[tuple(torch.tensor([(rows[concept], columns[attribute]) for concept, attribute in listed]).T)] = found
    cased = any(text.islower() for text, _ in concepts.values())  # capitals on every word say nothing of its sense
    return Norms(
        {text if cased else text.lower(): number for text, number in map(concepts.__getitem__, rows)},
        {attributes[name].attribute: attributes[name].type for name in columns},
        values,
        sparse,
    )


def correlations(scores: Tensor, labels: Tensor) -> Tensor:
    """Pearson's r in each column, over the cells that were asked about."""
    ours, theirs = (side - side.nanmean(0) for side in (scores.where(labels.isfinite(), torch.nan), labels))
    return (ours * theirs).nansum(0) / (ours.square().nansum(0) * theirs.square().nansum(0)).sqrt()


def correlation(scores: Tensor, labels: Tensor) -> float:
    return float(correlations(scores, labels).nanmean())


def quality(scores: Tensor, labels: Tensor, fold: Tensor, *, graded: bool, sparse: bool) -> Iterator[Score]:
    constant = base_rates(labels, fold)
    subject, baseline = "Own norms, unseen concepts", "the same answer for every concept"
    if graded:
        yield Score(f"{subject}: Pearson's r for each attribute", correlation(scores, labels))
        ours, simple = (correlation(found.T, labels.T) for found in (scores, constant))
        yield Score(f"{subject}: Pearson's r for each concept", ours, baseline, simple)
    if sparse or not graded:
        gold, asked = (labels > 0).float(), labels.isfinite()
        ours, simple = (precision_at_k(found * asked, gold) for found in (scores, constant))
        yield Score(f"{subject}: precision at K", ours, baseline, simple)
        ours, simple = (unseen_f1(found * asked, gold, fold) for found in (scores, constant))
        yield Score(f"{subject}: F1 for each concept", ours, baseline, simple)


def known_concepts(run: Run, norms: Norms, path: Path) -> tuple[list[str], Tensor, Tensor]:
    """The concepts that mean something to the bundle, with their vectors and values."""
    for concept, number in norms.concepts.items():
        try:
            run.space.read(concept)
        except InputError as error:
            raise DataError(f"{path}, row {number}: {error}") from error
    vectors = run.vectors(list(norms.concepts))
    known = vectors.any(1)
    flags = dict(zip(norms.concepts, known.tolist(), strict=True))
    if unknown := [f"{concept!r} (row {number})" for concept, number in norms.concepts.items() if not flags[concept]]:
        log.warning("%s: left out %d unknown words: %s.", path, len(unknown), ", ".join(unknown[:50]))
    concepts = [concept for concept in flags if flags[concept]]
    if len(concepts) < MIN_CONCEPTS:
        raise DataError(f"{path} has {len(concepts)} usable concepts, and training needs at least {MIN_CONCEPTS}.")
    return concepts, vectors[known], norms.values[known]


def train(run: Run, file: NormsFile) -> Trained:
    """The bundle's own attribute layer stays, for categories and /similarity."""
    norms = read_norms(file)
    concepts, vectors, values = known_concepts(run, norms, file.path)
    given, names = values[values.isfinite()], list(norms.types)
    if not (values - values.nanmean(0)).nan_to_num().any():
        raise DataError(f"{file.path} says the same of every concept. Name its values' column with --value-column.")
    low, high = float(given.min()), float(given.max())
    scale = None if set(given.unique().tolist()) == {0, 1} else (round(low, 4), round(high, 4))
    labels = (values - low) / (high - low)
    kind = f"graded from {low:g} to {high:g}" if scale else "binary"
    gaps = "absent" if norms.sparse else "unknown"
    log.info("%d concepts, %d attributes, %s. A pair that is left out counts as %s.", *labels.shape, kind, gaps)

    layer, left_out = extend(run.space, vectors, labels, names, scale)
    ratings = scale and not norms.sparse
    threshold = 0.5 if ratings else best_threshold(left_out * labels.isfinite(), (labels > 0).float())
    own = OwnNorms(layer=layer.config, types=norms.types, source=file.path.name, threshold=threshold)
    base = run.bundle.network("attributes", AttributeModel)
    model = AttributeModel(base.config.model_copy(update={"norms": own}))
    kept = {name: part for name, part in base.state_dict().items() if "norms_layer" not in name}
    model.load_state_dict(kept, strict=False)
    model.norms_layer = layer

    fold = folds(concepts, run.seed)
    unseen = out_of_fold(run.space, vectors, labels, names, fold, scale=scale)
    if scale:
        ranking = sorted(zip(correlations(unseen, labels).nan_to_num().tolist(), names, strict=True), reverse=True)
        log.info("Pearson's r on unseen concepts:\n%s", "\n".join(f"{r:6.2f}  {name}" for r, name in ranking))
    scores = list(quality(unseen, labels, fold, graded=bool(scale), sparse=norms.sparse))
    return Trained(model, run.bundle.records["attributes"].data, scores)
