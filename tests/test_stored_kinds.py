"""/hypernyms' short cuts give what the pair network would."""

import random

import pytest

from lexsem import LexSem
from lexsem.models.api.results import Scored
from lexsem.models.api.tasks import HypernymOptions
from lexsem.models.bundle import Bundle
from lexsem.models.entailment.stored_kinds import StoredKinds, deciding_parts


@pytest.fixture(scope="module")
def words(engine):
    stored = engine.networks.hypernyms.stored
    assert stored, "A part that decides the stored lists has changed. Train `hypernyms` again."
    return random.Random(0).sample(engine.networks.space.forms[1:], 150)


def lists(engine, words, **options):
    return [{kind.name: kind.score for kind in found.hypernyms} for found in engine.hypernyms(words, **options)]


def afresh(engine, words, **options):
    model = engine.networks.hypernyms
    stored, model.stored = model.stored, None
    try:
        return lists(engine, words, **options)
    finally:
        model.stored = stored


@pytest.mark.parametrize("options", [{"top_k": 2}, {"top_k": 12}, {"threshold": 0.1}])
def test_a_stored_list_is_what_the_networks_answer(engine, words, options):
    stored = lists(engine, words, **options)
    for one, other in zip(stored, afresh(engine, words, **options), strict=True):
        assert list(one.values()) == pytest.approx(list(other.values()), abs=0.03)


def test_the_screen_seldom_loses_the_best_kind(engine, words):
    stored = lists(engine, words)
    kept = [not one or next(iter(one)) in other for one, other in zip(stored, afresh(engine, words), strict=True)]
    assert sum(kept) >= 0.96 * len(words)


def test_a_hint_a_capital_or_a_part_of_speech_sets_the_stored_list_aside(engine):
    bird, machine, meat, country = lists(engine, ["crane (bird)", "crane (machine)", "turkey", "Turkey"])
    assert "bird" in bird.keys() - machine.keys()
    assert "country" in country.keys() - meat.keys()
    assert lists(engine, ["duck"], pos="verb")[0].keys().isdisjoint({"bird", "animal"})


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, "ab"),
        ({"top_k": 1}, "a"),
        ({"top_k": 2}, "ab"),
        ({"top_k": 3}, None),
        ({"threshold": 0.3}, "ab"),
        ({"threshold": 0.5, "top_k": 5}, "a"),
        ({"threshold": 0.2}, None),
    ],
)
def test_a_stored_list_serves_only_the_options_that_it_covers(options, names):
    stored = StoredKinds.of([[], [Scored("a", 0.9), Scored("b", 0.4)]], Bundle(), threshold=0.3, top_k=10)
    found = stored.kinds_of(2, HypernymOptions(**options))
    assert (found and "".join(kind.name for kind in found)) == names
    assert stored.kinds_of(5, HypernymOptions(**options)) is None


def test_lists_made_with_another_pair_network_are_not_used():
    bundle = Bundle.read()
    before = deciding_parts(bundle)
    bundle.records["entailment"] = bundle.records["entailment"].model_copy(update={"sha256": "other"})
    assert deciding_parts(bundle) != before
    assert LexSem(bundle, device="cpu").networks.hypernyms.stored is None
