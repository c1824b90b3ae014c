import re
from itertools import pairwise

import pytest
import torch

from lexsem.models.errors import InputError
from lexsem.models.papers.compounds import Unrolled
from lexsem.models.paraphrase.relations import DESCRIPTIONS
from lexsem.training.evaluation.compounds import specific_share

COMPOUNDS = ["office desk", "bread knife", "carrot cake", "history book", "water bottle", "engine part", "night train"]


def texts(engine, compound, **options):
    return [paraphrase.text for paraphrase in engine.paraphrase([compound], **options)[0].paraphrases]


def parts(engine, compound):
    return tuple(term.text for term in engine.paraphrase([compound])[0].terms)


def test_a_low_w_l_explains_the_compound(engine):
    assert re.fullmatch("knife used to (cut|slice) bread", texts(engine, "bread knife", w_l=0)[0])
    assert texts(engine, "carrot cake", w_l=0)[0] == "cake made with carrots"
    assert not any(re.search("relat|associat", text) for c in COMPOUNDS for text in texts(engine, c, w_l=0, top_k=3))


def test_the_dial_falls_steadily(engine):
    shares = [specific_share(engine, [tuple(c.split()) for c in COMPOUNDS], w_l / 4) for w_l in range(5)]
    assert shares[0] > 0.9 > 0.3 > shares[-1]
    assert all(before >= after for before, after in pairwise(shares))


def test_pooling_alone_carries_the_dial(engine):
    assert "dial" not in engine.bundle.tensors["paraphrase"]


@pytest.mark.parametrize(
    ("compound", "noun"),
    [("dental floss", "teeth"), ("solar panel", "the sun"), ("urban planning", "cit(y|ies)"),
     ("musical instrument", "music"), ("tracheal tube", "tracheas?"), ("Peruvian coffee", "Peru"),
     ("chef's knife", "(a chef|chefs)"), ("children's book", "children"), ("beekeepers' guild", "beekeepers"),
     ("juggler\u2019s hat", "(a juggler|the juggler|jugglers)"), ("olive oil", "from olives")],
)  # fmt: skip
def test_a_modifier_is_paraphrased_through_its_noun(engine, compound, noun):
    for w_l in 0, 1:
        assert re.fullmatch(rf"{compound.split()[1]} (.+ )?{noun}", texts(engine, compound, w_l=w_l)[0])


@pytest.mark.parametrize("w_l", [0, 0.5, 1])
def test_a_plain_adjective_is_said_of_the_head(engine, w_l):
    assert texts(engine, "wobbly stool", w_l=w_l) == ["stool that is wobbly"]
    assert texts(engine, "enormous pumpkins", w_l=w_l) == ["pumpkins that are enormous"]


@pytest.mark.parametrize("compound", ["Turkey earthquake", "China floods", "Chile drought"])
def test_a_name_is_not_its_common_noun(engine, compound):
    for w_l in 0, 1:
        assert texts(engine, compound, w_l=w_l)[0].endswith(f" in {compound.split()[0]}")


def test_a_capital_at_the_start_makes_no_name(engine):
    assert texts(engine, "Carrot cake", w_l=1)[0] == "cake with Carrots"


@pytest.mark.parametrize(
    ("compound", "right"),
    [("air filter", "clean|purif"), ("water pollution", "affect|found in|occur"), ("malaria mosquito", "carr|spread"),
     ("chocolate crocodile", "made"), ("nougat hippo", "made"), ("funeral plants", "used|for"),
     ("cigarette butt", "part of|from"), ("coefficient decrease", "occur|affect"), ("stream pollution", "affect|in")],
)  # fmt: skip
def test_the_tempting_relation_is_not_taken(engine, compound, right):
    assert re.search(right, texts(engine, compound, w_l=0)[0])


@pytest.mark.parametrize("compound", ["steam engine", "flu shot", "police dog", "mumps vaccine", "kerosene heater"])
def test_the_general_preposition_is_not_always_of(engine, compound):
    assert re.search(" (for|with|against) ", texts(engine, compound, w_l=1)[0])


