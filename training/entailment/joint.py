"""Word2Attr's fine-tuning: the pair network learns to read the served attributes, and both are trained together."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.attribute_reader import AttributeReader, ReadAttributes
from lexsem.models.entailment.judgement import HYPERNYM
from lexsem.models.entailment.model import EntailmentModel
from lexsem.models.papers.word2attr import WordLayer
from lexsem.training.device import device_of
from lexsem.training.entailment.training_set import WITH_TAXONOMY, HardExampleSampler, TrainingSet, hidden_matrices
from lexsem.training.recipe import fit

EPOCHS, RATE, DECAY = 4, 2e-3, 0.07
ATTRIBUTES_READ = 272  # each costs time in every pair
ATTRIBUTE_BATCH_SIZE = 64
ATTRIBUTE_LOSS_WEIGHT = 0.5  # of the sum over a sense's attributes
# As multiples of the learning rate: that of the pre-trained attribute layer, and of the new weights that read it.
LAYER_STEP, READER_STEP = 0.1, 6.0


def no_loss() -> float:
    return 0.0


def teach(
    model: EntailmentModel, earlier: HardExampleSampler, other_loss: Callable[[], Tensor | float] = no_loss
) -> None:
    """Go on with the pairs of the first stage, at the rates that it ended with."""
    sampler = HardExampleSampler(model, earlier.data)
    sampler.next_rates, sampler.offsets = earlier.next_rates.clone(), earlier.offsets

    def loss(rows: Tensor) -> Tensor:
        return sampler.loss(rows) + other_loss()

    fit(
        model,
        "joint training",
        batches=sampler.batches,
        loss=loss,
        epochs=EPOCHS,
        rate=RATE,
        decay=DECAY,
        anneal=True,
        by_muon=hidden_matrices(model),
    )


@torch.no_grad()
def telling_attributes(layer: WordLayer, data: TrainingSet) -> Tensor:
    """The attributes of a category that its members lack least often, beside how often other terms lack them."""
    rows = data.weight.square().multinomial(20_000, replacement=True)  # few of the easy, random negatives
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
def scaled_learning_rates(reader: AttributeReader) -> Iterator[None]:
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
    read = ReadAttributes(layer=config, names=[names[at] for at in columns.tolist()])
    model = EntailmentModel(base.config.model_copy(update={"attributes": read}))
    model.load_state_dict(base.state_dict(), strict=False)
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


def learn_without_attributes(first_stage: HardExampleSampler) -> EntailmentModel:
    model = copy.deepcopy(first_stage.model)
    teach(model, first_stage)
    return model


def learn(first_stage: HardExampleSampler, attributes: AttributeModel, *, frozen: bool = False) -> EntailmentModel:
    """The pair loss moves the layer of `attributes` too, in place, unless it is `frozen`.

    The attribute loss holds every output of that layer to what pre-training on the norms gave it.
    """
    pretrained, senses = copy.deepcopy(attributes.attribute_layer).eval(), first_stage.data.vectors
    columns = telling_attributes(pretrained, first_stage.data)
    model = reading_attributes(first_stage.model, attributes, columns)
    reader = model.attribute_reader
    assert reader is not None

    def attribute_loss() -> Tensor:
        device = device_of(model)
        vectors = senses[torch.randint(len(senses), (ATTRIBUTE_BATCH_SIZE,))].to(device)
        weights = whole_layer(reader, pretrained.to(device), columns.to(device))
        logits, targets = torch.func.functional_call(pretrained, weights, vectors), pretrained(vectors).sigmoid()
        summed = F.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        return ATTRIBUTE_LOSS_WEIGHT * summed / len(vectors)

    reader.layer.requires_grad_(not frozen)
    with scaled_learning_rates(reader):
        teach(model, first_stage, no_loss if frozen else attribute_loss)
    attributes.attribute_layer.load_state_dict(whole_layer(reader, pretrained.cpu(), columns))
    return model
