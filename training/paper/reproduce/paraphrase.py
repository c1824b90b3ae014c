"""The experiments of Inoue, Matsuyoshi and Utsumi. Every SemEval-2013 score is reconstructed."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean

import torch
from matplotlib.figure import Figure
from scipy.stats import sem
from torch import Tensor, nn

from lexsem.models.papers.compounds import RelationClassifier, label_weight
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.training.data import compounds
from lexsem.training.data.compounds import Compound
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.evaluation import semeval
from lexsem.training.evaluation.compounds import relation_f1
from lexsem.training.evaluation.semeval import Gold, Outputs
from lexsem.training.paper import paraphrase as paper
from lexsem.training.paper.paraphrase import Ranking
from lexsem.training.paper.reproduce.report import Findings, Report, Table, Tables, by_column
from lexsem.training.paraphrase import templates
from lexsem.training.paraphrase.templates import Paraphrased, compound_vectors
from lexsem.training.recipe import Run

Chosen = dict[Compound, list[str]]  # templates
RANKINGS: dict[str, Ranking] = {"NC-wise": "nc-wise", "overall": "overall"}
GROUPS = {"high (r=0)": 0, "middle (r=5)": 5, "low (r=10)": 10}

COUNTS = "Section 3.1: the data"
CLASSIFIER = "Relation classifier, Tratz coarse random, weighted F1"
ALL = "Table 1: all 181 test compounds, reconstructed scores"
UNSEEN = "Table 1 on the 148 unseen compounds"
MARGINS = "Margin over a constant list of the same length, paired by compound"
SHARES = "Table 2: the top five outputs at r=10"
ATTESTED = "Attested precision on the 148 unseen compounds, w_L=0"
VARIETY = "Section 4.1: variety"
FIGURE = "Figure 2: shares of the top five outputs of the overall model"

HEADLINE = {
    "isomorphic": (ALL, "NC-wise, t=0", "Isomorphic"),
    "non_isomorphic": (ALL, "NC-wise, t=0.05", "Non-isomorphic"),
    "constant_isomorphic": (ALL, "NC-wise, t=0", "Constant iso."),
}
PUBLISHED: Tables = {
    COUNTS: by_column(
        ["Count"],
        {
            "Tratz training compounds": [14093],
            "relation labels": [12],
            "paraphrased training compounds": [422],
            "templates": [1782],
            "templates a compound": [38.9],
            "templates, high (r=0)": [40],
            "templates, middle (r=5)": [102],
            "templates, low (r=10)": [1640],
            "test compounds": [181],
            "test paraphrases": [8216],
            "test paraphrases a compound": [45.4],
        },
    ),
    ALL: by_column(
        ["Isomorphic", "Non-isomorphic", "Outputs"],
        {
            "task baseline": (0.138, 0.406, 10),
            "NC-wise, t=0": (0.285, 0.247, 50),
            "NC-wise, t=0.005": (0.244, 0.292),
            "NC-wise, t=0.05": (0.081, 0.619, 3.82),
            "overall, t=0": (0.271, 0.227, 50),
            "overall, t=0.005": (0.226, 0.260),
            "overall, t=0.05": (0.089, 0.567, 4.46),
            "per-label, k=10": (0.136, 0.406, 10),
            "per-label, k=5": (0.095, 0.553, 5),
            "SFS (not run)": (0.231, 0.179),
            "IIITH (not run)": (0.231, 0.258),
            "MELODI (not run)": (0.130, 0.548),
            "Shwartz & Dagan (not run)": (0.282, 0.284),
        },
    ),
    SHARES: by_column(
        ["General", "Specific", "Specific, judged right by people"],
        {"NC-wise": (0.052, 0.948, 0.595), "overall": (0, 1, 0.456)},
    ),
    VARIETY: by_column(
        ["Distinct templates"], {"NC-wise, t=0.05": [48], "overall, t=0.05": [29], "per-label, k=5": [23]}
    ),
}


@torch.no_grad()
def labels(run: Run, classifier: nn.Module, listed: Iterable[Compound]) -> Tensor:
    predicted: Tensor = classifier(*compound_vectors(run, list(listed))).argmax(1)
    return predicted


@torch.no_grad()
def choose(run: Run, model: ParaphraseModel, test: Gold, w_l: float, k: int, threshold: float = 0) -> Chosen:
    """Section 3.2.1: of each compound's `k` likeliest templates, those whose probability reaches `threshold`."""
    modifiers, heads = compound_vectors(run, list(test))
    label_vectors = model.label_vectors[labels(run, model.classifier, test)]
    scores = model.paraphraser(modifiers, label_vectors, heads, torch.full([len(test)], w_l)).softmax(1)
    return {
        compound: [model.config.templates[column].name for column in columns[best >= threshold]]
        for compound, best, columns in zip(test, *scores.topk(min(k, scores.shape[1])), strict=True)
    }


