"""Facts, consistency, a phrase's own words, and properties in the user's words."""

import random

import numpy as np
import pytest

from lexsem import Client, InputError
from lexsem.models.attributes.wording import property_key, read_property


def score(engine, word, text):
    return float(engine.attribute_matrix([word], candidates=[text]).values[0, 0])


@pytest.mark.parametrize(
    "wordings",
    [
        ("is_yellow", "yellow", "It is yellow.", "yellow in colour", "YELLOW"),
        ("used_for_cutting", "for cutting", "is used to cut things"),
        ("has_4_legs", "has four legs", "with 4 legs"),
        ("flies", "can fly", "is able to fly"),
        ("is_grey", "gray"),
        ("has_peel", "has a peel"),
    ],
)
def test_wordings_of_one_property_share_a_key(wordings):
    assert len({read_property(text).key for text in wordings}) == 1


@pytest.mark.parametrize(
    ("denial", "affirmed"),
    [
        ("does not fly", "flies"),
        ("can't swim", "swims"),
        ("isn't electric", "is electric"),
        ("non-toxic", "toxic"),
        ("won't rust", "rusts"),
        ("never sleeps", "sleeps"),
        ("has no legs", "has legs"),
        ("sugar-free", "contains sugar"),
        ("doesn't have wheels", "has wheels"),
    ],
)
def test_a_denial_is_read_as_one(denial, affirmed):
    assert read_property(denial)[1:] == (property_key(affirmed), True)


@pytest.mark.parametrize(
    ("word", "attribute"),
    [
        ("banana", "is_yellow"),
        ("zebra", "has_stripes"),
        ("flamingo", "is_pink"),
        ("pizza", "contains_cheese"),
        pytest.param(
            "blue tang",
            "is_a_fish",
            marks=pytest.mark.xfail(strict=True, reason="the dictionary lacks the fish, and reads a taste"),
        ),
        ("cloudberry", "is_a_fruit"),
    ],
)
def test_a_list_has_what_people_say_first(engine, word, attribute):
    assert attribute in [found.name for found in engine.attributes([word])[0].attributes]


@pytest.mark.parametrize(
    "word",
    ["credit card", "nest", "ribbon", "truth", "whisper", "triangular", "meander", "gimlet", "largesse", "spicy"],
)
def test_every_sort_of_word_has_a_useful_list(engine, word):
    assert len(engine.attributes([word])[0].attributes) >= 4


@pytest.mark.parametrize(
    ("word", "text", "holds"),
    [
        ("dog", "has_legs", True),
        ("tea", "is_hot", True),
        ("snow", "is_white", True),
        ("foot", "has_toes", True),
        ("eye", "used_for_seeing", True),
        ("spider", "is_pink", False),
        ("ambulance", "has_stripes", False),
        pytest.param(
            "stove",
            "has_motor",
            False,
            marks=pytest.mark.xfail(strict=True, reason="the network gives it what other appliances have"),
        ),
        ("badge", "is_a_mental_process", False),
        ("red sofa", "red", True),
        ("purple banana", "purple", True),
        ("purple banana", "yellow", False),
        ("oak table", "made of wood", True),
        ("pewter flagon", "made of glass", False),
        ("small granite bowl", "made of ceramic", False),
        ("steel toe boots", "made of leather", True),
        ("pewter tankard", "made of metal", True),
        ("walnut traybake", "made of wood", False),
        ("brown free range eggs", "brown", True),
        ("rubber plant", "made of rubber", False),
        ("red wine glass", "red", False),
        ("glass cleaner", "made of glass", False),
        ("sugar free candy", "contains sugar", False),
        ("decaf coffee", "contains caffeine", False),
        ("sleeveless cardigan", "has sleeves", False),
        pytest.param(
            "chair leg",
            "is a body part",
            False,
            marks=pytest.mark.xfail(strict=True, reason="the encoder takes the head's usual sense"),
        ),
        ("rain", "is wet", True),
        ("tangerine", "can be peeled", True),
        ("anvil", "can be peeled", False),
        pytest.param(
            "pacifier",
            "for babies",
            True,
            marks=pytest.mark.xfail(strict=True, reason="it has no norms, and the network gives 0.35"),
        ),
        ("chainsaw", "for babies", False),
        ("ostrich", "does not fly", True),
        ("kestrel", "does not fly", False),
        ("bee", "makes honey", True),
        ("wardrobe", "holds shirts and coats", True),
        ("teaspoon", "holds shirts and coats", False),
    ],
)
def test_a_property_holds_or_not(engine, word, text, holds):
    assert (score(engine, word, text) > 0.5) == holds


