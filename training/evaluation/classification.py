"""/classify on real catalogues and job titles. No label or text of theirs is trained on."""

import random
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import torch

from lexsem.models.api.results import Failure
from lexsem.models.api.tasks import Category
from lexsem.models.engine import LexSem
from lexsem.training.data import sources, trees
from lexsem.training.evaluation.entailment import calibration_error
from lexsem.training.recipe import Score

EXAMPLES, TITLES_ASKED = 5, 10  # of each occupation
SURE = 0.8


class Job(NamedTuple):
    """Texts to sort, with each one's right label."""

    name: str
    texts: list[str]
    labels: list[Category]
    right: list[str]

    @classmethod
    def of(cls, name: str, rows: list[tuple[str, str]], labels: set[str]) -> "Job":
        texts, right = map(list, zip(*rows, strict=True))
        return cls(name, texts, [Category(name=label) for label in sorted(labels)], right)


def shop_queries() -> Job:
    rows = [(query, label) for _, query, label in sources.rows("wands/query.csv")[1:] if label]
    return Job.of("Shop queries (WANDS)", rows, {label for _, label in rows})


def shop_titles(part: Literal["dev", "test"]) -> Iterator[Job]:
    """Even rows are for development and odd ones for the test, both with all the labels."""
    rows = sources.rows("extracts/shop_titles.tsv")[1:]
    half = rows[1::2] if part == "test" else rows[::2]
    for level, column in ("category", 2), ("department", 1):
        asked = [(row[0], row[column]) for row in half]
        yield Job.of(f"Shop titles by {level}", asked, {row[column] for row in rows})


def job_titles() -> Iterator[Job]:
    """Titles that only one of the tested occupations has: first by the occupations' names, and then with examples."""
    rng, jobs = random.Random(0), trees.occupations("test")
    holders = Counter(title for job in jobs for title in set(job.titles))
    rows, labels = list[tuple[str, str]](), []
    for job in jobs:
        titles = sorted(title for title in set(job.titles) if holders[title] == 1)
        rng.shuffle(titles)
        labels.append(Category(name=job.name, examples=tuple(titles[:EXAMPLES])))
        rows += [(title, job.name) for title in titles[EXAMPLES:][:TITLES_ASKED]]
    plain = Job.of("Job titles (O*NET)", rows, {job.name for job in jobs})
    yield plain
    yield plain._replace(name="Job titles, with five examples a label", labels=labels)


def tests() -> list[Job]:
    has_titles = (sources.folder() / "extracts/shop_titles.tsv").exists()  # which `lexsem data fetch` lacks
    return [shop_queries(), *(shop_titles("test") if has_titles else ()), *job_titles()]


def best_labels(engine: LexSem, job: Job) -> tuple[torch.Tensor, torch.Tensor]:
    """The score of each text's best label, and whether it is right."""
    answers = engine.classify(job.texts, job.labels, top_k=1)
    best = [None if isinstance(answer, Failure) else answer.labels[0] for answer in answers]
    is_right = [bool(label and label.name == right) for label, right in zip(best, job.right, strict=True)]
    return torch.tensor([label.score if label else 0.0 for label in best]), torch.tensor(is_right).float()


def scores(engine: LexSem) -> Iterator[Score]:
    outcomes = []
    for job in tests():
        outcomes.append(best_labels(engine, job))
        commonest = Counter(job.right).most_common(1)[0][1] / len(job.right)
        yield Score(f"{job.name}, accuracy", float(outcomes[-1][1].mean()), "the commonest label", commonest)
    chances, is_right = map(torch.cat, zip(*outcomes, strict=True))
    yield Score(
        f"Best labels in all those that score {SURE} or more, accuracy", float(is_right[chances >= SURE].mean())
    )
    yield Score("Best labels in all those, calibration error", calibration_error(chances.numpy(), is_right.numpy()))
