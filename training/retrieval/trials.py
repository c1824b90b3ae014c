"""Sorting jobs such as users bring, drawn at random from categories that the encoder was not trained on."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from lexsem.models.api.tasks import Category as LabelSpec
from lexsem.training.data.categories import Category, unmarked

TEXTS = 48  # in a trial
MOST_LABELS = 1500
MOST_LABELS_BY_STYLE = {"department": 40, "examples": 300, "described": 300}
FEW_LABELS = 12  # with more, only about a third of the labels have texts
CODED_SHARE, CODES = 0.3, ("Group {}", "B{}", "{}", "class_{}", "Zone {}")  # names that say nothing
STYLES = {"fine": 9, "section": 3, "department": 4, "mixed": 2, "path": 4, "examples": 4, "described": 2}  # weights


class Trial(NamedTuple):
    labels: list[LabelSpec]
    texts: list[str]
    right: list[list[int]]  # for each text, the labels that are right


def log_uniform(low: int, high: int, rng: random.Random) -> int:
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def draw_trial(unseen: Sequence[Category], others: Sequence[Category], rng: random.Random) -> Trial:
    """The texts are of `unseen` categories. `others` make up the numbers among the labels."""
    [style] = rng.choices(list(STYLES), list(STYLES.values()))
    count = log_uniform(2, MOST_LABELS, rng)
    if style in MOST_LABELS_BY_STYLE:
        count = 2 + count % MOST_LABELS_BY_STYLE[style]
    chosen = some_of(unseen, min(count, max(2, count // 3), TEXTS) if count > FEW_LABELS else count, rng)
    listed = chosen + some_of(others, count - len(chosen), rng)
    asked = {id(category): rng.sample(category.texts, min(2, len(category.texts))) for category in chosen}
    labels = distinct_labels(listed, style, asked, rng)
    texts, right = list[str](), list[list[int]]()
    for category in chosen:
        for columns in ([at for at, (_, name) in enumerate(labels) if name in names] for names in category.names):
            if columns:  # of the most specific level that has any
                texts += map(unmarked, asked[id(category)])
                right += [columns] * len(asked[id(category)])
                break
    return Trial([label for label, _ in labels], texts, right)


def some_of(categories: Sequence[Category], count: int, rng: random.Random) -> list[Category]:
    """From a stretch of the list, which may be a narrow one, as in a shop that sells one kind of thing."""
    count = min(count, len(categories))
    width = min(len(categories), round(count * math.exp(rng.uniform(0, 5))))
    start = rng.randint(0, len(categories) - width)
    return rng.sample(categories[start : start + width], count)


def distinct_labels(
    listed: Sequence[Category], style: str, asked: dict[int, list[str]], rng: random.Random
) -> list[tuple[LabelSpec, str]]:
    """A label for each category, with the name that it goes by, unless an earlier label covers that category."""
    labels, taken = list[tuple[LabelSpec, str]](), set[str]()
    usual_level, most_examples = rng.choice([0, 0, 1, 2]), rng.choice([1, 2, 3, 5, 5, 10])
    is_coded = style in ("examples", "described") and rng.random() < CODED_SHARE
    for category in listed:
        levels = {"section": 1, "department": 2, "mixed": rng.randrange(3), "described": rng.choice([0, 1])}
        level = levels.get(style, usual_level if style == "examples" else 0)
        level = level if category.names[level] else 0
        if not taken.isdisjoint(category.names[level]):
            continue
        taken.update(category.names[level])
        name = rng.choice(category.names[level])
        members = [each for each in listed if name in each.names[level]] if level else [category]
        label = LabelSpec(name=name)
        if style == "path":
            above = [rng.choice(names) for names in category.names[:0:-1] if names]
            label = LabelSpec(name=" > ".join([*above, name]))
        elif style == "examples":
            texts = [text for each in members for text in each.texts[:12] if text not in asked.get(id(each), ())]
            examples = rng.sample(texts, min(len(texts), most_examples))
            label = LabelSpec(name=name, examples=tuple(map(unmarked, examples)))
        elif style == "described":
            label = LabelSpec(name=name, description=description(members, level))
        code = rng.choice(CODES).format(len(labels) + 1)
        labels.append((label.model_copy(update={"name": code}) if is_coded else label, name))
    return labels


def description(members: Sequence[Category], level: int) -> str:
    """Its own, or else a list of what it covers."""
    if level:
        return ", ".join(each.names[0][0] for each in members[:4])
    return members[0].description or ", ".join(members[0].names[0])
