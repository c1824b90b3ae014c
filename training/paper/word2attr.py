"""Train Word2Attr as in section 4 of its paper: pre-training on VisA, then joint fine-tuning on HyperLex."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.api.results import Relation
from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.model import EntailmentConfig, EntailmentModel
from lexsem.models.papers.word2attr import Inputs, LayerConfig, Word2Attr, WordLayer
from lexsem.training.data import norms, pairs
from lexsem.training.data.exclusions import held_out
from lexsem.training.device import current_device
from lexsem.training.evaluation.metrics import best_threshold
from lexsem.training.recipe import Run, Trained, fit, shuffled

TASKS: dict[str, list[Relation]] = {
    "dir": ["hypernym", "hyponym", "unrelated"],
    "ext": ["hypernym", "hyponym", "unrelated", "cohyponym"],
}
HELD_OUT_CONCEPTS = 102


@dataclass(frozen=True)
class Settings:
    """The paper gives no sizes, rates or loss weights. These were chosen on development data."""

    task: Literal["dir", "ext"] = "ext"
    inputs: Inputs = "f+a"
    hidden: int = 512
    pair_hidden: int = 128
    dropout: float = 0.2
    # Small, since its loss is a sum over 690 attributes. A large weight pulls words to their category's mean.
    attribute_weight: float = 2e-4


class Norms(NamedTuple):
    words: list[str]
    vectors: Tensor  # (concepts, dimensions)
    attributes: Tensor  # (concepts, attributes), 0 or 1
    categories: Tensor
    train: Tensor
    held: Tensor
    attribute_names: list[str]
    category_names: list[str]


class Pairs(NamedTuple):
    words: list[str]
    vectors: Tensor  # (words, dimensions)
    rows: Tensor  # (pairs, 2), into `words`
    labels: Tensor


def visa(run: Run) -> Norms:
    """Section 4.1: one of each pair of marked senses goes, which leaves 506 concepts, split 404 to 102."""
    concepts = list({(c.word, bool(c.hint)): c for c in reversed(norms.visa())}.values())
    names = sorted({name for concept in concepts for name in concept.attributes})
    categories = sorted({concept.category for concept in concepts})
    order = torch.randperm(len(concepts), generator=torch.Generator().manual_seed(run.seed))
    return Norms(
        words=[concept.word for concept in concepts],
        vectors=run.vectors([f"{c.word} ({c.hint or ''})" for c in concepts], pos="noun"),
        attributes=torch.tensor([[name in concept.attributes for name in names] for concept in concepts]).float(),
        categories=torch.tensor([categories.index(concept.category) for concept in concepts]),
        train=order[HELD_OUT_CONCEPTS:],
        held=order[:HELD_OUT_CONCEPTS],
        attribute_names=names,
        category_names=categories,
    )


def pair_set(run: Run, listed: list[pairs.Pair], settings: Settings) -> Pairs:
    relations = list(map(str, TASKS[settings.task]))
    listed = [pair for pair in listed if pair.relation in relations]
    row = {word: at for at, word in enumerate(sorted({word for pair in listed for word in pair.words}))}
    rows = torch.tensor([[row[pair.word1], row[pair.word2]] for pair in listed])
    return Pairs(list(row), run.vectors(list(row)), rows, torch.tensor([relations.index(p.relation) for p in listed]))


def squared_error(logits: Tensor, targets: Tensor) -> Tensor:
    return (logits.sigmoid() - targets).square().sum(1).mean()


def word_layer(data: Norms, outputs: int, settings: Settings) -> WordLayer:
    sizes = {"dimensions": data.vectors.shape[1], "outputs": outputs, "hidden": settings.hidden}
    return WordLayer(LayerConfig(**sizes, dropout=settings.dropout, l1_input=True))


def fit_layer(layer: WordLayer, name: str, data: Norms, loss: Callable[[Tensor], Tensor]) -> WordLayer:
    fit(layer, name, batches=lambda: data.train[torch.randperm(len(data.train))].split(32), loss=loss, epochs=25)
    return layer


def pretrain(data: Norms, settings: Settings) -> WordLayer:
    """Section 4.2.1."""
    layer = word_layer(data, len(data.attribute_names), settings)
    # Squared error has almost no gradient once a rare attribute's sigmoid is pushed to zero, so start at its base rate.
    layer.layers[-1].get_parameter("bias").data = data.attributes[data.train].mean(0).clamp(0.02, 0.98).logit()

    def loss(rows: Tensor) -> Tensor:
        device = current_device()
        return squared_error(layer(data.vectors[rows].to(device)), data.attributes[rows].to(device))

    return fit_layer(layer, "attributes", data, loss)


def categoriser(data: Norms, settings: Settings) -> WordLayer:
    """Section 4.2.2."""
    layer = word_layer(data, len(data.category_names), settings)

    def loss(rows: Tensor) -> Tensor:
        device = current_device()
        return F.cross_entropy(layer(data.vectors[rows].to(device)), data.categories[rows].to(device))

    return fit_layer(layer, "categories", data, loss)


@torch.no_grad()
def category_means(data: Norms, categories: WordLayer, vectors: Tensor) -> Tensor:
    """The mean training attributes of each vector's predicted category."""
    members = F.one_hot(data.categories[data.train], len(data.category_names)).T.float()
    return (F.normalize(members, p=1) @ data.attributes[data.train])[categories(vectors).argmax(1)]


