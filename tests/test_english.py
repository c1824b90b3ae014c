import pytest

from lexsem.models.paraphrase import english
from lexsem.models.paraphrase.english import Form

WORDS = {"desk", "menu", "status", "glass", "glasses", "canvas", "gas", "ga", "new", "news", "knife", "physics"}


@pytest.mark.parametrize(
    "phrase",
    ["an apple", "a desk", "an hour", "a university", "an umbrella", "a euro", "an MRI", "a USB port", "an éclair",
     "an X-ray", "a NASA probe", "an 8-ball", "a one-way street", "an uncle", "a utensil", "a honey pot"],
)  # fmt: skip
def test_a_or_an_follows_the_sound(phrase):
    article, noun = phrase.split(" ", 1)
    assert english.indefinite_article(noun) == article


@pytest.mark.parametrize(
    ("singular", "plural"),
    [("carrot", "carrots"), ("berry", "berries"), ("toy", "toys"), ("knife", "knives"), ("shelf", "shelves"),
     ("roof", "roofs"), ("Child", "Children"), ("woman", "women"), ("human", "humans"), ("potato", "potatoes"),
     ("photo", "photos"), ("sheep", "sheep"), ("crisis", "crises"), ("peach", "peaches"), ("stomach", "stomachs"),
     ("DVD", "DVDs"), ("CARROT", "CARROTS"), ("iPhone", "iPhones"), ("field mouse", "field mice")],
)  # fmt: skip
def test_plurals_keep_the_capitals(singular, plural):
    assert english.plural(singular) == plural


def test_number_is_read_from_the_last_word():
    plurals = ["desks", "Office Desks", "menus", "glasses", "knives", "children", "firemen", "earbuds", "DVDs"]
    singulars = ["desk", "status", "canvas", "gas", "news", "physics", "specimen", "GPS", "glass"]
    assert [noun for noun in plurals + singulars if english.is_plural(noun, WORDS)] == plurals


def test_a_plural_takes_no_a_and_no_second_plural():
    for form in (Form.INDEFINITE, Form.PLURAL):
        assert english.inflected("sports", form, is_plural=True) == {"a": "", "m": "sports", "be": "are"}
