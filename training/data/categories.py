"""Texts with their categories, from many trades, and at three levels of detail."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lexsem.training.data import glossary, trees
from lexsem.training.data.labels import table
from lexsem.training.data.sources import rows
from lexsem.training.data.splits import is_drawn

LEVELS = 3
FEWEST_TEXTS = 3  # of a category that is taken from a public taxonomy
MARK = "*"  # around the words of a model-labelled text that name its subject
INVERTED = re.compile(r"([^,]+), ([^,]+)")  # a medical heading, such as `Anemia, Aplastic`


class Category(NamedTuple):
    """`names` has a list for each level: the category's own names, its section's and its department's."""

    names: tuple[list[str], list[str], list[str]]
    texts: list[str]
    description: str = ""


def unmarked(text: str) -> str:
    return text.replace(MARK, "")


def model_labelled(source: Literal["shops", "trades"], part: Literal["train", "dev"]) -> list[Category]:
    """Titles, queries and lines as people write them. One section in 12 is kept back, with all its categories."""
    tested = {node.name.lower() for node in trees.shopify("test")}
    found = []
    for name, *columns in table(f"texts_{source}"):
        others, sections, departments, texts = ([item.strip() for item in cell.split("|")] for cell in columns)
        is_kept_back = is_drawn(sections[0], one_in=12)
        if is_kept_back == (part == "dev") and name.lower() not in tested:
            own = [name, *(other for other in others if other and other.lower() not in tested)]
            found.append(Category((own, sections, departments), texts))
    return found


def occupations() -> list[Category]:
    return [
        Category(([job.name], [], []), job.titles, job.description) for job in trees.occupations("train") if job.titles
    ]


def tools() -> list[Category]:
    """O*NET's tools and software, in the order of their commodity codes, which keeps neighbours together."""
    examples: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for name in "tools_used", "technology_skills":
        for _, example, code, commodity, *_ in rows(f"onet/{name}.txt")[1:]:
            examples[code, commodity][example] = None
    listed = sorted(examples.items())
    return [Category(([name], [], []), list(texts)) for (_, name), texts in listed if len(texts) >= FEWEST_TEXTS]


def uninverted(name: str) -> str:
    return INVERTED.sub(r"\2 \1", name) if INVERTED.fullmatch(name) and "&" not in name else name


def branches(nodes: list[trees.Node], depths: range) -> Iterator[Category]:
    """Each node at one of those depths, with the names of all that lie below it."""
    below: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for node in nodes:
        path = tuple(map(uninverted, node.path))
        for depth in depths:
            if depth < len(path):
                below[path[:depth]].append(path[-1])
    for path, names in sorted(below.items()):
        if len(names) >= FEWEST_TEXTS:
            department, *sections, name = path
            yield Category(([name], sections[-1:], [department]), names)


def products() -> list[Category]:
    """Less any category that has a tested name, as an ancestor of training nodes may."""
    tested = {node.name for node in trees.shopify("test")}
    return [each for each in branches(trees.shopify("train"), range(2, 5)) if each.names[0][0] not in tested]


def medicine() -> list[Category]:
    return list(branches(trees.mesh("train"), range(2, 4)))


def kinds() -> list[Category]:
    return [Category(([each.name], each.broader, []), each.members) for each in glossary.categories()]
