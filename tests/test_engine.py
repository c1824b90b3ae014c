import random
from dataclasses import asdict

import numpy as np
import pytest
import torch

from lexsem import LexSem
from lexsem.models.api.tasks import TASKS
from lexsem.models.errors import InputError
from lexsem.models.runtime.devices import CPU
from lexsem.models.runtime.packing import pack_weights, unpack_weights
from lexsem.models.runtime.precision import (
    AVX2_LEVELS,
    FULL_BATCH,
    BfloatLinear,
    IntegerLinear,
    fast_dtype,
    most_levels,
)

WORDS = ["poodle", "air fryer", "crane (bird)", "xqzzy", "Geese", "noise cancelling headphones", "justice", "run"]
CUTS = np.array([0.005, 0.3, 0.5, 0.7])  # the default thresholds: of explanations, hypernyms and attributes


def items(task, count):
    rng = random.Random(0)
    pairs = [(rng.choice(WORDS), rng.choice(WORDS)) for _ in range(count)]
    return [pair[0] for pair in pairs] if task.terms == 1 else pairs


def assert_alike(one, other, tolerance):
    """Equal, but for rounding in the scores, the order of near ties, and an entry at the edge of its list's cut."""
    if isinstance(one, dict):
        assert one.keys() == other.keys()
        one, other = list(one.values()), list(other.values())
    elif isinstance(one, list) and all(isinstance(entry, dict) and "score" in entry for entry in one + other):
        one, other = sorted(([entry["score"] for entry in entries[:3]] for entries in (one, other)), key=len)
        if len(other) > len(one):
            assert np.abs(CUTS - other.pop()).min() <= tolerance
    if isinstance(one, list):
        for a, b in zip(one, other, strict=True):
            assert_alike(a, b, tolerance)
    else:
        assert one == (pytest.approx(other, abs=tolerance) if isinstance(one, float) else other)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_an_item_gets_the_same_answer_alone_and_in_a_batch(engine, task):
    batch = items(task, 64)
    for item, answer in zip(batch[:12], engine.ask(task, batch, **task.required_options), strict=False):
        assert_alike(asdict(engine.ask(task, [item], **task.required_options)[0]), asdict(answer), 0.005)


def test_a_title_gets_the_same_scores_alone_and_among_a_full_batch_of_tokens(engine):
    rng, labels = random.Random(0), ["pets", "kitchen", "audio"]
    titles = [" ".join(rng.choices(WORDS, k=6)) for _ in range(150)]
    for title, answer in zip(titles[:20], engine.classify(titles, labels, top_k=3), strict=False):
        assert_alike(asdict(engine.classify([title], labels, top_k=3)[0]), asdict(answer), 0.0015)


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
def test_eight_bits_need_no_sample_nor_rounded_weights_and_give_the_same_packed_and_unpacked():
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(96, 40), torch.randn(FULL_BATCH - 9, 96)
    inputs[0] = 0
    layer = IntegerLinear(linear, 127, None)
    assert (layer(inputs) - linear(inputs)).norm() < 0.02 * linear(inputs).norm()
    assert torch.equal(layer(inputs)[0], linear.bias)
    assert torch.equal(layer(inputs), torch.cat([layer(row[None]) for row in inputs]))
    assert layer(inputs[:0]).shape == (0, 40)


@pytest.mark.skipif(fast_dtype(CPU) != torch.bfloat16, reason="this CPU lacks bfloat16")
@pytest.mark.parametrize(("inputs", "outputs"), [(272, 64), (512, 37), (16, 1)])
@torch.no_grad()
def test_sixteen_bits_are_close_and_the_same_in_any_batch(inputs, outputs):
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(inputs, outputs), torch.randn(2, 23, inputs)
    linear.weight.copy_(unpack_weights(*pack_weights(linear.weight, 127)))
    layer = BfloatLinear(linear, 127)
    assert (layer(rows) - linear(rows)).norm() < 0.005 * linear(rows).norm()
    assert (layer(rows) == torch.stack([layer(pair) for pair in rows.unbind(1)], dim=1)).float().mean() > 0.99
    assert layer(rows[:, :0]).shape == (2, 0, outputs)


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
