import random
from dataclasses import asdict

import numpy as np
import pytest
import torch

from lexsem import LexSem
from lexsem.models.api.tasks import TASKS
from lexsem.models.errors import InputError
from lexsem.models.runtime.packing import pack_weights, unpack_weights
from lexsem.models.runtime.precision import AVX2_LEVELS, IntegerLinear, PlainIntegerLinear, most_levels

WORDS = ["poodle", "air fryer", "crane (bird)", "xqzzy", "Geese", "noise cancelling headphones", "justice", "run"]


def items(task, count):
    rng = random.Random(0)
    pairs = [(rng.choice(WORDS), rng.choice(WORDS)) for _ in range(count)]
    return [pair[0] for pair in pairs] if task.terms == 1 else pairs


def assert_alike(one, other, tolerance, *, may_be_empty=False):
    """Equal, but for rounding in the scores, the order of near ties, and a last entry at the edge of the cut."""
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        may_be_empty = "shared" in one  # an explanation's list often has just one entry, at the edge of the cut
        one, other = list(one.values()), list(other.values())
    elif isinstance(one, list) and all(isinstance(entry, dict) and "score" in entry for entry in one + other):
        assert abs(len(one[:3]) - len(other[:3])) <= 1
        compared = max(0 if may_be_empty else 1, min(3, len(one), len(other)))
        one, other = ([entry["score"] for entry in entries[:compared]] for entries in (one, other))
    if isinstance(one, list):
        for a, b in zip(one, other, strict=True):
            assert_alike(a, b, tolerance, may_be_empty=may_be_empty)
    else:
        assert one == (pytest.approx(other, abs=tolerance) if isinstance(one, float) else other)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_an_item_gets_the_same_answer_alone_and_in_a_batch(engine, task):
    batch = items(task, 64)
    for item, answer in zip(batch[:12], engine.ask(task, batch, **task.required_options), strict=False):
        assert_alike(asdict(engine.ask(task, [item], **task.required_options)[0]), asdict(answer), 0.005)


def test_the_attribute_matrix_has_the_lists_scores_and_nan_for_no_answer(engine):
    values, names = engine.attribute_matrix(["poodle", "xqzzy", "", "air fryer"])
    assert names == [attribute["name"] for attribute in engine.info()["attributes"]]
    assert np.isnan(values).all(1).tolist() == np.isnan(values).any(1).tolist() == [False, True, True, False]
    for row, answer in zip(values[::3], engine.attributes(["poodle", "air fryer"], top_k=20), strict=True):
        assert all(abs(row[names.index(found.name)] - found.score) < 0.001 for found in answer.attributes)
    assert engine.attribute_matrix([]).values.shape == (0, len(names))


@pytest.mark.parametrize(("levels", "calibrated", "tolerance"), [(127, False, 0.05), (31, True, 0.015)])
def test_eight_bits_are_close_and_the_same_in_any_batch(levels, calibrated, tolerance):
    if levels > most_levels():
        pytest.skip("this CPU would overflow on such weights, and keeps those layers in float32")
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(64, 32).requires_grad_(False), torch.randn(40, 64).clamp(min=-0.2)
    linear.weight.copy_(unpack_weights(*pack_weights(linear.weight, levels)))
    inputs[:, 3] *= 10
    inputs[0] = 0
    layer = IntegerLinear(linear, levels, inputs if calibrated else None)
    assert (layer(inputs) - linear(inputs)).norm() < tolerance * linear(inputs).norm()
    assert torch.equal(layer(inputs)[0], linear.bias)
    assert torch.equal(layer(inputs), torch.stack([layer(row) for row in inputs]))


@pytest.mark.skipif(most_levels() <= AVX2_LEVELS, reason="this CPU lacks VNNI")
@torch.no_grad()
def test_a_plain_integer_layer_is_close_and_the_same_in_any_batch():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(96, 40), torch.randn(9, 96)
    inputs[0] = 0
    layer = PlainIntegerLinear(linear, 127)
    assert (layer(inputs) - linear(inputs)).norm() < 0.02 * linear(inputs).norm()
    assert torch.equal(layer(inputs)[0], linear.bias)
    assert torch.equal(layer(inputs), torch.cat([layer(row[None]) for row in inputs]))


def test_a_poodle_has_fur_and_four_legs(engine):
    [poodle] = engine.attributes(["poodle"])
    names = {attribute.name for attribute in poodle.attributes}
    assert "has_fur" in names
    assert names & {"has_4_legs", "has_four_legs"}


def test_top_k_and_threshold_cut_a_list(engine):
    def scores(**options):
        return [attribute.score for attribute in engine.attributes(["spoon"], **options)[0].attributes]

    assert len(scores(top_k=60)) == 60
    assert scores(top_k=60) == sorted(scores(top_k=60), reverse=True)
    assert min(scores(threshold=0.3)) >= 0.3
    assert scores(threshold=0.3, top_k=2) == scores(top_k=2)


def test_w_l_moves_from_prepositions_to_verbs(engine):
    general, specific = (engine.paraphrase(["office desk"], w_l=w_l)[0].paraphrases[:2] for w_l in (0.99, 0.01))
    prepositional = {f"H {word} M" for word in ("of", "for", "in", "at", "from", "on", "with")}
    assert all(paraphrase.template in prepositional for paraphrase in general)
    assert not any(paraphrase.template in prepositional for paraphrase in specific)


def test_any_iterable_will_do_but_a_bare_string(engine):
    assert engine.attributes(word for word in ["dog"]) == engine.attributes(["dog"])
    with pytest.raises(InputError, match=r"Write \['dog'\]"):
        engine.attributes("dog")
    with pytest.raises(InputError, match="takes a list"):
        engine.attributes({"text": "bat", "context": "It flew."})
    with pytest.raises(InputError, match=r"pairs\[0\]"):
        engine.entailment(["poodle", "dog"])


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "no such GPU"), ("gpu", "auto, cpu, cuda")])
def test_a_device_that_is_not_there_is_a_clear_error(device, message):
    with pytest.raises(InputError, match=message):
        LexSem.load(device=device)
