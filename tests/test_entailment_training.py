import random

import pytest
import torch

from lexsem.models.entailment.judgement import RELATIONS
from lexsem.models.entailment.model import EntailmentModel
from lexsem.training.data import glossary
from lexsem.training.data.near_misses import Tree
from lexsem.training.data.trees import Node
from lexsem.training.entailment import memberships, rivals
from lexsem.training.entailment.labelled_pairs import ENTAILING, HYPERNYM_ONLY, LabelledPair, positive
from lexsem.training.entailment.training_set import HardExampleSampler, featurise, losses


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
    pairs = {(term, name) for term, name in pairs if name in ("hound", "pet", "boat")}
    assert pairs == {("beagle", "boat"), ("basset", "boat"), ("kayak", "hound"), ("kayak", "pet")}


def test_a_name_in_two_places_is_no_uncle_of_what_stands_below_either():
    paths = ["A/Lung/Cancer/Small Cell", "A/Lung/Cancer", "A/Lung/Asthma", "A/Lung/Tumor", "B/Tumor/Small Cell"]
    nodes = [Node(tuple(path.split("/"))) for path in paths]
    assert Tree(nodes).others(nodes[0], 2) == ["Asthma"]


def test_a_rival_category_is_no_negative_for_a_term_that_is_in_both():
    kinds = {"sofa bed": ["couch", "bed"], "loveseat": ["couch"]}
    pairs = [pair for seed in range(20) for pair in rivals.from_table(kinds, random.Random(seed))]
    negatives = {pair.words for pair in pairs if "hypernym" not in pair.relations}
    assert ("loveseat", "bed") in negatives
    assert ("sofa bed", "bed") not in negatives


def test_a_topics_members_are_outside_the_other_topics_categories():
    pairs = [pair for pair in rivals.from_topics(random.Random(0)) if pair.word1 == "putter"]
    kinds, others = (
        {pair.word2.split()[0] for pair in pairs if (pair.relations == HYPERNYM_ONLY) == side} for side in (True, False)
    )
    assert kinds == {"golf"}
    assert len(others) > 3
    assert "golf" not in others


def test_an_offset_is_taken_from_the_logits_before_the_loss(engine):
    model, rows = engine.bundle.network("entailment", EntailmentModel), torch.arange(1)
    data = featurise(model, engine.networks.space, [positive("kayak", "toy")])
    plain, raised = (losses(model, data, rows, size * torch.eye(1, len(RELATIONS))).values for size in (0, 1))
    assert raised > plain
