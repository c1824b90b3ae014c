import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lexsem.models.api.results import Failure
from lexsem.models.terms.text import normalise


def term(engine, word, **options):
    return engine.attributes([word], **options)[0].terms[0]


@pytest.mark.parametrize(
    "forms",
    [
        ["dog", "Dog", "DOG", " dog ", "dogs", "a dog", "The dogs", "\uff44\uff4f\uff47", "dog\u00a0", "d\u200bog"],
        ["ice cream", "ice_cream", "ice-cream", "Ice  Cream", "ice creams"],
        ["cafe", "caf\u00e9", "cafe\u0301"],
        ["color", "colour"],
        ["neighbor", "neighbours"],
        ["theater", "theatre"],
        ["goose", "geese"],
        ["knife", "knives"],
        ["child", "children"],
        ["bookshelf", "bookshelves"],
        ["field mouse", "field mice"],
        ["air fryer", "Air-Fryer", "an air fryer", "air fryers"],
        ["cat", '"cat"', "cats.", "a cat!"],
        ["list", "a list", "the list"],
        ["kleenex", "kleenex™"],
        ["beta blocker", "\u03b2-blocker"],
    ],
    ids=lambda forms: forms[0],
)
def test_spellings_of_one_term_get_one_answer(engine, forms):
    answers = [engine.attributes([form])[0] for form in forms]
    assert [answer.terms[0].text for answer in answers] == forms
    assert {answer.terms[0].lemma for answer in answers} == {forms[0]}
    assert all(answer.attributes == answers[0].attributes for answer in answers)


@pytest.mark.parametrize(
    "word", ["glasses", "pants", "scissors", "bus", "species", "news", "goggles", "nan", "null", "true"]
)
def test_words_that_only_look_inflected_or_special_stay_whole(engine, word):
    assert (term(engine, word).lemma, term(engine, word).source) == (word, "lexicon")


@pytest.mark.parametrize(("word", "lemma"), [("shoes", "shoe"), ("teeth", "tooth"), ("barked", "bark")])
def test_an_inflection_is_not_lost_to_an_obscure_entry(engine, word, lemma):
    assert term(engine, word).lemma == lemma


@pytest.mark.parametrize("word", ["egg", "bat"])
def test_a_plural_with_an_entry_of_its_own_has_its_singulars_sense(engine, word):
    assert term(engine, f"{word}s").sense == term(engine, word).sense


@pytest.mark.parametrize(
    ("word", "sense"),
    [
        ("turkey", "turkey.n.01"),
        ("Turkey", "turkey.n.02"),
        ("US", "united_states.n.01"),
        ("portugal", "portugal.n.01"),
        ("bat.n.01", "bat.n.01"),
        ("bat.n.05", "bat.n.05"),
        ("couch.n.01", "sofa.n.01"),
        ("ice_cream.n.01", "ice_cream.n.01"),
        ("bat (animal)", "bat.n.01"),
        ("crane (machine)", "crane.n.04"),
        ("crane (bird)", "crane.n.05"),
        ("tank (army)", "tank.n.01"),
        ("tank (container)", "tank.n.02"),
        ("mouse (computer)", "mouse.n.04"),
        ({"text": "crane", "context": "The crane lifted steel beams onto the building site."}, "crane.n.04"),
        ({"text": "crane", "context": "Cranes nest in the marsh and migrate south with other birds."}, "crane.n.05"),
    ],
)
def test_the_sense_follows_case_id_hint_and_context(engine, word, sense):
    assert term(engine, word).sense == sense


@pytest.mark.parametrize("word", ["crane", "bat", "bass"])
def test_an_ambiguous_word_is_one_sense_and_no_blur(engine, word):
    sense = term(engine, word).sense
    vectors = engine.networks.space.terms([word, sense]).vectors
    assert torch.cosine_similarity(*vectors, dim=0) > 0.97


