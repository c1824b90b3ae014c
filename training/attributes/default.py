"""The default recipe for attributes: pre-train on every source's norms, then fine-tune with the taxonomy."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.attributes.config import AttributeConfig
from lexsem.models.attributes.facts import Facts
from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.properties import PropertyConfig
from lexsem.models.attributes.usage import UsageVectors
from lexsem.models.papers.word2attr import LayerConfig, WordLayer
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.attributes import cross_validation, held_out_lists, rules, similarity
from lexsem.training.attributes.extension import FOLDS, folds
from lexsem.training.attributes.inventory import categories, classes, inventory
from lexsem.training.attributes.listed import Concepts, concepts, stated_attributes, stored_facts
from lexsem.training.attributes.properties import train_properties
from lexsem.training.attributes.targets import Targets, targets
from lexsem.training.data import features
from lexsem.training.data.exclusions import Exclusions, held_out
from lexsem.training.device import current_device, device_of, mixed_precision
from lexsem.training.recipe import Run, Score, Trained, fit, shuffled

DATA = ["visa", "mcrae_x_things", "gajbhiye", "brysbaert", "wordnet", "labels", "men", "conceptnet"]
DATA += ["wiktionary", "mondo"]  # through the dictionary's senses
HIDDEN = 512
EPOCHS = 10
BATCH = 256
LEAST_SALIENCE = 0.02
THRESHOLD = 0.7
TEXT_WIDTH = 384
OVERCONFIDENCE = 0.2  # log odds taken off every attribute, since a class's labels are not true of all its members


def loss(layer: WordLayer, vectors: Tensor, attributes: Tensor, weights: Tensor) -> Tensor:
    device = device_of(layer)
    vectors, attributes, weights = vectors.to(device), attributes.to(device), weights.to(device)
    with mixed_precision():
        logits = layer(vectors)
    return F.binary_cross_entropy_with_logits(logits.float(), attributes, weights, reduction="sum") / len(vectors)


def pretrain(data: Targets) -> WordLayer:
    """Section 4.2.1, with every source masked to the attributes that it asked about."""
    layer = WordLayer(
        LayerConfig(dimensions=data.vectors.shape[1], outputs=len(inventory()), hidden=HIDDEN, dropout=0.08)
    )
    layer.layers[-1].get_parameter("bias").data = data.attributes.mean(0).logit(1e-4)
    labels, asked = data.norms.nan_to_num(), data.norms.isfinite().float()
    fit(
        layer,
        "pre-training",
        batches=lambda: shuffled(len(labels), BATCH // 2),
        loss=lambda rows: loss(layer, data.vectors[rows], labels[rows], asked[rows]),
        epochs=EPOCHS,
        rate=3e-3,
        anneal=True,
    )
    return layer


def fine_tune(layer: WordLayer, data: Targets) -> None:
    """Section 4.3's aim, that kinds inherit attributes, with the whole taxonomy in the place of HyperLex's pairs."""
    order = torch.repeat_interleave(data.repeats)
    fit(
        layer,
        "inheritance",
        batches=lambda: (order[rows] for rows in shuffled(len(order), BATCH)),
        loss=lambda rows: loss(layer, data.vectors[rows], data.attributes[rows], data.weights[rows]),
        epochs=EPOCHS,
        rate=5e-3,
        decay=0.05,
        anneal=True,
    )
    layer.layers[-1].get_parameter("bias").data -= OVERCONFIDENCE


def categoriser(data: Targets) -> WordLayer:
    """Section 4.2.2, over categories that leave nothing out."""
    layer = WordLayer(LayerConfig(dimensions=data.vectors.shape[1], outputs=len(categories()), hidden=96, dropout=0.1))
    device = current_device()
    fit(
        layer,
        "categories",
        batches=lambda: shuffled(len(data.vectors), BATCH),
        loss=lambda rows: F.cross_entropy(layer(data.vectors[rows].to(device)), data.categories[rows].to(device)),
        epochs=EPOCHS // 2,
        rate=5e-3,
        decay=0.05,
        anneal=True,
    )
    return layer


@torch.no_grad()
def salience(layer: WordLayer, known: Concepts) -> Tensor:
    """For each attribute, the share of the concepts that have it whose lists say so."""
    said = [column for each in known.lists for column, has in stated_attributes(each).items() if has]
    have = layer(known.vectors).sigmoid().sum(0)
    shares: Tensor = (torch.tensor(said).bincount(minlength=len(have)) / (have + 2)).clamp(LEAST_SALIENCE, 1)
    return shares


def assemble(
    layer: WordLayer, category_layer: WordLayer, usage: UsageVectors, facts: Facts, rates: Tensor, salience: Tensor
) -> AttributeModel:
    attributes = inventory()
    in_our_labels = {name for entry in classes().values() for name in entry.labels}
    in_our_labels |= {
        attribute.name for attribute, share in zip(attributes, salience, strict=True) if share > LEAST_SALIENCE
    }
    config = AttributeConfig(
        attribute_layer=layer.config,
        category_layer=category_layer.config,
        types={attribute.name: attribute.type for attribute in attributes},
        categories=categories(),
        threshold=THRESHOLD,
        sources={a.name: [*a.source_names, *(["labels"] if a.name in in_our_labels else [])] for a in attributes},
        minor=[attribute.name for attribute in attributes if attribute.minor],
        rivals={a.name: rivals for a in attributes if (rivals := a.opposites + a.duplicates)},
        rarities=(-rates.clamp(min=1e-3).log()).double().round(decimals=2).tolist(),
        salience=salience.double().round(decimals=2).tolist(),
        wordings=rules.wordings(),
        implied=rules.implied(),
        facts=facts.config,
        properties=PropertyConfig(width=TEXT_WIDTH),
        usage_words=len(usage.entries),
        **rules.modifier_rules(),
    )
    model = AttributeModel(config)
    model.attribute_layer, model.category_layer, model.usage = layer, category_layer, usage
    model.facts = facts
    return model.eval()


def cross_validate(run: Run, lexicon: Lexicon, known: Concepts) -> Iterator[Score]:
    """Train afresh without each fifth of the normed words, and score the layer before and after inheritance."""
    words = cross_validation.normed_words()
    fold, vectors = folds(words, run.seed), run.vectors(words, pos="noun")
    before, after = (torch.zeros(len(words), len(inventory())) for _ in range(2))
    for test in (fold == number for number in range(FOLDS)):
        unseen = Exclusions.of(terms=(word for word, held in zip(words, test, strict=True) if held))
        seen = [row for row, each in enumerate(known.lists) if unseen.allows_term(each.word)]
        data = targets(lexicon, unseen, known.take(seen))
        layer = pretrain(data)
        before[test] = layer(vectors[test]).sigmoid().detach()
        fine_tune(layer, data)
        after[test] = layer(vectors[test]).sigmoid().detach()
    yield from cross_validation.unseen_words(after, before, fold)
    yield from cross_validation.extended_norms(run)


def train(run: Run) -> Trained:
    lexicon = run.space
    assert isinstance(lexicon, Lexicon), "word vectors take the paper's recipe"
    known = concepts(lexicon, features.feature_norms())
    taught = known.take(
        [row for row, each in enumerate(known.lists) if not each.is_held_out and held_out().allows_term(each.word)]
    )
    data = targets(lexicon, Exclusions(), taught)
    layer = pretrain(data)
    pretrained = cross_validation.by_layer(lexicon, layer) if run.cross_validate else {}
    fine_tune(layer, data)
    usage, facts = similarity.usage_vectors(lexicon), stored_facts(lexicon, known)
    model = assemble(layer, categoriser(data), usage, facts, data.attributes.mean(0), salience(layer, taught))
    train_properties(model, lexicon, known, held_out(), run.seed)
    similarity.fit_mixes(model, lexicon)
    scores = list(held_out_lists.scores(model, lexicon, known))
    if not run.cross_validate:
        return Trained(model, DATA, scores)
    gains = [
        Score(name, value, "before inheritance", pretrained[name])
        for name, value in cross_validation.by_layer(lexicon, layer).items()
    ]
    return Trained(model, DATA, [*scores, *cross_validate(run, lexicon, taught), *gains])
