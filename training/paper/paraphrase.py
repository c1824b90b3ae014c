"""Train the compound models as in section 3 of their paper."""

import re
from collections import Counter
from typing import Literal

import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.papers.compounds import RelationClassifier, SequenceConfig, label_weight
from lexsem.models.paraphrase.model import ParaphraseConfig, ParaphraseModel
from lexsem.training.data import compounds, wordnet
from lexsem.training.data.compounds import Labelled
from lexsem.training.data.exclusions import held_out
from lexsem.training.device import current_device, device_of, mixed_precision
from lexsem.training.paraphrase import templates
from lexsem.training.paraphrase.templates import Paraphrased, compound_vectors
from lexsem.training.recipe import Run, Trained, fit, shuffled

Ranking = Literal["nc-wise", "overall"]
LABEL_WORDS = {"loc_part_whole": "part", "owner_emp_use": "use"}  # the other labels are words already
FINAL_NOUN = re.compile(r"\b(?:of|for|in|with|from|on|by) (an? )?([a-z]+)(?=$|;| that | or )")  # of a clause


def sizes(run: Run, outputs: int) -> SequenceConfig:
    return SequenceConfig(
        dimensions=run.space.dimensions, outputs=outputs, lstm=300, hidden=300, input_dropout=0.3, dropout=0.1
    )


def relation_f1(classifier: RelationClassifier, vectors: tuple[Tensor, Tensor], labels: Tensor) -> float:
    modifiers, heads = (side.to(device_of(classifier)) for side in vectors)
    return float(f1_score(labels, classifier(modifiers, heads).argmax(1).cpu(), average="weighted"))


def labelled(run: Run, rows: list[Labelled], relations: list[str]) -> tuple[tuple[Tensor, Tensor], Tensor]:
    labels = torch.tensor([relations.index(row.relation) for row in rows])
    return compound_vectors(run, [row.compound for row in rows]), labels


def train_classifier(
    run: Run, train: list[Labelled], development: list[Labelled]
) -> tuple[RelationClassifier, list[str]]:
    """Section 3.1.2: thirty epochs, keeping the best on the development data."""
    relations = sorted({row.relation for row in train + development})
    classifier = RelationClassifier(sizes(run, len(relations)))
    (modifiers, heads), labels = labelled(run, train, relations)
    modifiers, heads, labels = (tensor.to(current_device()) for tensor in (modifiers, heads, labels))
    checks = labelled(run, development, relations)

    def loss(rows: Tensor) -> Tensor:
        with mixed_precision(lstm=True):
            return F.cross_entropy(classifier(modifiers[rows], heads[rows]), labels[rows])

    fit(
        classifier,
        "compound relations",
        batches=lambda: shuffled(len(train), 128),
        loss=loss,
        quality=lambda: relation_f1(classifier, *checks),
        epochs=30,
        patience=30 if run.preset == "paper" else 5,
    )
    return classifier, relations


def dense_ranks(counts: Counter[str]) -> dict[str, int]:
    """Equal counts share a rank, as they must for the paper's sixty middle ranks to hold 102 templates."""
    rank = {count: at for at, count in enumerate(sorted(set(counts.values()), reverse=True))}
    return {template: rank[count] for template, count in counts.items()}


def overall_ranks(data: Paraphrased) -> dict[str, int]:
    """Section 3.2: r is 0 for the 40 highest ranks, 5 for the next 60, and 10 for the rest."""
    ranked = dense_ranks(templates.totals(data))
    return {template: 0 if rank < 40 else 5 if rank < 100 else 10 for template, rank in ranked.items()}


def ranks(data: Paraphrased, ranking: Ranking) -> list[dict[str, int]]:
    """Section 3.2: the r of each compound's templates."""
    if ranking == "nc-wise":
        return [dense_ranks(counts) for counts in data.values()]
    overall = overall_ranks(data)
    return [{template: overall[template] for template in counts} for counts in data.values()]


def train_paraphraser(
    run: Run, classifier: RelationClassifier, relations: list[str], data: Paraphrased, ranking: Ranking
) -> ParaphraseModel:
    """Section 3.2: ten epochs."""
    names = [name for name, _ in templates.totals(data).most_common()]
    config = ParaphraseConfig(
        classifier=sizes(run, len(relations)),
        paraphraser=sizes(run, len(names)),
        relations=relations,
        templates=[templates.written(name) for name in names],
    )
    model = ParaphraseModel(config)
    model.classifier = classifier
    model.label_vectors[:] = run.vectors([LABEL_WORDS.get(relation, relation) for relation in relations], blend=True)
    modifiers, heads = compound_vectors(run, list(data))
    with torch.no_grad():
        labels = model.label_vectors[classifier(modifiers, heads).argmax(1)]
    modifiers, heads, labels = (tensor.to(current_device()) for tensor in (modifiers, heads, labels))
    column = {name: at for at, name in enumerate(names)}
    examples = torch.tensor([(at, column[t], r) for at, row in enumerate(ranks(data, ranking)) for t, r in row.items()])

    def loss(batch: Tensor) -> Tensor:
        rows, targets, r = batch.to(current_device()).T
        with mixed_precision(lstm=True):
            logits = model.paraphraser(modifiers[rows], labels[rows], heads[rows], label_weight(r))
            return F.cross_entropy(logits, targets)

    fit(
        model.paraphraser,
        "paraphrases",
        batches=lambda: examples[torch.randperm(len(examples))].split(128),
        loss=loss,
        epochs=10,
    )
    return model


def fit_countability(run: Run, layer: nn.Linear) -> None:
    """Whether a noun takes `a`, learned from how WordNet's glosses end: `of a desk`, but `of water`."""
    net = wordnet.read()
    counts: dict[str, Counter[bool]] = {}
    for synset in net.synsets:
        for article, noun in FINAL_NOUN.findall(synset.gloss):
            if (noun, "n") in net.senses:
                counts.setdefault(noun, Counter())[bool(article)] += 1
    nouns = [noun for noun, seen in counts.items() if seen.total() > 1]
    fitted = LogisticRegression(C=10, max_iter=500).fit(
        run.vectors(nouns, blend=True).numpy(), [counts[noun][True] > counts[noun][False] for noun in nouns]
    )
    layer.load_state_dict({"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)})


def train(run: Run) -> Trained:
    train, development = (
        [row for row in compounds.tratz("coarse", "random", part) if held_out().allows_compound(*row.compound)]
        for part in ("train", "dev")
    )
    classifier, relations = train_classifier(run, train, development)
    model = train_paraphraser(run, classifier, relations, templates.training_paraphrases(run), "nc-wise")
    fit_countability(run, model.countable)
    return Trained(model, ["tratz2011", "semeval2013", "semeval2010", "shwartz2019_paraphrases", "wordnet"])