def test_made_up_words_get_no_confident_paraphrase(engine):
    answers = engine.paraphrase(["blorp fnargle", "glimber snorf", "wug trap", "zorble plonkit"], w_l=1)
    assert all(found.score < 0.25 for answer in answers for found in answer.paraphrases)
    assert engine.paraphrase(["leather office chair"], w_l=0)[0].paraphrases[0].score > 0.25


def test_a_batch_of_mixed_modifiers_answers_as_each_does_alone(engine):
    compounds = ["dental floss", "oak desk", "Turkey earthquake", "tall tree", "chef's knife", "yam fryer lid"]
    firsts = [answer.paraphrases[0].text for answer in engine.paraphrase(compounds, w_l=0)]
    assert firsts == [texts(engine, compound, w_l=0)[0] for compound in compounds]


@pytest.mark.parametrize(
    ("compound", "wrong"),
    [("history book", "histor(ys|ies)|a history"), ("apple pie", "a apple"), ("water bottle", "a water|waters"),
     ("engine part", "a engine"), ("sports car", "a sports|sportss"), ("London bus", "a London|Londons")],
)  # fmt: skip
def test_articles_and_plurals(engine, compound, wrong):
    listed = [text for w_l in (0, 1) for text in texts(engine, compound, w_l=w_l, top_k=20)]
    assert not [text for text in listed if re.search(rf"\b({wrong})\b", text)]


def test_a_plural_head_stays_plural_and_its_verb_agrees(engine):
    assert "shop that sells shoes" in texts(engine, "shoe shop", w_l=0)
    assert "shops that sell shoes" in texts(engine, "shoe shops", w_l=0)
    assert "shop where shoes are sold" in texts(engine, "shoe shop", w_l=0, top_k=20)


def test_the_users_capitals_stay_and_hints_go(engine):
    assert all(text.startswith("Desk ") and "Office" in text for text in texts(engine, "Office Desk"))
    for compound in ("bat (animal) cave", "bat.n.01 cave"):
        assert all(re.fullmatch(r"cave [a-z ]+ bats?", text) for text in texts(engine, compound, w_l=1, top_k=3))


def test_a_list_has_no_near_duplicates_and_falling_scores(engine):
    listed = engine.paraphrase(["oak table"], top_k=100)[0].paraphrases
    wordings = {re.sub(r"\b(that|is|out|up) ", "", paraphrase.template) for paraphrase in listed}
    assert len(wordings) == len(listed) == 100
    assert all(before.score >= after.score for before, after in pairwise(listed))
    assert sum(paraphrase.score for paraphrase in listed) <= 1.001


@pytest.mark.parametrize(
    ("compound", "expected"),
    [("office-desk", "office|desk"), ("office_desk", "office|desk"), ("the office desk", "office|desk"),
     ("ice cream van", "ice cream|van"), ("plastic water bottle", "plastic|water bottle"),
     ("leather office chair", "leather|office chair"), (["plastic water", "bottle"], "plastic water|bottle")],
)  # fmt: skip
def test_bracketing(engine, compound, expected):
    assert "|".join(parts(engine, compound)) == expected


@pytest.mark.parametrize("text", ["desk", "", "a desk", "bat (animal)"])
def test_one_word_is_not_a_compound(engine, text):
    failure, answer = engine.paraphrase([text, "office desk"])
    assert failure.error.code == "not_a_compound"
    assert answer.paraphrases


@pytest.mark.parametrize("compound", ["vitamin H", "M size", "{0} desk", "%s desk", "{h} desk"])
def test_the_users_text_is_never_a_slot(engine, compound):
    modifier, head = compound.split()
    assert all(text.startswith(f"{head} ") and modifier in text for text in texts(engine, compound))