def per_label(run: Run, classifier: RelationClassifier, data: Paraphrased, test: Gold, k: int) -> Chosen:
    """The paper's baseline: the `k` most frequent templates among the training compounds with the same label."""
    counts: dict[int, Counter[str]] = {}
    for label, row in zip(labels(run, classifier, data).tolist(), data.values(), strict=True):
        counts.setdefault(label, Counter()).update(row)
    return {
        compound: [template for template, _ in counts.get(label, Counter[str]()).most_common(k)]
        for compound, label in zip(test, labels(run, classifier, test).tolist(), strict=True)
    }


def written(chosen: Chosen) -> Outputs:
    return {compound: semeval.filled(names, compound) for compound, names in chosen.items()}


def reconstructed(systems: dict[str, Chosen], test: Gold, frequent: list[str]) -> Tables:
    scorer, tables = semeval.Scorer(test), Tables({ALL: {}, UNSEEN: {}, MARGINS: {}})
    margins = {"NC-wise, t=0": "isomorphic", "NC-wise, t=0.05": "non_isomorphic"}
    for title, among in ((ALL, list(test)), (UNSEEN, list(compounds.unseen_compounds()))):
        for row, chosen in systems.items():
            outputs = written(chosen)
            ours = scorer(outputs, among)
            constant = semeval.constant(frequent[: round(ours.length)], among)
            columns = ["Isomorphic", "Non-isomorphic", "Outputs", "Constant iso.", "Constant non-iso."]
            tables[title] |= by_column(columns, {row: [*ours, *scorer(constant, among)]})
            if field := margins.get(row):
                gains = [getattr(scorer(outputs, [c]), field) - getattr(scorer(constant, [c]), field) for c in among]
                name = f"{row}, {field.replace('_', '-')}, {len(among)} compounds"
                tables[MARGINS][name] = {"Margin": fmean(gains), "Standard error": float(sem(gains))}
    return tables


def shares(chosen: Chosen, test: Gold, is_general: Callable[[str, int], bool]) -> dict[str, float]:
    """`is_general` takes a template and the number of people who wrote it for the compound."""
    specific, total = [], sum(map(len, chosen.values()))
    for compound, names in chosen.items():
        people = Counter(semeval.pattern(text, compound) for text in test[compound].elements())
        counts = [people[semeval.pattern(text, compound)] for text in semeval.filled(names, compound)]
        specific += [count > 0 for name, count in zip(names, counts, strict=True) if not is_general(name, count)]
    share = len(specific) / total
    return {"General": 1 - share, "Specific": share, "Specific, attested": fmean(specific or [0])}


def uses(chosen: Chosen) -> Counter[str]:
    return Counter(name for names in chosen.values() for name in names)


def by_weight(run: Run, model: ParaphraseModel, test: Gold, rank: dict[str, int]) -> Table:
    table = {}
    for w_l in (step / 10 for step in range(11)):
        found = Counter(rank[name] for name in uses(choose(run, model, test, w_l, 5)).elements())
        table[f"w_L={w_l}"] = {group: found[r] / found.total() for group, r in GROUPS.items()}
    return table


