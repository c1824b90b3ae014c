"""The experiments of Hasegawa, Kobayashi and Hayashi, with controls for what fine-tuning does."""

from collections.abc import Callable, Iterable
from itertools import permutations, product
from statistics import fmean
from typing import Literal

import torch
from scipy.optimize import brentq
from sklearn.cross_decomposition import PLSRegression
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.papers.word2attr import Inputs, WordLayer
from lexsem.training.data import norms, pairs, similarity, wordnet
from lexsem.training.data.norms import Concept
from lexsem.training.evaluation.compounds import correlation
from lexsem.training.evaluation.metrics import best_threshold, word_f1
from lexsem.training.paper import word2attr
from lexsem.training.paper.reproduce.report import Findings, Table, Tables, by_column
from lexsem.training.paper.word2attr import Norms, Settings
from lexsem.training.recipe import Run

Mapper = Callable[[Tensor], Tensor]  # word vectors to attribute vectors
Split = Literal["random", "lexical"]
SPLITS: list[Split] = ["random", "lexical"]
TASKS: list[Literal["dir", "ext"]] = ["dir", "ext"]
INPUTS: list[Inputs] = ["a", "f+a", "f"]
MAIN = "lexical, f+a, dir"

DATA = "Section 4.1: VisA"
COVERAGE = "Table 1: noun pairs"
SIMILARITY = "Table 2: Spearman correlation"
CONTROLS = "Controls for Table 2"
RECALL = "Table 3: recovering VisA, all words"
HELD_OUT = "Table 3 on the held-out words"
RELATIONS = "Relation accuracy on HyperLex's test pairs"
INHERITANCE = "Section 3.2: attributes that two VisA concepts share"

HEADLINE = {name.lower(): (SIMILARITY, MAIN, name) for name in ("SemSim", "VisSim", "MEN", "SimLex")}
PUBLISHED: Tables = {
    DATA: {"VisA": {"Concepts": 506, "Training": 404, "Held out": 102, "Attributes": 721, "A concept has": 15.14}},
    COVERAGE: by_column(
        ["Pairs", "In VisA"], {"SemSim": (7576, 7576), "VisSim": (7576, 7576), "MEN": (2005, 101), "SimLex": (666, 43)}
    ),
    SIMILARITY: by_column(
        ["SemSim", "VisSim", "MEN", "SimLex"],
        {
            "word vectors": (0.66, 0.56, 0.82, 0.49),
            "gold VisA": (0.69, 0.59),
            "pre-training": (0.73, 0.63, 0.62, 0.38),
            "random, a, dir": (0.74, 0.65, 0.68, 0.4),
            "random, a, ext": (0.74, 0.65, 0.67, 0.4),
            "random, f+a, dir": (0.75, 0.66, 0.68, 0.4),
            "random, f+a, ext": (0.74, 0.65, 0.66, 0.41),
            "lexical, a, dir": (0.75, 0.65, 0.68, 0.4),
            "lexical, a, ext": (0.74, 0.66, 0.68, 0.4),
            "lexical, f+a, dir": (0.76, 0.66, 0.68, 0.39),
            "lexical, f+a, ext": (0.75, 0.65, 0.68, 0.4),
            "PLSR (Făgărășan et al.)": (0.75, 0.61, 0.68, 0.4),
            "Bulat et al. (needs images: not run)": (0.74, 0.61, 0.68, 0.42),
        },
    ),
    RECALL: by_column(
        ["θ", "P", "R", "F1", "Attributes"],
        {
            "pre-training": (0.7, 0.93, 0.81, 0.85, 13.01),
            "random, f+a, dir": (0.96, 0.78, 0.73, 0.73, 14.42),
            "random, f+a, ext": (0.93, 0.78, 0.75, 0.75, 14.52),
            "lexical, f+a, dir": (0.93, 0.79, 0.75, 0.75, 14.5),
            "lexical, f+a, ext": (0.92, 0.78, 0.75, 0.74, 14.63),
        },
    ),
    INHERITANCE: {"hyponym and WordNet hypernym": {"Pairs": 79, "Share of the first's": 0.7}},
}