@pytest.mark.parametrize("pos", [None, "noun", "verb"])
def test_precomputed_senses_are_those_that_weighing_gives(engine, pos):
    space = engine.networks.space
    words = [*random.Random(0).sample(space.forms[1:], 300), "run", "duck", "geese", "saw", "Turkey"]
    readings = [reading for word in words if (reading := space.read(word, pos=pos)).listed]
    quick, slow = space.embed(readings), space.combine(readings, None)
    assert torch.equal(quick.candidates, slow.candidates)
    assert torch.allclose(quick.blends, slow.blends, atol=1e-3)
    assert torch.allclose(quick.vectors, slow.vectors, atol=1e-3)


def test_every_sense_is_listed_likeliest_first_and_can_be_asked_for(engine):
    senses = engine.senses("bats (animal)")
    assert next(iter(senses)) == term(engine, "bat").sense
    assert "mammal" in senses["bat.n.01"]
    assert [term(engine, sense).sense for sense in senses] == list(senses)
    assert engine.senses("bat.n.05") == engine.senses("bat")
    assert engine.senses("rhubarb fryer") == {}


def test_pos_narrows_the_senses(engine):
    assert ".v." in term(engine, "duck", pos="verb").sense
    assert ".n." in term(engine, "run", pos="noun").sense


@pytest.mark.parametrize(
    "word", ["tape (scotch)", "tape ()", "tape (xqzzy)", "tape (犬)", "tape (tape.n.99)", "tape ((a))"]
)
def test_a_hint_is_never_an_error(engine, word):
    assert (term(engine, word).lemma, term(engine, word).source) == ("tape", "lexicon")


def test_a_missing_sense_lists_those_that_exist(engine):
    [failure] = engine.attributes(["poodle.n.02"])
    assert failure.error.code == "unknown_sense"
    assert "poodle.n.01 (an intelligent dog" in failure.error.message


@pytest.mark.parametrize("word", ["xqzzy", "tablessssss", "asdfghjk", "!!!", "🐕", "犬", "собака", "-"])
def test_noise_is_unknown(engine, word):
    [answer] = engine.attributes([word], top_k=5)
    assert (answer.terms[0].source, answer.category, answer.attributes) == ("unknown", None, [])
    [pair] = engine.entailment([(word, word)])
    assert (pair.relation, pair.entails) == (None, None)


@pytest.mark.parametrize(
    ("word", "near", "far"),
    [
        ("smartphone", "telephone", "sandwich"),
        pytest.param(
            "air fryer",
            "appliance",
            "bird",
            marks=pytest.mark.xfail(
                strict=True, reason="without its entry, a fryer is half a chicken: the lead is 0.13"
            ),
        ),
        ("wireless earbuds", "headphone", "flower"),
        ("oat milk", "beverage", "horse"),
    ],
)
def test_modern_terms_are_encoded_near_their_kind(engine, word, near, far):
    space = engine.networks.space
    vectors = space.embed([space.unlisted(word), space.read(near), space.read(far)]).vectors
    to_near, to_far = torch.cosine_similarity(vectors[:1], vectors[1:])
    assert to_near > to_far + 0.2


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_gets_an_answer_or_an_item_error(engine, text, context):
    assert normalise(normalise(text)) == normalise(text)
    [answer] = engine.attributes([{"text": text, "context": context}], top_k=3)
    assert isinstance(answer, Failure) or all(0 <= attribute.score <= 1 for attribute in answer.attributes)


@pytest.mark.parametrize(
    ("text", "sense"),
    [
        ("huge.s.01", "huge.a.01"),
        ("bright.s.01", "bright.a.02"),  # its first adjective is no satellite
        ("knocked_out.s.01", "knocked_out.a.01"),
        ("Synset('dog.n.01')", "dog.n.01"),
        ("dog.n.01.domestic_dog", "dog.n.01"),
    ],
)
def test_nltk_ids_are_accepted(engine, text, sense):
    assert engine.attributes([text])[0].terms[0].sense == sense


@pytest.mark.parametrize("text", ["quickly.r.01", "huge.s.09", "dog.x.01", "dog.n.1000", "dog%1:05:00::", "02084071-n"])
def test_what_is_shaped_like_an_id_is_never_guessed_at(engine, text):
    assert engine.attributes([text])[0].error.code == "unknown_sense"
