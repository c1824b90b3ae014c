"""The subcommands that need the `train` extra."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from typer import Argument, Option

from lexsem.cli.options import Artifacts, Device, Encoding, Sheet
from lexsem.models.errors import InputError

VECTORS = "Word vectors: GloVe, word2vec, .vec or fastText .bin, gzipped or not."
Json = Annotated[Path | None, Option(help="Also write every figure to this file.")]
Heading = Annotated[str | None, Option(help="The column's heading, if it is unusual.")]


def fetch() -> None:
    """Download the data sets into LEXSEM_DATA, or your cache folder."""
    from lexsem.training.data.sources import fetch

    print(f"The data sets are in {fetch()}.")
    print("Training also needs WordNet 3.0: apt-get install wordnet-base wordnet-sense-index, or set LEXSEM_WORDNET.")


def extract(
    name: Annotated[Literal["wiktionary", "mondo", "semcor"], Argument()],
    origin: Annotated[Path, Argument(help="The file that docs/training.md names for it.")],
) -> None:
    """Make a table that training needs from its origin, in LEXSEM_DATA or your cache folder."""
    from lexsem.training.data.extracts import extract

    print(f"Wrote {extract(name, origin)}.")


def train(
    part: Annotated[
        Literal[
            "lexicon",
            "dictionary",
            "encoder",
            "people",
            "classifier",
            "thesaurus",
            "attributes",
            "entailment",
            "paraphrase",
            "all",
        ],
        Argument(),
    ],
    out: Annotated[Path, Option(help="The folder to write a whole bundle to.")],
    artifacts: Annotated[
        Path | None, Option(help="Take the other parts from this bundle.", show_default="the shipped one")
    ] = None,
    vectors: Annotated[Path | None, Option(help=f"With `all`, use these in place of the lexicon. {VECTORS}")] = None,
    preset: Literal["default", "paper"] = "default",
    seed: int = 0,
    device: Device = "auto",
    cross_validate: Annotated[bool, Option("--cross-validate", help="Also score the recipe on unseen words.")] = False,
    norms: Annotated[Path | None, Option(help="Learn the attributes in this CSV, TSV or xlsx file.")] = None,
    pairs: Annotated[Path | None, Option(help="Adapt to this table of word1, word2 and label.")] = None,
    compounds: Annotated[Path | None, Option(help="Adapt to this table of compound, paraphrase and count.")] = None,
    concept_column: Heading = None,
    attribute_column: Heading = None,
    value_column: Heading = None,
    type_column: Heading = None,
    attribute_columns: Annotated[str | None, Option(help="With one row a concept: FIRST:LAST, or A,B,C.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = "auto",
) -> None:
    """Train a bundle that `serve --artifacts` accepts."""
    layout = {
        "concept_column": concept_column,
        "attribute_column": attribute_column,
        "value_column": value_column,
        "type_column": type_column,
        "attribute_columns": attribute_columns,
    }
    tables = {
        "attributes": ("--norms", norms),
        "entailment": ("--pairs", pairs),
        "paraphrase": ("--compounds", compounds),
    }
    for owner, (option, file) in tables.items():
        if file and (part != owner or preset != "default" or vectors):
            raise InputError(f"{option} goes with `train {owner}` alone. Take other vectors from --artifacts.")
    if any(layout.values()) and not norms:
        raise InputError("The column options describe a table of norms. Give one with --norms.")

    from lexsem.training.card import SCORE_COLUMNS, table
    from lexsem.training.pipeline import Recipe, adapt, train
    from lexsem.training.user import compounds as own_compounds
    from lexsem.training.user import norms as own_norms
    from lexsem.training.user import pairs as own_pairs

    logging.basicConfig(format="%(message)s")
    logging.getLogger("lexsem").setLevel(logging.INFO)
    recipe: Recipe | None = None
    if norms:
        recipe = partial(own_norms.train, file=own_norms.NormsFile(norms, **layout, sheet=sheet, encoding=encoding))
    elif pairs:
        recipe = partial(own_pairs.train, path=pairs, sheet=sheet, encoding=encoding)
    elif compounds:
        recipe = partial(own_compounds.train, path=compounds, sheet=sheet, encoding=encoding)
    if recipe is None:
        train(
            part,
            out,
            base=artifacts,
            vector_file=vectors,
            preset=preset,
            seed=seed,
            device=device,
            cross_validate=cross_validate,
        )
    elif scores := adapt(part, out, recipe, base=artifacts, seed=seed, device=device):
        print(table(SCORE_COLUMNS, scores))
    print(f"Wrote {out}. Its scores are in {out / 'README.md'}.")


def evaluate(artifacts: Artifacts = None, json: Json = None) -> None:
    """Score a bundle on the public test sets."""
    from lexsem.models.engine import LexSem
    from lexsem.training.card import SCORE_COLUMNS, table
    from lexsem.training.evaluation.suite import evaluate

    engine = LexSem.load(artifacts)
    scores = [score for part in evaluate(engine).values() for score in part]
    print(table(SCORE_COLUMNS, scores))
    if json:
        json.write_bytes(msgspec.json.format(msgspec.json.encode([score._asdict() for score in scores])))


def reproduce(
    paper: Annotated[Literal["word2attr", "paraphrase"], Argument()],
    vectors: Annotated[Path, Option(help=VECTORS)],
    seeds: Annotated[int, Option(help="How many times to run it.")] = 1,
    json: Json = None,
    plot: Annotated[Path | None, Option(help="Draw the paraphrase paper's Figure 2 in this file.")] = None,
) -> None:
    """Run a paper's experiments, beside its published figures."""
    from lexsem.training.paper.reproduce.command import reproduce

    print(reproduce(paper, vectors, seeds=seeds, json=json, plot=plot))
