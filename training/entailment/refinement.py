"""The pair network's last two stages: it learns near misses, and then to read the served attributes."""

import copy
import random
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.attribute_reader import AttributeReader, ReadAttributes
from lexsem.models.entailment.model import HYPERNYM, EntailmentModel
from lexsem.models.papers.word2attr import WordLayer
from lexsem.models.terms.lexicon import Lexicon
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.device import device_of
from lexsem.training.entailment import near_misses, people, rivals
from lexsem.training.entailment.fine_tuning import Replay
from lexsem.training.entailment.labelled_pairs import LabelledPair, hypernyms_by_term, telling_sample
from lexsem.training.entailment.training_set import (
    WITH_TAXONOMY,
    HardExampleSampler,
    TrainingSet,
    featurise,
    ignore_contradicted,
)
from lexsem.training.recipe import fit

BATCH_SIZE = 256
REPLAYED, REPLAYED_PEOPLE = 120_000, 15_000
DRIFT_WEIGHT = 2.0
OVERLAP_UNITS = 128
NEAR_MISS_EPOCHS, JOINT_EPOCHS = 4, 2
NEAR_MISS_RATE, JOINT_RATE = 1e-3, 5e-4
JOINT_SHARE = 5  # one first word in this many is taught again in the joint stage
ATTRIBUTES_READ = 256  # each costs time in every pair
ATTRIBUTE_BATCH_SIZE = 64
ATTRIBUTE_LOSS_WEIGHT = 0.5  # of the sum over a sense's attributes
# As multiples of the learning rate: that of the pre-trained attribute layer, and of the new weights that read it.
LAYER_STEP, READER_STEP = 0.1, 6.0
TABLE_REPEATS = 4  # of the near misses that our labels state, which are few


class Pairs(NamedTuple):
    taught: list[LabelledPair]
    replayed: list[LabelledPair]


class Data(NamedTuple):
    taught: TrainingSet
    replayed: TrainingSet


def gather(lexicon: Lexicon, learned: list[LabelledPair], excluded: Exclusions, seed: int) -> Pairs:
    rng = random.Random(seed)
    stated, sampled = people.gather(lexicon, learned, excluded, rng)
    replayed = telling_sample(learned, REPLAYED, rng) + rng.sample(stated + sampled, REPLAYED_PEOPLE)
    return Pairs(near_misses.gather(lexicon, learned, excluded, seed), replayed)


def for_joint_stage(
    lexicon: Lexicon, pairs: Pairs, learned: list[LabelledPair], excluded: Exclusions, seed: int
) -> Pairs:
    """Some of the same pairs, with those of rival categories and of joined names."""
    taught = [pair for pair in pairs.taught if zlib.crc32(pair.word1.encode()) % JOINT_SHARE == 0]
    added = [
        *rivals.from_table(hypernyms_by_term(learned), random.Random(seed)),
        *near_misses.joined_names(lexicon),
        *list(near_misses.from_table()) * TABLE_REPEATS,
    ]
    taught += (pair for pair in added if excluded.allows_pair(*pair.words))
    labelled = {pair.words for pair in taught}
    return Pairs(taught, [pair for pair in pairs.replayed[::2] if pair.words not in labelled])


def featurised(model: EntailmentModel, lexicon: Lexicon, pairs: Pairs) -> Data:
    data = Data(*(featurise(model, lexicon, each) for each in pairs))
    ignore_contradicted(data.taught)
    return data


def grown(base: EntailmentModel, **changes: Any) -> EntailmentModel:
    """A copy of `base`, with the new layers that these changes to its config call for."""
    model = EntailmentModel(base.config.model_copy(update=changes))
    model.load_state_dict(base.state_dict(), strict=False)
    return model


