"""Labelled pairs that tell a kind from a neighbour: siblings, uncles, causes, symptoms, parts and accessories."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import torch
from torch.nn import functional as F

from lexsem.models.runtime.network import chunks
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.taxonomy import breadth_of
from lexsem.models.terms.text import key
from lexsem.training.data import glossary, mondo, trees
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.labels import table
from lexsem.training.data.near_misses import TREES, Tree, is_development, uninverted
from lexsem.training.data.trees import Node
from lexsem.training.dictionary.from_trees import tested_forms
from lexsem.training.entailment import rivals, unlisted_negatives
from lexsem.training.entailment.labelled_pairs import ENTAILING, LabelledPair, hypernyms_by_term, negative, positive

NOT_BY_KIND = ("Body Regions", "Geographic Locations")  # with MeSH's organ systems, these file parts under wholes
ANATOMY = (" System", " Systems", " Organs", " Structures")
MESH_NODES, DISEASES, TITLES, SENSES = 20_000, 3000, 3000, 16_000  # how many of each are sampled
NEAREST = 30  # of the categories nearest to a term, among which its wrong ones are drawn
NEAR_MISS_PROBABILITY = 0.03  # that a term is a kind of a category, though a tree files it elsewhere
NARROW = breadth_of(100)  # broader categories overlap: a dish is a foodstuff, though that is its uncle
RELATED_COSINE = 0.2  # a name that is less like its last word than this needs no teaching
UNLISTED_SHARE = 0.5  # of the listed names, which are read as if the dictionary lacked them


def is_filed_by_kind(node: Node) -> bool:
    return node.path[0] not in NOT_BY_KIND and not node.path[0].endswith(ANATOMY)


def near_miss(term: str, category: str, weight: float = 1) -> LabelledPair:
    return LabelledPair(
        term, category, ENTAILING, probability=NEAR_MISS_PROBABILITY, weight=weight, degree=0.2, degree_weight=0.01
    )


def kind(term: str, category: str, weight: float = 1) -> LabelledPair:
    return positive(term, category, probability=0.98, weight=weight)


@torch.no_grad()
def nearest_names(lexicon: Lexicon, names: list[str], categories: list[str]) -> Iterator[list[str]]:
    distinct = list(dict.fromkeys(categories + names))
    batches = (lexicon.terms(map(uninverted, batch)).blends for batch in chunks(distinct, 2048))
    vectors, row = F.normalize(torch.cat(list(batches))), {name: at for at, name in enumerate(distinct)}
    for batch in chunks(names, 2048):
        cosines = vectors[[row[name] for name in batch]] @ vectors[: len(categories)].T
        yield from ([categories[at] for at in best] for best in cosines.topk(NEAREST).indices.tolist())


def from_tree(lexicon: Lexicon, tree: Tree, nodes: list[Node], rng: random.Random) -> Iterator[LabelledPair]:
    """Among a term's nearest categories elsewhere in the tree are its causes, its wholes and what it is used with."""
    categories = sorted({name for node in nodes for name in node.path[-2:-1]})
    neighbours = nearest_names(lexicon, [node.name for node in nodes], categories)
    for node, nearest in zip(nodes, neighbours, strict=True):
        term, above = node.name, node.path[:-1]
        yield from (kind(term, name, 1.5) for name in above[-2:])
        yield from (kind(term, name, 0.5) for name in rng.sample(above[:-2], min(1, len(above[:-2]))))
        for levels_up, count, weight in (1, 1, 0.5), (2, 2, 1), (3, 1, 0.4):
            others = tree.others(node, levels_up) if levels_up <= len(node.path) else []
            yield from (near_miss(term, name, weight) for name in rng.sample(others, min(count, len(others))))
        yield from (near_miss(term, name, 0.35) for name in rng.sample(nearest, 2) if not tree.are_in_line(term, name))