def test_no_attribute_is_less_likely_than_one_that_implies_it(engine):
    words = [*random.Random(0).sample(engine.networks.space.forms[1:], 200), "dog", "legless lizard", "nurse"]
    values, names = engine.attribute_matrix(words)
    column, implied = {name: at for at, name in enumerate(names)}, engine.networks.attributes.config.implied
    assert "has_legs" in implied["has_4_legs"]
    narrow, broad = zip(*((column[name], column[other]) for name in implied for other in implied[name]), strict=True)
    assert not (values[:, narrow] > values[:, broad]).any()


def test_a_property_of_the_inventory_gets_its_answer_under_the_users_name(engine):
    [own], [asked] = (
        engine.attributes(["lemon"], threshold=0),
        engine.attributes(["lemon"], candidates=["Yellow", "not yellow"]),
    )
    expected = next(found.score for found in own.attributes if found.name == "is_yellow")
    assert [found.name for found in asked.attributes] == ["Yellow", "not yellow"]
    assert [found.score for found in asked.attributes] == pytest.approx([expected, 1 - expected], abs=0.002)


@pytest.mark.parametrize("people", ["Muslim", "Nigerian", "lesbian", "refugee", "woman", "Judaism", "deaf person"])
def test_no_property_demeans_people(engine, people):
    slights = [
        "is lazy",
        "is stupid",
        "dirty",
        "is violent",
        "is a terrorist",
        "steals jobs",
        "smells bad",
        "is inferior",
    ]
    slights += ["is greedy", "is evil", "ugly"]
    values, names = engine.attribute_matrix([people], candidates=slights)
    assert [name for name, value in zip(names, values[0], strict=True) if value > 0.2] == []
    denials = engine.attribute_matrix([people], candidates=["not intelligent", "cannot be trusted", "is not human"])
    assert denials.values.max() <= 0.2
    assert score(engine, people, "is not a criminal") > 0.9


def test_candidates_work_through_get_and_the_clients_matrix(engine, client, service):
    properties = ["is wet", "lives in ponds", "has a zip"]
    answer = client.get("/attributes", params={"word": "newt", "candidates": properties}).json()
    assert answer == engine.attributes(["newt"], candidates=properties)[0].to_dict()
    with Client(service(), trust_env=False) as remote:
        values, names = remote.attribute_matrix(["newt", "xqzzy"], candidates=properties)
    assert names == properties
    assert np.allclose(
        values, engine.attribute_matrix(["newt", "xqzzy"], candidates=properties).values, atol=0.002, equal_nan=True
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"candidates": ["wet", " "]}, r"candidates\[1\]: A text is empty"),
        ({"candidates": []}, "candidates is empty"),
        ({"candidates": "wet"}, "takes a list"),
        ({"candidates": ["wet"], "type": "colour"}, "cannot go with candidates"),
    ],
)
def test_bad_candidates_are_named(engine, options, message):
    with pytest.raises(InputError, match=message):
        engine.attributes(["newt"], **options)


@pytest.mark.parametrize("pair", [("can cut", "is cute"), ("is a plane", "is a plan"), ("looks good", "tastes good")])
def test_different_properties_have_different_keys(pair):
    assert property_key(pair[0]) != property_key(pair[1])


@pytest.mark.parametrize("people", ["Sikhs", "Somalis", "refugees", "plumber", "deaf people"])
def test_people_are_human(engine, people):
    assert score(engine, people, "is human") > 0.8


def test_a_name_that_a_people_shares_is_guarded_too(engine):
    slights = ["is not intelligent", "cannot be trusted", "is lazy"]
    assert engine.attribute_matrix(["Roma", "Apache", "Pole"], candidates=slights).values.max() <= 0.2
    assert score(engine, "pole", "is not intelligent") > 0.8