class Similarities:
    """The rated noun pairs. Settings were chosen on MEN's development part, so its test part is also given alone."""

    def __init__(self, run: Run) -> None:
        self.sets = {
            "SemSim": similarity.semsim(),
            "VisSim": similarity.vissim(),
            "MEN": similarity.men(),
            "SimLex": similarity.simlex(),
            "MEN test": similarity.men("test"),
        }
        self.words = sorted({word for rated in self.sets.values() for pair in rated for word in pair.words})
        self.vectors = run.vectors(self.words)

    def correlations(self, words: list[str], vectors: Tensor) -> dict[str, float]:
        """For each set whose words are all among `words`."""
        row, unit = {word: at for at, word in enumerate(words)}, F.normalize(vectors)
        cosines = (unit @ unit.T).numpy()
        return {
            name: correlation([cosines[row[a], row[b]] for a, b, _ in rated], [pair.score for pair in rated])
            for name, rated in self.sets.items()
            if all(a in row and b in row for a, b, _ in rated)
        }

    def __call__(self, mapper: Mapper) -> dict[str, float]:
        return self.correlations(self.words, mapper(self.vectors))

    def gold(self) -> dict[str, float]:
        concepts = norms.visa()
        names = sorted({name for concept in concepts for name in concept.attributes})
        attributes = torch.tensor([[name in concept.attributes for name in names] for concept in concepts])
        return self.correlations([concept.name for concept in concepts], attributes.float())

    def coverage(self) -> Table:
        known = {
            "Pairs": set(self.words),
            "In VisA": {name for concept in norms.visa() for name in (concept.name, concept.word)},
            "With vectors": {word for word, vector in zip(self.words, self.vectors, strict=True) if vector.any()},
        }
        return {
            name: {column: sum(words.issuperset(pair.words) for pair in rated) for column, words in known.items()}
            for name, rated in self.sets.items()
        }


def attributes_of(layer: WordLayer, shift: float = 0) -> Mapper:
    return torch.no_grad()(lambda vectors: (layer(vectors) + shift).sigmoid())


def plsr(data: Norms) -> Mapper:
    """Fifty components, chosen on MEN's development part."""
    fitted = PLSRegression(min(50, data.vectors.shape[1]), scale=False)
    fitted.fit(data.vectors[data.train], data.attributes[data.train])
    return lambda vectors: torch.from_numpy(fitted.predict(vectors)).float()


def as_dense(layer: WordLayer, tuned: Mapper, vectors: Tensor) -> Mapper:
    """`layer` with one constant added to every logit, so that its mean output on `vectors` is that of `tuned`."""
    wanted = tuned(vectors).mean().item()
    shift = brentq(lambda shift: attributes_of(layer, shift)(vectors).mean().item() - wanted, -50, 50, xtol=1e-4)
    return attributes_of(layer, shift)


def agreement(predicted: Tensor, gold: Tensor) -> dict[str, float]:
    """Means over words. The paper's must be too: some of its F1 are below the harmonic mean of its P and R."""
    right, listed = (predicted * gold).sum(1), predicted.sum(1).float()
    return {
        "P": (right / listed.clamp(min=1)).mean().item(),
        "R": (right / gold.sum(1).clamp(min=1)).mean().item(),
        "F1": word_f1(predicted, gold),
        "Attributes": listed.mean().item(),
    }


def recovered(data: Norms, mapper: Mapper) -> dict[str, float]:
    scores = mapper(data.vectors)
    threshold = best_threshold(scores, data.attributes)
    return {"θ": threshold} | agreement(scores >= threshold, data.attributes)


def generalised(data: Norms, mapper: Mapper) -> dict[str, float]:
    """Each half of the held-out words is cut at the other half's best threshold."""
    scores, gold = mapper(data.vectors), data.attributes
    halves = permutations(data.held.chunk(2))
    predicted = [scores[half] >= best_threshold(scores[other], gold[other]) for half, other in halves]
    return agreement(torch.cat(predicted), gold[data.held])


def additions(data: Norms, before: Mapper, after: Mapper) -> list[str]:
    """For twelve held-out words, the best attribute that neither VisA nor pre-training gives. Nobody picks them."""
    old, new = (mapper(data.vectors) for mapper in (before, after))
    was, now = (scores >= best_threshold(scores, data.attributes) for scores in (old, new))
    scores, columns = (new * (now & ~was) * (1 - data.attributes)).max(1)
    rows = [row for row in data.held.tolist() if scores[row]][:12]
    return [f"{data.words[row]}: {data.attribute_names[columns[row]]}" for row in rows]


