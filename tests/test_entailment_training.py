import random

import pytest
import torch

from lexsem.models.entailment.model import EntailmentModel
from lexsem.training.data import glossary
from lexsem.training.entailment import memberships
from lexsem.training.entailment.claims import KIND, Claim
from lexsem.training.entailment.examples import Syllabus, examples


def test_showing_easy_claims_seldom_leaves_the_loss_as_it_was(engine):
    torch.manual_seed(0)
    rng, model = random.Random(0), engine.bundle.network("entailment", EntailmentModel)
    words = rng.sample(engine.networks.hypernyms.config.categories, 200)
    claims = [Claim(*rng.sample(words, 2), KIND, chance=float(rng.random() < 0.1)) for _ in range(2000)]
    data = examples(model, engine.networks.space, claims)
    syllabus = Syllabus(model, data)

    def epoch():
        batches = syllabus.batches()
        return sum(map(len, batches)), sum(syllabus.loss(rows).item() * len(rows) for rows in batches)

    (shown, whole), (fewer, estimate) = epoch(), epoch()
    assert shown == len(claims) > 2 * fewer
    assert estimate == pytest.approx(whole, rel=0.05)


def test_only_what_a_thing_lacks_from_the_closed_list_is_a_no():
    things = glossary.memberships("things")
    lacked = {claim.word2 for claim in memberships.omitted() if claim.word1 == "hammer"}
    assert "tool" in things["hammer"]
    assert lacked == {name for grades in things.values() for name in grades} - things["hammer"].keys()


def test_a_category_that_a_terms_fellows_are_in_is_not_far_fetched():
    kinds = {"beagle": ["hound"], "basset": ["hound", "pet"], "kayak": ["boat"]}
    claims = {claim[:2] for seed in range(5) for claim in memberships.far_fetched(kinds, random.Random(seed))}
    assert claims == {("beagle", "boat"), ("basset", "boat"), ("kayak", "hound"), ("kayak", "pet")}
