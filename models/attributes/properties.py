"""Scores for properties in a caller's own words, which the inventory may lack."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lexsem.models.attributes.facts import Facts
from lexsem.models.attributes.wording import LINKS
from lexsem.models.config import Strict
from lexsem.models.runtime.devices import download
from lexsem.models.runtime.network import linear, perceptron
from lexsem.models.runtime.packing import unpack_nibbles
from lexsem.models.terms.overlap import WordIndex, stems_of
from lexsem.models.terms.space import Space, Terms

NEIGHBOURS = 6  # the inventory's attributes nearest a property, whose scores are evidence for it
NEIGHBOUR_SHARPNESS = 20
CELLS_AT_ONCE = 2**16  # pairs of a term and a property in one pass of the mixer, which bounds its memory


class PropertyConfig(Strict):
    width: int  # of a text vector
    hidden: int = 384
    mixer: int = 24


class PropertyVectors(NamedTuple):
    """All are (properties, ...)."""

    weights: Tensor  # over the attribute layer's hidden units and a constant, as if the layer had this output
    neighbours: Tensor  # the columns of the nearest attributes
    closeness: Tensor  # the cosines with those
    meanings: Tensor  # the lexicon vector of the property's last word


class TermSigns(NamedTuple):
    vectors: Tensor
    hidden: Tensor  # the attribute layer's units
    scores: Tensor  # of the inventory
    words: list[list[list[str]]]  # three lists of each term's stems: its norms' true and false ones, its definition's


class Signs(NamedTuple):
    """The evidence that a term has a property. Each is (terms, properties), or broadcasts to that."""

    predicted: Tensor
    by_neighbours: Tensor
    by_nearest: Tensor
    closeness: Tensor  # of the nearest attribute, and so how far those two can be trusted
    cosine: Tensor
    in_norms: Tensor  # the share of the property's words that are there, as for the next two
    denied_in_norms: Tensor
    in_definition: Tensor
    has_norms: Tensor
    base_rate: Tensor


def content_stems(text: str) -> list[str]:
    return [word for word in stems_of(text) if word not in LINKS]


def meanings(space: Space, texts: Sequence[str]) -> Tensor:
    """The vector of each property's last word, which says the most: `used for *cutting*`."""
    return space.terms([text.rpartition(" ")[2] or "thing" for text in texts]).blends


def term_words(facts: Facts, terms: Terms) -> list[list[list[str]]]:
    senses, candidates = download(terms.rows[:, 0], terms.candidates[:, 0])
    known = [facts.words(sense) for sense in senses.tolist()]
    glosses = (gloss or "" for gloss in terms.space.glosses(candidates))
    own = [stems_of(f"{reading.form} {gloss}") for reading, gloss in zip(terms.readings, glosses, strict=True)]
    return [[words.true for words in known], [words.false for words in known], own]


class PropertyNetwork(nn.Module):
    """It turns a property's text vector into one more output of the attribute layer, and mixes in other signs."""

    def __init__(self, config: PropertyConfig, *, attributes: int, units: int) -> None:
        super().__init__()
        self.codes: Tensor = nn.Buffer(torch.zeros(attributes, config.width // 2, dtype=torch.uint8))  # of their names
        self.steps: Tensor = nn.Buffer(torch.ones(config.width))
        self.to_weights = perceptron(config.width, config.hidden, units + 1, dropout=0.1)
        self.mixer = perceptron(len(Signs._fields), config.mixer, 1)

    def weights(self, text_vectors: Tensor) -> Tensor:
        weights: Tensor = self.to_weights(text_vectors * text_vectors.shape[1] ** 0.5)
        return weights

    def embed(self, text_vectors: Tensor, word_vectors: Tensor) -> PropertyVectors:
        closeness, neighbours = (text_vectors @ F.normalize(unpack_nibbles(self.codes, self.steps)).T).topk(NEIGHBOURS)
        return PropertyVectors(self.weights(text_vectors), neighbours, closeness, word_vectors)

    def signs(self, terms: TermSigns, properties: PropertyVectors, index: WordIndex) -> Signs:
        near, device = terms.scores[:, properties.neighbours], terms.scores.device
        shares = (NEIGHBOUR_SHARPNESS * properties.closeness).softmax(1)
        in_norms, denied, in_definition = (torch.from_numpy(index.coverage(each)).to(device) for each in terms.words)
        # The constants bring each input of the mixer to about the same range. Its weights are trained with them.
        return Signs(
            predicted=linear(terms.hidden, properties.weights[:, :-1], properties.weights[:, -1]) / 4,
            by_neighbours=torch.linalg.vecdot(near, shares),
            by_nearest=near[..., 0],
            closeness=4 * properties.closeness[:, 0] - 3,
            cosine=4 * terms.vectors @ properties.meanings.T,
            in_norms=in_norms,
            denied_in_norms=denied,
            in_definition=in_definition,
            has_norms=in_norms.new_tensor([[bool(words)] for words in terms.words[0]]),
            base_rate=properties.weights[:, -1] / 4,
        )

    def forward(self, signs: Signs) -> Tensor:
        """(terms, properties): log odds."""
        cells = torch.stack(torch.broadcast_tensors(*signs), dim=-1)
        logits = torch.cat([self.mixer(some) for some in cells.flatten(0, -2).split(CELLS_AT_ONCE)])
        return logits.view(cells.shape[:-1])
