import itertools

import pytest
import torch

from lexsem.models.errors import InputError
from lexsem.training.attributes import rules
from lexsem.training.attributes.extension import folds
from lexsem.training.attributes.inventory import classes, columns, inventory, phrases
from lexsem.training.data.labels import table
from lexsem.training.evaluation.metrics import precision_at_k


def names(scored):
    return {found.name for found in scored}


def test_the_label_tables_agree():
    assert len(columns()) == len(inventory())
    assert {name for entry in [*classes().values(), *phrases().values()] for name in entry.labels} <= columns().keys()
    assert {name for a in inventory() for name in a.opposites + a.duplicates} <= columns().keys()
    tables = [rules.implied(), *rules.modifier_rules().values()]
    assert {name for each in tables for names in each.values() for name in names} <= columns().keys()
    assert set(rules.wordings().values()) <= columns().keys()
    assert all(name.replace("_", "").isalnum() and name.islower() for name in columns())
    assert columns("visa")["has_handle"] == columns("mcrae_x_things")["has_a_handle"] == columns()["has_handle"]
    assert len(table("attribute_review")) == 100


@pytest.mark.parametrize(
    ("word", "category", "expected"),
    [
        ("scalpel", "tools", "used_for_cutting"),
        ("poodle", "animals", "has_fur"),
        ("justice", "qualities", "is_abstract"),
        ("plumber", "people", "has_a_job"),
        ("Paris", "places", "is_a_town_or_city"),
        ("stroll.v.01", "actions", "involves_movement"),
        ("smartphone", "devices", "is_electronic"),
    ],
)
def test_every_sort_of_word_gets_fitting_attributes(engine, word, category, expected):
    (answer,) = engine.attributes([word])
    assert answer.category.label == category
    assert expected in names(answer.attributes)


@pytest.mark.parametrize(
    ("phrase", "plain", "attribute"),
    [
        ("toy car", "red car", "is_a_vehicle"),
        ("toy submarine", "submarine", "is_a_vehicle"),
        ("fake gun", "loaded gun", "is_a_weapon"),
        ("plush tiger", "young tiger", "is_an_animal"),
        ("plastic banana", "banana", "is_edible"),
        ("oat milk", "goat milk", "is_a_dairy_product"),
        ("phone case", "phone", "is_electronic"),
    ],
)
def test_a_modifier_can_cancel_what_its_head_has(engine, phrase, plain, attribute):
    cancelled, kept = engine.attributes([phrase, plain], threshold=0.5)
    assert attribute in names(kept.attributes) - names(cancelled.attributes)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("umbrella", "has_canopy"),
        ("violin", "has_strings"),
        ("slow cooker", "used_for_cooking"),
        pytest.param(
            *("air fryer", "used_for_cooking"),
            marks=pytest.mark.xfail(strict=True, reason="it has no norms, and the network gives 0.58"),
        ),
    ],
)
def test_everyday_objects_get_a_full_list(engine, term, expected):
    assert expected in names(engine.attributes([term], threshold=0.7)[0].attributes)
    assert len(engine.attributes([term])[0].attributes) >= 6


def test_abstract_words_have_no_body(engine):
    for kind in ("part", "material", "colour"):
        assert not any(answer.attributes for answer in engine.attributes(["justice", "sadness", "ponder"], type=kind))


def test_kinds_inherit_and_exceptions_survive(engine):
    birds = engine.attributes(["wren", "kestrel", "penguin", "cassowary"], threshold=0.5)
    assert all("has_feathers" in names(bird.attributes) for bird in birds)
    assert ["flies" in names(bird.attributes) for bird in birds] == [True, True, False, False]


def test_default_lists_are_short_and_free_of_rivals(engine):
    rivals = {frozenset((a.name, other)) for a in inventory() for other in a.duplicates}
    for answer in engine.attributes(["car", "lion", "apple", "knife", "sofa", "theft", "oak", "shrike", "adze"]):
        assert 6 <= len(answer.attributes) <= 10
        assert "is_man_made" not in names(answer.attributes)
        assert rivals.isdisjoint(map(frozenset, itertools.combinations(names(answer.attributes), 2)))


def test_a_word_gets_the_same_list_in_any_batch(engine):
    (alone,), (together, *_) = engine.attributes(["wren"]), engine.attributes(["wren", *["car", "xqzzy"] * 100])
    assert names(alone.attributes) == names(together.attributes)
    assert engine.attributes(["xqzzy"])[0].attributes == []


def test_type_filters_by_the_inventory_that_info_lists(engine):
    listed = {entry["name"]: entry for entry in engine.info()["attributes"]}
    assert set(listed["has_fur"]["sources"]) == {"visa", "mcrae_x_things", "labels"}
    (answer,) = engine.attributes(["banana"], type="colour", top_k=3)
    assert [listed[found.name]["type"] for found in answer.attributes] == ["colour"] * 3
    assert answer.attributes[0].name == "is_yellow"
    with pytest.raises(InputError, match="Did you mean 'colour'"):
        engine.attributes(["banana"], type="color")


def test_similarity_is_symmetric_and_ordered(engine):
    pairs = [("horse", "horse"), ("couch", "sofa"), ("horse", "zebra"), ("horse", "sparrow"), ("horse", "tax")]
    answers, swapped = engine.similarity(pairs), engine.similarity([pair[::-1] for pair in pairs])
    for kind in ("semantic", "visual"):
        scores = [getattr(answer, kind) for answer in answers]
        assert scores == sorted(scores, reverse=True)
        assert scores[0] == 1
        assert scores == pytest.approx([getattr(answer, kind) for answer in swapped], abs=0.002)


def test_a_partner_picks_the_sense_unless_the_user_has(engine):
    bird, machine, named = engine.similarity([("crane", "heron"), ("crane", "bulldozer"), ("crane.n.04", "heron")])
    assert [answer.terms[0].sense for answer in (bird, machine, named)] == ["crane.n.05", "crane.n.04", "crane.n.04"]
    assert named.semantic < bird.semantic / 2


def test_explain_says_what_is_shared_and_what_is_not(engine):
    birds, unknown = engine.similarity([("penguin", "robin"), ("xqzzy", "robin")], explain=True)
    assert "is_a_bird" in names(birds.explanation.shared)
    assert "cannot_fly" in names(birds.explanation.only_first)
    assert "flies" in names(birds.explanation.only_second)
    assert "flightless" in birds.explanation.glosses[0]
    assert (unknown.semantic, unknown.visual, unknown.explanation.only_second) == (None, None, [])


def test_homonyms_and_plurals_share_a_fold():
    fold = folds(["bat (animal)", "bat (baseball)", "Bats", *"abcdefgh"], seed=0)
    assert fold[0] == fold[1] == fold[2]
    assert len(fold.unique()) == 5


def test_precision_at_k_takes_as_many_as_each_word_has():
    scores, gold = torch.tensor([[0.9, 0.8, 0.1], [0.9, 0.8, 0.1]]), torch.tensor([[1.0, 0, 1], [1, 0, 0]])
    assert precision_at_k(scores, gold) == 0.75