def test_relations_are_coarse_and_fine(engine):
    [answer] = engine.paraphrase(["marble floor"])
    assert (answer.relation.label, answer.fine_relation.label) == ("containment", "containment.material")
    assert answer.relation.score >= answer.fine_relation.score > 0.5
    assert "made of" in answer.fine_relation.description
    assert engine.info()["compound_relations"] == sorted(DESCRIPTIONS)


def test_a_fixed_relation_changes_the_reading(engine):
    made, about = (texts(engine, "paper book", w_l=0, relation=r)[0] for r in ("containment.material", "topical"))
    assert "made" in made
    assert "made" not in about
    with pytest.raises(InputError, match="Did you mean 'purpose'"):
        engine.paraphrase(["paper book"], relation="purpos")


def test_idioms_are_not_literal_and_have_their_usual_definition(engine):
    *idioms, juice, unlisted = engine.paraphrase(["couch potato", "red tape", "hot dog", "apple juice", "oak desk"])
    assert max(idiom.literal for idiom in idioms) < 0.4
    assert min(juice.literal, unlisted.literal) > 0.6
    assert re.search("frankfurter|sausage", idioms[-1].definition)
    assert unlisted.definition is None


def test_a_head_is_read_as_a_noun(engine):
    [answer] = engine.paraphrase(["garlic press"], w_l=0)
    assert ".n." in answer.terms[1].sense
    assert re.fullmatch("press used (to crush|to squeeze|for) garlic", answer.paraphrases[0].text)


def test_the_verb_does_not_repeat_the_head(engine):
    for head in ("guard", "cover", "increase"):
        assert all(text.count(head) == 1 for text in texts(engine, f"bank {head}", w_l=0, top_k=2))


def test_a_chosen_sense_is_not_overruled_by_the_words_usage(engine):
    nouns = engine.networks.paraphrase.nouns
    vectors = nouns(engine.networks.space.terms(["Bat", "bat.n.01", "bat (animal)", "baseball bat", "犬"]))
    stored = torch.cosine_similarity(vectors[:, nouns.config.meaning :], nouns.usages[None, nouns.rows["bat"]])
    assert (stored > 0.99).tolist() == [True, False, False, False, False]
    assert vectors.norm(dim=1).tolist() == pytest.approx([1] * 5, abs=1e-4)


def test_a_threshold_above_every_score_leaves_an_empty_list(engine):
    assert [answer.paraphrases for answer in engine.paraphrase(COMPOUNDS, threshold=1)] == [[]] * len(COMPOUNDS)


@pytest.mark.parametrize("length", [1, 2, 3, 5])
def test_the_served_lstm_is_the_trained_one(length):
    torch.manual_seed(length)
    lstm, vectors = torch.nn.LSTM(7, 5, batch_first=True, bidirectional=True), torch.randn(4, length, 7)
    with torch.no_grad():
        assert torch.allclose(Unrolled(lstm)(vectors)[0], lstm(vectors)[0], atol=1e-6)


@pytest.mark.parametrize("compound", ["sustainable fishing", "generic drug", "horse-drawn carriage", "literal meaning"])
def test_an_adjective_that_says_more_than_its_noun_is_kept(engine, compound):
    adjective, head = compound.split()
    assert all(text.startswith(head) and text.endswith(adjective) for text in texts(engine, compound))


@pytest.mark.parametrize("compound", ["black problem", "Black unrest", "white problem", "Chinese virus"])
def test_an_adjective_for_a_people_is_not_blamed(engine, compound):
    assert not re.search("caused by|due to|comes from|results from", " ".join(texts(engine, compound, w_l=0)))


@pytest.mark.parametrize("compound", ["Arab market", "Chinese virus", "immigrant trade"])
def test_an_adjective_for_a_people_is_no_place(engine, compound):
    assert " in " not in texts(engine, compound, w_l=1)[0]


def test_a_solar_panel_does_not_keep_off_the_sun(engine):
    assert "against" not in texts(engine, "solar panel", w_l=0)[0]
