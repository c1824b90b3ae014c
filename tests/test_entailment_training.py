import random

import pytest
import torch

from lexsem.models.entailment.model import EntailmentModel
from lexsem.training.data import glossary
from lexsem.training.entailment import memberships
from lexsem.training.entailment.labelled_pairs import ENTAILING, LabelledPair
from lexsem.training.entailment.training_set import HardExampleSampler, featurise


def test_showing_easy_pairs_seldom_leaves_the_loss_as_it_was(engine):
    torch.manual_seed(0)
    rng, model = random.Random(0), engine.bundle.network("entailment", EntailmentModel)
    words = rng.sample(engine.networks.hypernyms.config.categories, 200)
    pairs = [LabelledPair(*rng.sample(words, 2), ENTAILING, probability=float(rng.random() < 0.1)) for _ in range(2000)]
    data = featurise(model, engine.networks.space, pairs)
    sampler = HardExampleSampler(model, data)

    def epoch():
        batches = sampler.batches()
        return sum(map(len, batches)), sum(sampler.loss(rows).item() * len(rows) for rows in batches)

    (shown, whole), (fewer, estimate) = epoch(), epoch()
    assert shown == len(pairs) > 2 * fewer
    assert estimate == pytest.approx(whole, rel=0.05)


def test_only_what_a_thing_lacks_from_the_closed_list_is_a_no():
    things = glossary.memberships("things")
    lacked = {pair.word2 for pair in memberships.omitted() if pair.word1 == "hammer"}
    assert "tool" in things["hammer"]
    assert lacked == {name for grades in things.values() for name in grades} - things["hammer"].keys()


def test_a_category_that_a_terms_siblings_are_in_is_not_a_negative():
    kinds = {"beagle": ["hound"], "basset": ["hound", "pet"], "kayak": ["boat"]}
    pairs = {pair.words for seed in range(5) for pair in memberships.distant_categories(kinds, random.Random(seed))}
    assert pairs == {("beagle", "boat"), ("basset", "boat"), ("kayak", "hound"), ("kayak", "pet")}
