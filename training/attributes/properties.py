"""Train the network for properties in plain words: its prediction from the text, and then the mix of all signs."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.attributes.properties import PropertyNetwork, Signs, TermSigns, content_stems, meanings
from lexsem.models.attributes.wording import read_property
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.network import chunks
from lexsem.models.runtime.packing import pack_nibbles
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.overlap import WordIndex, stems_of
from lexsem.training.attributes.listed import Concepts, stored_words
from lexsem.training.attributes.rules import column_of
from lexsem.training.data import features, norms
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.device import training_on
from lexsem.training.recipe import fit, shuffled

MIXER_SHARE = 0.15  # of the pairs, which the prediction does not learn from
BARE_SHARE = 0.25  # of the properties, that are also asked as one word: `stripes`
STORED_SHARES = {True: 0.5, False: 0.12}  # how often a true or a false property that users ask about is in the norms
OTHERS_WEIGHT = 3.0  # of all the batch's other concepts together, beside a true pair's 1
DENIED_WEIGHT = 0.7  # of a pair that the norms list as false


class Pair(NamedTuple):
    concept: int
    text: str
    is_true: bool
    feature: str = ""  # as the norms have it


def listed_pairs(known: Concepts, rng: random.Random) -> Iterator[Pair]:
    for row, each in enumerate(known.lists):
        for texts, has in (each.true, True), (each.false, False):
            for feature in texts:
                text, _, is_denied = read_property(feature)
                yield Pair(row, text, has != is_denied, feature)
                if has and not is_denied and rng.random() < BARE_SHARE:
                    yield Pair(row, text.split()[-1], True, feature)


def public_pairs(known: Concepts, excluded: Exclusions) -> Iterator[Pair]:
    """What Gajbhiye and ConceptNet say of the same nouns, in wordings that recur."""
    row_of = {each.word: row for row, each in enumerate(known.lists) if each.pos == "noun" and not each.hint}
    pairs = [(word.lower(), text.lower()) for word, text in norms.gajbhiye() + features.conceptnet()]
    counts = Counter(text for _, text in pairs)
    for word, text in pairs:
        if word in row_of and counts[text] > 1 and excluded.allows_term(word) and not read_property(text).is_denied:
            yield Pair(row_of[word], text, True)


def fit_prediction(network: PropertyNetwork, hidden: Tensor, pairs: Sequence[Pair], vectors: dict[str, Tensor]) -> None:
    """A property should score high for its concept, and low for the batch's others and where it is denied."""
    concepts, is_true = torch.tensor([pair.concept for pair in pairs]), torch.tensor([pair.is_true for pair in pairs])
    row_of = {text: row for row, text in enumerate(vectors)}
    texts, table = torch.tensor([row_of[pair.text] for pair in pairs]), torch.stack(list(vectors.values()))

    def loss(rows: Tensor) -> Tensor:
        weights = network.weights(table[texts[rows]])
        logits = weights[:, :-1] @ hidden[concepts[rows]].T + weights[:, -1:]
        own = torch.where(is_true[rows], F.softplus(-logits.diag()), DENIED_WEIGHT * F.softplus(logits.diag()))
        return own.mean() + OTHERS_WEIGHT * F.softplus(logits).mean()

    torch.nn.init.zeros_(network.to_weights[-1].get_parameter("weight"))
    fit(
        network,
        "properties",
        batches=lambda: shuffled(len(pairs), 256),
        loss=loss,
        epochs=6,
        rate=1e-3,
        decay=0.1,
        anneal=True,
    )


def with_negatives(pairs: list[Pair], known: Concepts, rng: random.Random) -> list[Pair]:
    """Each true pair's property is also asked of a concept at random, which almost always lacks it."""
    others = [Pair(rng.randrange(len(known.lists)), pair.text, False) for pair in pairs if pair.is_true]
    return pairs + rng.sample(others, len(others) * 2 // 3)


@torch.no_grad()
def signs_of(
    model: AttributeModel, lexicon: Lexicon, known: Concepts, pairs: Sequence[Pair], vectors: Tensor, rng: random.Random
) -> Tensor:
    """(pairs, signs). A concept's norms often lack the property that is asked about, and some concepts have none."""
    assert model.properties is not None
    true_words, false_words, own_words = list[list[str]](), list[list[str]](), []
    for pair in pairs:
        each, hidden = known.lists[pair.concept], "" if rng.random() < STORED_SHARES[pair.is_true] else pair.feature
        lists = (
            [text for text in texts if text != hidden and not each.is_held_out] for texts in (each.true, each.false)
        )
        true, false = stored_words(*lists)
        true_words.append(true)
        false_words.append(false)
        own_words.append(stems_of(f"{each.word} {lexicon.definitions[known.places[pair.concept]]}"))
    term_vectors, texts = known.vectors[[pair.concept for pair in pairs]], [pair.text for pair in pairs]
    units, scores = model.attribute_layer.units(term_vectors), model.probabilities(term_vectors)
    if model.facts:
        places = known.places[[pair.concept for pair in pairs]]
        is_stored = torch.tensor([not known.lists[pair.concept].is_held_out for pair in pairs])
        model.facts.of_senses(places.where(is_stored, -1)).impose(scores)
    terms = TermSigns(term_vectors, units, scores, [true_words, false_words, own_words])
    properties = model.properties.embed(vectors, meanings(lexicon, texts))
    signs = model.properties.signs(terms, properties, WordIndex(list(map(content_stems, texts))))
    return torch.stack([sign.diagonal() for sign in torch.broadcast_tensors(*signs)], dim=1)


def train_properties(model: AttributeModel, lexicon: Lexicon, known: Concepts, excluded: Exclusions, seed: int) -> None:
    network, encoder, rng = model.properties, lexicon.encoder, random.Random(seed)
    assert network is not None
    assert encoder is not None
    kept_back = {row for row, each in enumerate(known.lists) if each.is_held_out}
    taught, mixed = list[Pair](), list[Pair]()
    for pair in listed_pairs(known, rng):
        is_free_text = column_of(pair.text)[0] is None
        is_drawn = random.Random(f"{pair.concept} {pair.feature}").random() < MIXER_SHARE
        if is_free_text and (is_drawn or pair.concept in kept_back):
            mixed.append(pair)
        elif pair.concept not in kept_back:
            taught.append(pair)
    taught += (pair for pair in public_pairs(known, excluded) if pair.concept not in kept_back)
    names = [name.replace("_", " ") for name in model.config.types]
    with torch.no_grad():
        texts = list(dict.fromkeys([*names, *(pair.text for pair in taught + mixed)]))
        vectors = dict(zip(texts, torch.cat([encoder.text_vectors(some) for some in chunks(texts, 1024)]), strict=True))
        network.codes, network.steps = pack_nibbles(torch.stack([vectors[name] for name in names]))
        hidden = model.attribute_layer.units(known.vectors)
    with training_on(CPU):  # the networks are too small to gain from a GPU
        fit_prediction(network, hidden, taught, vectors)
        mixed = with_negatives(mixed, known, rng)
        batches = ((some, torch.stack([vectors[pair.text] for pair in some])) for some in chunks(mixed, 128))
        signs = torch.cat([signs_of(model, lexicon, known, *batch, rng) for batch in batches])
        labels = torch.tensor([float(pair.is_true) for pair in mixed])
        fit(
            network.mixer,
            "mixing",
            batches=lambda: shuffled(len(labels), 256),
            loss=lambda rows: F.binary_cross_entropy_with_logits(network(Signs(*signs[rows].T)), labels[rows]),
            epochs=12,
            rate=1e-2,
            anneal=True,
        )
