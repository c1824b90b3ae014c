"""Public taxonomies of products, medicine and work. A seeded share of each is for tests, and nothing trains on it."""

from collections import defaultdict
from functools import cache
from typing import Literal, NamedTuple

from lexsem.training.data.sources import rows
from lexsem.training.data.splits import is_drawn

Part = Literal["train", "test"]
BRANCH_DEPTH = 3  # a test branch is a node this deep, with all that lies below it
BRANCHES_PER_TEST, OCCUPATIONS_PER_TEST = 10, 5  # one in so many is tested


class Node(NamedTuple):
    path: tuple[str, ...]  # the names from the root down to this one

    @property
    def name(self) -> str:
        return self.path[-1]


class Occupation(NamedTuple):
    code: str  # its first two digits are the major group
    name: str
    description: str
    titles: list[str]


def part_of(nodes: list[Node], part: Part) -> list[Node]:
    """A name may stand in several places. If one of them is tested, none trains."""

    def is_tested(node: Node) -> bool:
        return len(node.path) >= BRANCH_DEPTH and is_drawn(node.path[BRANCH_DEPTH - 1], BRANCHES_PER_TEST)

    tested = list(filter(is_tested, nodes))
    names = {node.name for node in tested}
    return tested if part == "test" else [node for node in nodes if node.name not in names]


@cache
def shopify(part: Part) -> list[Node]:
    lines = (row for row in rows("shopify/categories.txt", " : ") if not row[0].startswith("#"))
    return part_of([Node(tuple(path.split(" > "))) for _, path in lines], part)


@cache
def mesh(part: Part) -> list[Node]:
    """A heading has a node for each of its places in the tree."""
    names = {number: name for _, name, number in rows("mesh/tree-numbers.tsv")[1:]}
    places = (number.split(".") for number in names)
    prefixes = ([".".join(place[: depth + 1]) for depth in range(len(place))] for place in places)
    return part_of([Node(tuple(names[prefix] for prefix in path if prefix in names)) for path in prefixes], part)


@cache
def occupations(part: Part) -> list[Occupation]:
    """A title of a tested occupation is taken out of every other that has it."""
    titles = defaultdict(list)
    for code, title, *_ in rows("onet/alternate_titles.txt")[1:]:
        titles[code].append(title)
    listed = [Occupation(code, name, text, titles[code]) for code, name, text in rows("onet/occupations.txt")[1:]]
    tested = [job for job in listed if is_drawn(job.code, OCCUPATIONS_PER_TEST)]
    if part == "test":
        return tested
    taken = {title for job in tested for title in job.titles}
    others = (job for job in listed if job not in tested)
    return [job._replace(titles=[title for title in job.titles if title not in taken]) for job in others]