def between_goods(lexicon: Lexicon, tree: Tree, nodes: list[Node], rng: random.Random) -> Iterator[LabelledPair]:
    """A shop's every name against everyday words for the goods on other shelves: a cooktop is no couch.

    Each is also set against the shelves beside its higher ones: dog treats are no cat supplies.
    """
    everyday = [node for node in nodes if " " not in node.name and lexicon.read(node.name).listed]
    by_department = defaultdict(list)
    for node in everyday:
        by_department[node.path[0]].append(node)
    broad = [node for node in everyday if len(node.path) <= 2]
    for node in nodes:
        drawn = [*rng.choices(by_department[node.path[0]] or everyday, k=2), rng.choice(everyday), rng.choice(broad)]
        for other in drawn:
            if other.path[:2] != node.path[:2] and not tree.are_in_line(node.name, other.name):
                yield near_miss(node.name, other.name, 0.5)
        for levels_up in range(3, len(node.path) - 1):
            others = tree.others(node, levels_up)
            yield from (near_miss(node.name, name, 0.7) for name in rng.sample(others, min(2, len(others))))


def from_diseases(rng: random.Random) -> Iterator[LabelledPair]:
    parents = {disease.name: disease.parents for disease in mondo.diseases()}

    def path(name: str) -> tuple[str, ...]:
        return (*path(parents[name][0]), name) if parents.get(name) else (name,)

    def ancestors(name: str) -> set[str]:
        return {name}.union(*map(ancestors, parents.get(name, [])))

    tree = Tree([Node(path(name)) for name in parents])
    short = [name for name in parents if parents[name] and name.count(" ") < 4 and name.replace(" ", "").isalpha()]
    for name in rng.sample(short, DISEASES):
        node, above = Node(path(name)), ancestors(name)
        yield from (kind(name, other) for other in node.path[-3:-1])
        uncles = [other for other in tree.others(node, 2) if other not in above]
        yield from (near_miss(name, other) for other in rng.sample(uncles, min(2, len(uncles))))


def from_jobs(rng: random.Random) -> Iterator[LabelledPair]:
    """A title against its occupation, and against another of the same major group."""
    jobs = [job for job in trees.occupations("train") if job.titles and "," not in job.name]
    for job in rng.choices(jobs, k=TITLES):
        title = rng.choice(job.titles).partition(" (")[0]
        other = rng.choice([other for other in jobs if other.code[:2] == job.code[:2]])
        yield positive(title, job.name, probability=0.9, weight=0.6)
        if title not in other.titles:
            yield near_miss(title, other.name, 0.6)


def from_added_senses(lexicon: Lexicon, rng: random.Random) -> Iterator[LabelledPair]:
    """The words whose usual sense WordNet lacks, against their ancestors, their uncles and their uncles' kinds."""
    usual = lexicon.rows(lexicon.usual_candidates[: len(lexicon.forms), 0]).tolist()
    form_of = {sense: form for form, sense in zip(lexicon.forms, usual, strict=True) if lexicon.may_offer(form)}
    lineages, children = lexicon.taxonomy.above.tolist(), defaultdict(list)
    for sense in form_of:
        children[lineages[sense][1]].append(sense)
    added = [sense for sense in form_of if sense >= len(lexicon.codes) and lineages[sense][3] >= 0]
    for sense in rng.sample(added, min(SENSES, len(added))):
        term, (_, parent, grandparent, *higher) = form_of[sense], lineages[sense]
        kinds = [parent, rng.choice([grandparent, higher[0]])]
        yield from (kind(term, form_of[above], 0.7) for above in kinds if above in form_of)
        uncles = [other for other in children[grandparent] + children[higher[0]] if other not in lineages[sense]]
        categories = [other for other in uncles if other in children] or uncles
        for other in rng.sample(categories, min(2, len(categories))):
            if lexicon.taxonomy.breadth[other] < NARROW:
                yield near_miss(term, form_of[other], 0.5)._replace(probability=0.08)