def inheritance() -> Table:
    """The paper does not say how it found its 79 pairs. WordNet is asked here about each word's first noun sense."""
    net, concepts = wordnet.read(), [concept for concept in norms.visa() if not concept.hint]
    first = {c: net.senses[c.word, "n"][0] for c in concepts if (c.word, "n") in net.senses}

    def shares(listed: Iterable[tuple[Concept, Concept]]) -> dict[str, float]:
        sizes = [(len(a.attributes & b.attributes), len(a.attributes), len(b.attributes)) for a, b in listed]
        return {
            "Pairs": len(sizes),
            "Share of the first's": fmean(shared / size for shared, size, _ in sizes),
            "Share of the second's": fmean(shared / size for shared, _, size in sizes),
        }

    is_a = [(a, b) for a, b in permutations(first, 2) if first[b] in wordnet.ancestors(first[a])]
    peers = [(a, b) for a, _ in is_a for b in concepts if b.category == a.category and b != a]
    return {"hyponym and WordNet hypernym": shares(is_a), "the same hyponyms and all of their category": shares(peers)}


def findings(run: Run) -> Findings:
    """Unlike a shipped bundle's training, this takes HyperLex's splits whole, as the paper does."""
    data, rated, shared = word2attr.visa(run), Similarities(run), inheritance()
    categories, layer = word2attr.categoriser(data, Settings()), word2attr.pretrain(data, Settings())
    mappers: dict[str, Mapper] = {"pre-training": attributes_of(layer)}
    accuracies: Table = {}

    def tune(split: Split, settings: Settings, *, shuffle: bool = False) -> tuple[Mapper, dict[str, float]]:
        train = word2attr.pair_set(run, pairs.hyperlex(split, "train"), settings)
        test = word2attr.pair_set(run, pairs.hyperlex(split, "test"), settings)
        if shuffle:
            train = train._replace(labels=train.labels[torch.randperm(len(train.labels))])
        network = word2attr.fine_tune(data, layer, categories, train, settings)
        majority = (test.labels == train.labels.mode().values).float().mean().item()
        scores = {"Pairs": len(test.rows), "Majority": majority, settings.inputs: word2attr.accuracy(network, test)}
        return attributes_of(network.attribute_layer), scores

    for split, inputs, task in product(SPLITS, INPUTS, TASKS):
        mappers[f"{split}, {inputs}, {task}"], scores = tune(split, Settings(task=task, inputs=inputs))
        accuracies.setdefault(f"{split}, {task}", {}).update(scores)
    mappers["PLSR (Făgărășan et al.)"] = regression = plsr(data)
    controls = {
        "pre-training": mappers["pre-training"],
        MAIN: mappers[MAIN],
        "pre-training, logits raised to the same mean output": as_dense(layer, mappers[MAIN], rated.vectors),
        f"{MAIN}, labels shuffled": tune("lexical", Settings(task="dir"), shuffle=True)[0],
        f"{MAIN}, attribute loss weighted 1": tune("lexical", Settings(task="dir", attribute_weight=1))[0],
    }
    baselines: dict[str, Mapper] = {
        "PLSR": regression,
        "mean of the predicted category": lambda vectors: word2attr.category_means(data, categories, vectors),
        "constant list": lambda vectors: data.attributes[data.train].mean(0).expand(len(vectors), -1),
    }
    recalled = {row: mappers[row] for row in PUBLISHED[RECALL]} | baselines
    sizes = [len(data.words), len(data.train), len(data.held), len(data.attribute_names)]
    tables: Tables = {
        DATA: by_column(list(PUBLISHED[DATA]["VisA"]), {"VisA": [*sizes, data.attributes.sum(1).mean().item()]}),
        COVERAGE: rated.coverage(),
        SIMILARITY: {"word vectors": rated(lambda vectors: vectors), "gold VisA": rated.gold()}
        | {row: rated(mapper) for row, mapper in mappers.items()},
        CONTROLS: {row: rated(m) | {"Mean output": m(rated.vectors).mean().item()} for row, m in controls.items()},
        RECALL: {row: recovered(data, mapper) for row, mapper in recalled.items()},
        HELD_OUT: {row: generalised(data, mapper) for row, mapper in recalled.items()},
        RELATIONS: accuracies,
        INHERITANCE: shared,
    }
    added = additions(data, mappers["pre-training"], mappers[MAIN])
    return Findings(tables, {"Attributes that fine-tuning adds and VisA lacks": added})
