"""A term with its parent or grandparent, and with a sibling of its parent, from the public taxonomies."""

import random
from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

from lexsem.training.data import trees
from lexsem.training.data.splits import is_drawn
from lexsem.training.data.trees import BRANCH_DEPTH, Node

TreeName = Literal["shopify", "mesh"]
TREES: dict[TreeName, Callable[[trees.Part], list[Node]]] = {"shopify": trees.shopify, "mesh": trees.mesh}
BRANCHES_TO_EACH_DEVELOPED = 12
SCORED = 1000  # terms of each tree


class NearMiss(NamedTuple):
    term: str
    kind: str
    uncle: str


def uninverted(heading: str) -> str:
    """`Anemia, Hemolytic` as people say it. A list, such as `Food, Beverages & Tobacco`, stays."""
    return heading if " and " in heading or "&" in heading else " ".join(reversed(heading.split(", ")))


class Tree:
    """A name may stand in several places, and is a kind of all that is above any of them."""

    def __init__(self, nodes: list[Node]) -> None:
        self.children: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self.above: dict[str, set[str]] = defaultdict(set)
        for node in nodes:
            self.children[node.path[:-1]].append(node.name)
            self.above[node.name].update(node.path)

    def others(self, node: Node, levels_up: int) -> list[str]:
        """A node's siblings at 1, and its parent's at 2, less any that it is a kind of or that is a kind of it."""
        names = self.children[node.path[:-levels_up]]
        return [name for name in names if not self.are_in_line(node.name, name)]

    def are_in_line(self, name: str, other: str) -> bool:
        return other in self.above[name] or name in self.above[other]


def is_development(node: Node) -> bool:
    return len(node.path) >= BRANCH_DEPTH and is_drawn(node.path[BRANCH_DEPTH - 1][::-1], BRANCHES_TO_EACH_DEVELOPED)


def scored(name: TreeName, part: Literal["dev", "test"], is_listed: Callable[[str], bool]) -> list[NearMiss]:
    """A seeded sample of the terms within the part's branches that the dictionary lacks."""
    train, test = TREES[name]("train"), TREES[name]("test")
    tree, rng = Tree(train + test), random.Random(0)
    nodes = test if part == "test" else filter(is_development, train)
    found = {}
    for node in nodes:
        if len(node.path) > BRANCH_DEPTH and (uncles := tree.others(node, 2)):
            found[node.name] = NearMiss(*map(uninverted, (node.name, rng.choice(node.path[-3:-1]), rng.choice(uncles))))
    shuffled = rng.sample(list(found.values()), len(found))
    return [row for row in shuffled if not is_listed(row.term)][:SCORED]