def attribute_targets(data: Norms, categories: WordLayer, words: Pairs) -> Tensor:
    """Section 4.2.2: a word's own norms if training has them, or else the mean of its predicted category."""
    targets = category_means(data, categories, words.vectors)
    normed = {data.words[row]: row for row in data.train.tolist()}
    for row, word in enumerate(words.words):
        if word in normed:
            targets[row] = data.attributes[normed[word]]
    return targets


@torch.no_grad()
def accuracy(network: Word2Attr, data: Pairs) -> float:
    logits, _, _ = network(*data.vectors[data.rows.T])
    return float((logits.argmax(1) == data.labels).float().mean())


def fine_tune(data: Norms, layer: WordLayer, categories: WordLayer, train: Pairs, settings: Settings) -> Word2Attr:
    """Section 4.3."""
    outputs = len(TASKS[settings.task])
    network = Word2Attr(layer.config, inputs=settings.inputs, hidden=settings.pair_hidden, outputs=outputs)
    network.attribute_layer.load_state_dict(layer.state_dict())
    device = current_device()
    vectors, labels = train.vectors.to(device), train.labels.to(device)
    targets = attribute_targets(data, categories, train).to(device)

    def loss(rows: Tensor) -> Tensor:
        first, second = train.rows[rows].T
        logits, attributes1, attributes2 = network(vectors[first], vectors[second])
        attribute_loss = squared_error(attributes1, targets[first]) + squared_error(attributes2, targets[second])
        return F.cross_entropy(logits, labels[rows]) + settings.attribute_weight * attribute_loss  # (8)

    fit(network, "fine-tuning", batches=lambda: shuffled(len(train.rows), 32), loss=loss, epochs=12, rate=3e-4)
    return network


def train_whole(run: Run, settings: Settings) -> tuple[Norms, WordLayer, Word2Attr]:
    """Nothing stops early: the 102 held-out concepts are for evaluation, and 100 pairs would pick an epoch by luck."""
    data = visa(run)
    allowed = [pair for pair in pairs.hyperlex("random", "train") if held_out().allows_pair(*pair.words)]
    train = pair_set(run, allowed, settings)
    categories, layer = categoriser(data, settings), pretrain(data, settings)
    return data, categories, fine_tune(data, layer, categories, train, settings)


def train_attributes(run: Run) -> Trained:
    data, categories, network = train_whole(run, Settings())
    groups, layer = norms.visa_groups(), network.attribute_layer
    with torch.no_grad():
        threshold = best_threshold(layer(data.vectors[data.held]).sigmoid(), data.attributes[data.held])
    config = AttributeConfig(
        attribute_layer=layer.config,
        category_layer=categories.config,
        types={name: groups[name] for name in data.attribute_names},
        categories=data.category_names,
        threshold=threshold,
    )
    model = AttributeModel(config)
    model.attribute_layer, model.category_layer = layer, categories
    return Trained(model, ["visa", "hyperlex"])


def train_entailment(run: Run) -> Trained:
    settings = Settings()
    _, _, network = train_whole(run, settings)
    config = EntailmentConfig(
        attribute_layer=network.attribute_layer.config,
        inputs=settings.inputs,
        hidden=settings.pair_hidden,
        relations=TASKS[settings.task],
    )
    model = EntailmentModel(config)
    model.network = network
    return Trained(model, ["visa", "hyperlex"])
