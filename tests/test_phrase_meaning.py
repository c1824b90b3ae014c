"""Negation, substitutes and joined names, on both sides of a pair, and opposites."""

import pytest

from lexsem.models.entailment.model import CONVERSE
from lexsem.models.entailment.phrase_meaning import denial_in, joined_parts

# A term, something that it is, and something that it is not.
CASES = [
    ("dairy-free yogurt", "yogurt", "dairy product"),
    ("sugar-free yogurt", "dairy product", "sugar"),
    ("alcohol-free wine", "drink", "alcoholic beverage"),
    ("non-alcoholic beer", "non-alcoholic drink", "alcoholic drink"),
    ("lactose-free milk", "dairy product", "non-dairy milk"),
    ("coffee without milk", "coffee", "dairy product"),
    ("meatless sausage", "food", "meat product"),
    ("egg and dairy free cake", "cake", "dairy product"),
    ("vodka", "alcoholic drink", "non-alcoholic drink"),
    ("lemonade", "alcohol-free beverage", "non-beverage"),
    ("banana", "non-dairy food", "non-food"),
    ("hammer", "non-food", "non-tool"),
    ("gold", "metal", "nonmetal"),
    ("novel", "fiction", "nonfiction"),
    ("gluten-free bread", "gluten-free food", "gluten"),
    ("bread", "baked goods", "gluten-free bread"),
    ("oat milk", "drink", "dairy product"),
    ("cashew milk", "beverage", "dairy product"),
    ("soy milk", "milk substitute", "Dairy & Eggs"),
    ("goat milk", "dairy product", "milk substitute"),
    ("strawberry yogurt", "dairy product", "non-dairy yogurt"),
    ("vegan cheese", "dairy-free food", "dairy product"),
    ("veggie burger", "vegetarian food", "meat"),
    ("meat substitute", "food", "meat"),
    ("tempeh bacon", "food", "meat"),
    ("hazelnut cream", "food", "dairy product"),
    ("virgin daiquiri", "drink", "alcoholic beverage"),
    ("stapler", "non-food item", "non-dairy food"),
    ("faux leather", "material", "leather"),
    ("faux fur coat", "coat", "fur"),
    ("artificial flower", "decoration", "plant"),
    ("cheddar", "Dairy & Eggs", "Meat & Seafood"),
    ("hammer", "tools/hardware", "books/music"),
    ("cat", "cats and dogs", "birds and fish"),
    ("beer", "Food, Beverages & Tobacco", "Toys & Games"),
    ("dog", "pets & animals", "Cat & Dog Food"),
    ("hamster", "rodents and rabbits", "cats and dogs"),
    ("cats and dogs", "animals", "dog"),
    ("mac and cheese", "dish", "dessert"),
    ("cheese", "food", "mac and cheese"),
]


@pytest.mark.parametrize(("term", "kind", "other"), CASES)
def test_a_phrase_means_what_its_words_say(engine, term, kind, other):
    yes, no = engine.entailment([(term, kind), (term, other)])
    assert yes.entails > 0.5 > no.entails
    [found] = engine.hypernyms([term], candidates=[other, kind])
    assert [entry.name for entry in found.hypernyms] == [kind]


@pytest.mark.parametrize(
    "pair",
    [
        ("wireless mouse", "animal"),
        ("silent mouse", "mammal"),
        ("wireless speaker", "person"),
        ("mac and cheese", "cheese"),
        ("pork and beans", "bean"),
        ("cordless iron", "metal"),
        pytest.param(
            ("sea horse", "horse"),
            marks=pytest.mark.xfail(strict=True, reason="The network trusts a listed name's last word too far."),
        ),
    ],
)
def test_a_phrase_is_not_all_that_its_last_word_may_be(engine, pair):
    assert engine.entailment([pair])[0].entails < 0.5


@pytest.mark.xfail(strict=True, reason="Neither part takes it, but the network passes the name as a whole at 0.52.")
def test_a_joined_name_takes_nothing_far_from_all_its_parts(engine):
    assert engine.entailment([("beer", "Health & Beauty")])[0].entails < 0.5


def test_swapping_a_phrase_swaps_the_answer_in_any_batch(engine):
    pairs = [(term, name) for term, *names in CASES for name in names]
    backward = engine.entailment([pair[::-1] for pair in reversed(pairs)])[::-1]
    for forth, back in zip(engine.entailment(pairs), backward, strict=True):
        swapped = {CONVERSE.get(name, name): chance for name, chance in back.probabilities.items()}
        assert forth.probabilities == pytest.approx(swapped, abs=0.03)
        assert sum(swapped.values()) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "pair", [("Mexican", "non-human"), ("woman", "non-person"), ("cyclist", "non-smoker"), ("blorfle", "non-food")]
)
def test_a_negated_category_takes_no_person_and_no_made_up_word_by_default(engine, pair):
    assert engine.entailment([pair])[0].entails < 0.5


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("Cat & Dog Food", ["Cat Food", "Dog Food"]),
        ("Speaker Bags, Covers & Cases", ["Speaker Bags", "Speaker Covers", "Speaker Case"]),
        ("Ice Cream & Pies", ["Ice Cream", "Pie"]),
        ("Fruits & Root Vegetables", ["Fruits", "Root Vegetable"]),
        ("fish & chips", []),
        ("sofa with arms and legs", []),
        ("24/7 support", []),
    ],
)
def test_joined_names_share_their_heads_and_modifiers(engine, name, parts):
    space = engine.networks.space
    assert joined_parts(space, space.read(name)) == parts


@pytest.mark.parametrize(
    "term", ["free range eggs", "artificial sweetener", "goat cheese", "vanilla yogurt", "sage butter", "none"]
)
def test_what_only_looks_like_a_denial_is_none(engine, term):
    assert denial_in(engine.networks.space, engine.networks.space.read(term)) is None


@pytest.mark.parametrize(
    ("word", "synonym", "opposite"),
    [
        ("wet", "damp", "dry"),
        ("accept", "approve", "reject"),
        ("huge", "enormous", "small"),
        ("increase", "grow", "decrease"),
        ("victory", "triumph", "defeat"),
        ("polite", "courteous", "impolite"),
    ],
)
def test_an_opposite_is_less_similar_than_a_synonym(engine, word, synonym, opposite):
    same, near, opposed = engine.similarity([(word, word), (word, synonym), (word, opposite)])
    assert same.semantic == pytest.approx(1, abs=0.01)
    assert near.semantic > opposed.semantic