def teach(
    model: EntailmentModel,
    base: EntailmentModel,
    data: Data,
    *,
    epochs: int,
    rate: float,
    other_loss: Callable[[], Tensor | float] = float,
) -> None:
    sampler, replay = HardExampleSampler(model, data.taught, BATCH_SIZE), Replay(base, data.replayed)
    assert model.grader is not None
    model.grader.requires_grad_(False)

    def loss(rows: Tensor) -> Tensor:
        drift = replay.drift(model, BATCH_SIZE // 2)
        model.train()
        return sampler.loss(rows) + DRIFT_WEIGHT * drift + other_loss()

    fit(model, "refinement", batches=sampler.batches, loss=loss, epochs=epochs, rate=rate, anneal=True)


def learn_near_misses(base: EntailmentModel, data: Data) -> EntailmentModel:
    model = grown(base, overlap=OVERLAP_UNITS)
    assert model.overlap_reader is not None
    for parameter in model.overlap_reader[-1].parameters():
        nn.init.zeros_(parameter)  # so that the copy starts with the same answers
    teach(model, base, data, epochs=NEAR_MISS_EPOCHS, rate=NEAR_MISS_RATE)
    return model


@torch.no_grad()
def telling_attributes(layer: WordLayer, data: TrainingSet) -> Tensor:
    """The attributes of a category that its members lack least often, beside how often other terms lack them."""
    rows = torch.randperm(len(data))[:20_000]
    term, category = layer(data.vectors[data.slots[rows, WITH_TAXONOMY].T]).sigmoid()
    lacking, is_kind = category * (1 - term), data.relations[rows, HYPERNYM] & (data.probability[rows] > 0.5)
    by_others, by_members = lacking[~is_kind].mean(0), lacking[is_kind].mean(0)
    merits: Tensor = (by_others - by_members) / (by_others + by_members + 1e-3).sqrt()
    return merits.topk(min(ATTRIBUTES_READ, len(merits))).indices.sort().values


class Scaled(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, stored: Tensor) -> Tensor:
        return stored * self.factor

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / self.factor


@contextmanager
def own_steps(reader: AttributeReader) -> Iterator[None]:
    """Adam moves every stored number about as far, so storing a weight at another scale sets its learning rate."""
    linears = [module for module in reader.modules() if isinstance(module, nn.Linear)]
    weights = [(linear, name) for linear in linears for name, _ in linear.named_parameters()]
    for linear, name in weights:
        step = LAYER_STEP if linear in reader.layer.layers else READER_STEP
        parametrize.register_parametrization(linear, name, Scaled(step))
    yield
    for linear, name in weights:
        parametrize.remove_parametrizations(linear, name)


def reading_attributes(base: EntailmentModel, attributes: AttributeModel, columns: Tensor) -> EntailmentModel:
    """A copy of `base` that also reads these of the attribute layer's outputs, with the same answers as yet."""
    layer, names = attributes.attribute_layer, list(attributes.config.types)
    config = layer.config.model_copy(update={"outputs": len(columns), "dropout": 0})
    model = grown(base, attributes=ReadAttributes(layer=config, names=[names[at] for at in columns.tolist()]))
    assert model.attribute_reader is not None
    for parameter in model.attribute_reader.parameters():
        nn.init.zeros_(parameter)
    state = layer.state_dict()
    model.attribute_reader.layer.load_state_dict(
        state | {name: state[name][columns] for name in ("layers.3.weight", "layers.3.bias")}
    )
    return model


def whole_layer(reader: AttributeReader, served: WordLayer, columns: Tensor) -> dict[str, Tensor]:
    """The served layer's weights, with the reader's in the place of those that it shares."""
    first, last, state = reader.layer.layers[0], reader.layer.layers[-1], served.state_dict()
    return {
        "layers.0.weight": first.weight,
        "layers.0.bias": first.bias,
        "layers.3.weight": state["layers.3.weight"].index_copy(0, columns, last.weight),
        "layers.3.bias": state["layers.3.bias"].index_copy(0, columns, last.bias),
    }


def learn_without_attributes(base: EntailmentModel, data: Data) -> EntailmentModel:
    model = grown(base)
    teach(model, base, data, epochs=JOINT_EPOCHS, rate=JOINT_RATE)
    return model


def learn_jointly(
    base: EntailmentModel, attributes: AttributeModel, data: Data, *, frozen: bool = False
) -> EntailmentModel:
    """Word2Attr's fine-tuning: the pair loss moves the layer of `attributes` too, in place, unless it is `frozen`.

    The attribute loss holds every output of that layer to what pre-training on the norms gave it.
    """
    columns = telling_attributes(attributes.attribute_layer, data.replayed)
    model, pretrained = reading_attributes(base, attributes, columns), copy.deepcopy(attributes.attribute_layer).eval()
    reader = model.attribute_reader
    assert reader is not None
    if frozen:
        reader.layer.requires_grad_(False)
        with own_steps(reader):
            teach(model, base, data, epochs=JOINT_EPOCHS, rate=JOINT_RATE)
        return model

    senses = torch.cat([data.taught.vectors, data.replayed.vectors])

    def attribute_loss() -> Tensor:
        device = device_of(model)
        vectors = senses[torch.randint(len(senses), (ATTRIBUTE_BATCH_SIZE,))].to(device)
        weights = whole_layer(reader, pretrained.to(device), columns.to(device))
        logits, targets = torch.func.functional_call(pretrained, weights, vectors), pretrained(vectors).sigmoid()
        return (
            ATTRIBUTE_LOSS_WEIGHT * F.binary_cross_entropy_with_logits(logits, targets, reduction="sum") / len(vectors)
        )

    with own_steps(reader):
        teach(model, base, data, epochs=JOINT_EPOCHS, rate=JOINT_RATE, other_loss=attribute_loss)
    attributes.attribute_layer.load_state_dict(whole_layer(reader, pretrained.cpu(), columns))
    return model