def joined_names(lexicon: Lexicon) -> Iterator[LabelledPair]:
    """A listed name with `and` in it is seldom a kind of its last word: a gin and tonic is no tonic."""
    names = [form for form in lexicon.forms if " and " in form and form.split()[-1] in lexicon.index]
    terms, heads = lexicon.terms(names), lexicon.terms(name.split()[-1] for name in names)
    is_below = (lexicon.taxonomy.above[terms.rows[:, 0], :, None] == heads.rows[:, None]).flatten(1).any(1)
    is_related = F.cosine_similarity(terms.vectors, heads.vectors) > RELATED_COSINE
    for name in compress(names, (is_related & ~is_below).tolist()):
        yield near_miss(name, name.split()[-1], 2)


def from_table() -> Iterator[LabelledPair]:
    """Things with their kinds, and with their causes, effects, parts, accessories and look-alikes."""
    for term, *columns in table("near_misses"):
        kinds, neighbours = glossary.lists(columns)
        yield from (positive(term, name, weight=3) for name in kinds)
        yield from (negative(term, name, weight=3) for name in neighbours)


def as_typed(lexicon: Lexicon, pairs: Iterator[LabelledPair], rng: random.Random) -> Iterator[LabelledPair]:
    """A name comes in either case, and often as unlisted: the dictionary has these trees' names, but not a user's."""
    styles: dict[str, tuple[str, bool]] = {}
    for pair in pairs:
        for name in pair.words:
            if name not in styles:
                text = uninverted(name).lower() if rng.random() < 0.5 else uninverted(name)
                styles[name] = text, lexicon.read(text).listed and rng.random() < UNLISTED_SHARE
        (term, unlisted), (category, category_unlisted) = (styles[name] for name in pair.words)
        yield pair._replace(
            word1=term, word2=category, unlisted=unlisted, category_unlisted=category_unlisted and " " in category
        )


def gather(lexicon: Lexicon, learned: list[LabelledPair], excluded: Exclusions, seed: int) -> list[LabelledPair]:
    """No pair holds a name from a test or development branch, or overrules an earlier source's positive."""
    rng, pairs = random.Random(seed), list(from_table())
    unseen = set(tested_forms())
    for name, part in TREES.items():
        tree = Tree(part("train"))
        unseen.update(key(uninverted(node.name)) for node in part("train") if is_development(node))
        nodes = [node for node in part("train") if is_filed_by_kind(node) and not is_development(node)]
        if name == "shopify":
            pairs += as_typed(lexicon, between_goods(lexicon, tree, nodes, rng), rng)
        sample = rng.sample(nodes, min(MESH_NODES, len(nodes)))
        pairs += as_typed(lexicon, from_tree(lexicon, tree, sample, rng), rng)
    pairs += [*as_typed(lexicon, from_diseases(rng), rng), *as_typed(lexicon, from_jobs(rng), rng)]
    pairs += [*from_added_senses(lexicon, rng), *joined_names(lexicon)]
    pairs += [*rivals.from_table(hypernyms_by_term(learned), rng), *rivals.from_topics(rng)]
    pairs += [*unlisted_negatives.other_senses_of_heads(lexicon, rng), *rivals.outside_topics(lexicon, rng)]

    def lemma(name: str) -> str:
        reading = lexicon.read(name)
        return lexicon.forms[reading.entry] if reading.listed else key(name)

    lemmas = {name: lemma(name) for name in {name for pair in pairs for name in pair.words}}
    true = {pair.words for pair in learned if "hypernym" in pair.relations and pair.probability > 0.5}
    return [
        pair
        for pair in pairs
        if unseen.isdisjoint(map(key, pair.words)) and excluded.allows_pair(*pair.words)
        if (words := (lemmas[pair.word1], lemmas[pair.word2]))[0] != words[1]
        if words not in true or ("hypernym" in pair.relations and pair.probability > 0.5)
    ]