def findings(run: Run) -> Findings:
    """Unlike a shipped bundle's training, this takes Tratz's and SemEval-2010's training sets whole."""
    data, test = templates.training_paraphrases(run, Exclusions()), compounds.semeval2013("test")
    train, development, tratz_test = (compounds.tratz("coarse", "random", part) for part in ("train", "dev", "test"))
    classifier, relations = paper.train_classifier(run, train, development)
    models = {name: paper.train_paraphraser(run, classifier, relations, data, r) for name, r in RANKINGS.items()}
    rank, frequent = paper.overall_ranks(data), semeval.frequent_templates(compounds.semeval2013("train"))
    general_weight, specific_weight = label_weight(torch.tensor([0, 10])).tolist()

    systems = {"task baseline": dict.fromkeys(test, semeval.TASK_BASELINE)}
    for name, model in models.items():
        systems |= {f"{name}, t={t}": choose(run, model, test, general_weight, 50, t) for t in (0, 0.005, 0.05)}
    systems |= {f"per-label, k={k}": per_label(run, classifier, data, test, k) for k in (10, 5)}
    specific = {name: choose(run, model, test, specific_weight, 5) for name, model in models.items()}
    unseen = compounds.unseen_compounds()
    lists = {name: written(choose(run, model, unseen, 0, 50)) for name, model in models.items()}
    lists["constant list"] = semeval.constant(frequent[:50], unseen)

    sizes = [len(train), len(relations), len(data), len(rank), fmean(map(len, data.values()))]
    sizes += [list(rank.values()).count(r) for r in GROUPS.values()]
    sizes += [len(test), sum(map(len, test.values())), fmean(map(len, test.values()))]
    [(majority, _)] = Counter(row.relation for row in train).most_common(1)
    f1: Table = {}
    for part, rows in (("development", development), ("test", tratz_test)):
        gold = [row.relation for row in rows]
        predicted = labels(run, classifier, (row.compound for row in rows)).tolist()
        f1[part] = {
            "F1": relation_f1(gold, [relations[label] for label in predicted]),
            "Majority": relation_f1(gold, [majority] * len(gold)),
        }
    tables: Tables = {
        COUNTS: {row: {"Count": size} for row, size in zip(PUBLISHED[COUNTS], sizes, strict=True)},
        CLASSIFIER: f1,
        **reconstructed(systems, test, frequent),
        VARIETY: {row: {"Distinct templates": len(uses(systems[row]))} for row in PUBLISHED[VARIETY]},
        SHARES: {
            "NC-wise": shares(specific["NC-wise"], test, lambda _, people: people >= 2),
            "overall": shares(specific["overall"], test, lambda template, _: rank[template] == 0),
        },
        ATTESTED: {
            name: {f"P@{k}": semeval.attested_precision(outputs, unseen, k) for k in (1, 5)}
            for name, outputs in lists.items()
        },
        FIGURE: by_weight(run, models["overall"], test, rank),
    }
    commonest = [f"{name} ({count} compounds)" for name, count in uses(specific["NC-wise"]).most_common(5)]
    return Findings(tables, {"Section 4.2: NC-wise's commonest outputs at r=10": commonest})


def draw(report: Report, path: Path) -> None:
    """Figure 2, each line in a band from the lowest seed to the highest."""
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes, rows = figure.subplots(), report.cells[FIGURE]
    weights = [float(row.removeprefix("w_L=")) for row in rows]
    for group, marker in zip(GROUPS, "os^", strict=True):
        runs = [cells[group].runs for cells in rows.values()]
        axes.plot(weights, list(map(fmean, runs)), marker=marker, label=group)
        axes.fill_between(weights, list(map(min, runs)), list(map(max, runs)), alpha=0.2)
    axes.set(xlabel="$w_L$, the weight of the relation label", ylabel="Share of the top five outputs")
    figure.legend(title="Template frequency", loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)
