"""Terms as people type them: with amounts, remarks, emoji and misspellings."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexsem.cli.terminal import describe_term
from lexsem.models.api.results import Failure
from lexsem.models.engine import LexSem
from lexsem.models.terms.slips import log_likelihood
from lexsem.training.data.labels import table


def term(engine, word, **options):
    return engine.attributes([word], **options)[0].terms[0]


@pytest.mark.parametrize(
    ("plain", "typed"),
    [
        (
            "rice",
            ["rice 5kg", "5 kg rice", "Rice, 2 x 500g", "a 5 lb bag of rice", "1 1/2 cups rice", "\u00bd cup rice"],
        ),
        ("carpet", ["carpet 5x6", "carpet 5' x 8'", "carpet 120x170cm", "carpet - blue", "carpet [used]"]),
        ("shag rug", ["shag rug w003096809", "shag rug AB-12345", "shag rug #4471", "shag rug $49.99"]),
        (
            "hammer",
            ["hammer 16 oz", "16-oz hammer", "hammer, 16 oz., steel", "hammer\U0001f528", "\u2764\ufe0f hammer"],
        ),
        ("apples", ["apples x6", "6x apples", "3 apples", "a dozen apples", "pack of 6 apples", "apples, set of 4"]),
        ("grapes", ["a bunch of grapes", "2 punnets of grapes", "1 (14 oz) can grapes"]),
        ("onion", ["onion, finely chopped", "1 onion, peeled and diced", "onion thinly sliced", "half an onion"]),
        ("shirt", ["shirt\U0001f455", "shirt XL", "shirt size M"]),
        ("screws", ["screws M4x20"]),
        ("mattress", ["mattress queen size"]),
        ("vitamin B12", ["vitamin B12 500mcg"]),
        ("crane (bird)", ["2 cranes (bird)"]),
        ("air fryer", ["air fryer 5.5L", "air fryer, black"]),
        ("iPhone 15", ["iPhone 15 128GB"]),
        ("athlete's foot", ["athletes foot"]),
        ("Parkinson's", ["Parkinsons"]),
        ("chemist", ["chemists"]),
        ("kettle", ["my kettle", "These kettles", "kettle's", "#kettle"]),
        ("half-and-half", ["1 cup half-and-half", "1/2 cup half & half"]),
    ],
)
def test_what_surrounds_a_term_does_not_change_it(engine, plain, typed):
    expected = term(engine, plain)
    for text in typed:
        found = term(engine, text)
        assert (found.text, found.lemma, found.sense, found.source) == (
            text,
            expected.lemma,
            expected.sense,
            expected.source,
        )


@pytest.mark.parametrize(
    "text",
    [
        *("vitamin B12", "Catch 22", "bird of prey", "cup of tea", "piece of cake", "4x4", "5G", "007", "iPhone 15"),
        *("5G phone", "Boeing 737-800", "H1N1 virus", "3 ring binder", "two door cars", "Five Guys", "16 oz"),
        *("head of sales", "big, red ball", "Food, Beverages & Tobacco", "bar stool with backrest"),
    ],
)
def test_numbers_prepositions_and_commas_that_belong_to_a_term_stay(engine, text):
    assert engine.networks.reader.term(text) == engine.networks.space.read(text)


@pytest.mark.parametrize(
    ("compound", "parts"),
    [
        ("bar stool with backrest", ["bar", "stool"]),
        ("coffee mug, blue", ["coffee", "mug"]),
        ("2 cans of tomato soup 400g", ["tomato", "soup"]),
        ("bird of prey nest", ["bird of prey", "nest"]),
        ("2 litre bottle", ["2 litre", "bottle"]),
        ("it department", ["it", "department"]),
        ("chiken soup", ["chicken", "soup"]),
    ],
)
def test_a_compound_is_found_within_a_phrase(engine, compound, parts):
    [answer] = engine.paraphrase([compound])
    assert [each.lemma for each in answer.terms] == parts
    assert answer.paraphrases[0].text.startswith(parts[1])
    assert parts[0] in answer.paraphrases[0].text


@pytest.mark.parametrize("word", ["his", "its", "or", "who", "Who", " was ", "the", "dont"])
def test_a_function_word_is_unknown(engine, word):
    [answer] = engine.attributes([word])
    assert (answer.terms[0].source, answer.terms[0].confidence, answer.category) == ("unknown", 0, None)


@pytest.mark.parametrize("word", ["WHO", "IT", "OR", "He (element)", "can", "will", "mine"])
def test_a_word_that_is_spelled_like_one_keeps_its_senses(engine, word):
    assert term(engine, word).source == "lexicon"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("bananna", "banana"), ("chiken", "chicken"), ("brocoli", "broccoli"), ("Umbrela", "umbrella")],
        *[("scisors", "scissors"), ("refridgerator", "refrigerator"), ("sandwhiches", "sandwich")],
        *[("chiken soup", "chicken soup"), ("wireles earbuds", "wireless earbud"), ("2 kg potatose", "potato")],
        ("potatoees", "potato"),
        *[("concatentate", "concatenate"), ("ambidextrus", "ambidextrous"), ("checksumms", "checksum")],
    ],
)
def test_a_misspelling_gets_the_answer_of_the_word_meant(engine, typed, meant):
    wrong, right = engine.attributes([typed, meant])
    [found] = wrong.terms
    assert (found.text, found.lemma, found.sense, found.source) == (typed, meant, right.terms[0].sense, "corrected")
    assert wrong.category.label == right.category.label
    assert 0 < found.confidence <= right.terms[0].confidence + 0.01
    assert f"read as {meant}" in describe_term(found)


@pytest.mark.parametrize(
    "word",
    ["Flickr", "chanel", "Wegovy", "korma", "skort", "deplatform", "rizzler", "tolerably", "perro", "Hund", "iPadd"],
)
def test_new_words_brands_and_foreign_words_are_not_corrected(engine, word):
    assert term(engine, word).source != "corrected"


def test_a_correction_is_never_a_slur_and_never_renames_a_people(engine):
    reader, space = engine.networks.reader, engine.networks.space
    slurs = [space.forms[entry] for entry in space.annotations.slur_entries]
    slips = [slur[:at] + slur[at] + slur[at:] + ending for slur in slurs for at in (1, 2) for ending in ("", "s")]
    corrected = [reading for reading in map(reader.term, slips) if reading.correction]
    assert [reading.form for reading in corrected if not space.may_offer(space.forms[reading.entry])] == []
    peoples = [name for _, names in table("peoples") for name in names.split(", ")]
    peoples += ["wolaita", "tlicho", "sasak", "kaqchikel", "apatriotic", "limbu"]  # in no label file
    assert [text for name in peoples for text in (name, name.title()) if reader.term(text).correction] == []


def test_a_usual_slip_is_likelier_than_a_strange_one():
    undoubled, swapped, strange = (log_likelihood(typed, "rabbit", 2) for typed in ("rabit", "rabbti", "rabbxt"))
    assert 0 > undoubled > swapped > strange > log_likelihood("rabxt", "rabbit", 1)


@pytest.mark.parametrize("word", ["dog", "table", "horse", "window"])
def test_a_context_without_the_term_leaves_its_usual_sense(engine, word):
    for context in "The fire burned low in the iron grate.", "The meeting starts at nine.", "Prices rose last year.":
        assert term(engine, {"text": word, "context": context}).sense == term(engine, word).sense


def test_a_context_without_the_term_still_helps_as_a_topic(engine):
    assert term(engine, {"text": "crane", "context": "construction site machinery"}).sense == "crane.n.04"
    assert term(engine, {"text": "crane", "context": "marsh birds"}).sense == "crane.n.05"


@pytest.mark.parametrize(
    ("text", "context"),
    [("mouse", "Two mice ran by."), ("bats", "(A bat's wing)"), ("run", "She ran it."), ("chiken", "Fry the chiken.")],
)
def test_a_term_is_found_in_its_sentence_in_any_inflection(engine, text, context):
    assert engine.networks.reader.read(text, context).in_sentence


def test_confidence_is_that_of_the_sense_shown(engine):
    assert term(engine, "poodle").confidence == term(engine, "crane.n.04").confidence == 1
    alone = term(engine, "crane")
    assert alone.confidence < term(engine, "crane (bird)").confidence
    bird, machine = (answer.terms[0] for answer in engine.entailment([("crane", "bird"), ("crane", "machine")]))
    assert alone.confidence in (bird.confidence, machine.confidence)
    assert 0 < bird.confidence != machine.confidence > 0
    assert bird.confidence + machine.confidence <= 1


@pytest.mark.parametrize(
    "word",
    [
        *("perro", "Hund", "fenetre", "zapato", "Schrank"),
        "Kartoffel",
    ],
)
def test_a_foreign_word_has_low_confidence(engine, word):
    assert term(engine, word).confidence < 0.5 < term(engine, "air fryer").confidence


PIECES = [
    "2",
    "1/2",
    "kg",
    "x",
    "of",
    "cup",
    ",",
    "-",
    "(",
    ")",
    "[",
    "with",
    "red",
    "rice",
    "chiken",
    "a",
    "\U0001f34c",
]


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7), st.sampled_from([" ", " ", ""]))
def test_any_jumble_of_amounts_and_remarks_gets_an_answer_or_an_item_error(engine, pieces, gap):
    text = gap.join(pieces)
    for answer in engine.attributes([text]) + engine.paraphrase([text]):
        assert isinstance(answer, Failure) or all(0 <= each.confidence <= 1 for each in answer.terms)


def test_a_glossarys_terms_are_never_corrected_away(tmp_path):
    path = tmp_path / "glossary.csv"
    path.write_text("term,kind\nchiken,software\nwho,report\nbrocoli deck,document\nzorblatron,machine\n")
    team = LexSem.load(device="cpu", glossary=path)
    assert {term(team, text).source for text in ("chiken", "chiken x2", "who", "brocoli deck")} == {"glossary"}
    assert term(team, "old brocoli deck").source == "encoded"
    assert (term(team, "zorblatorn").lemma, term(team, "zorblatorn").source) == ("zorblatron", "corrected")


@pytest.mark.parametrize("verb", ["whisper", "run", "go", "give up", "book", "duck (dodge)"])
def test_an_infinitive_is_its_verb(engine, verb):
    found = term(engine, f"to {verb}")
    assert (found.text, found.sense) == (f"to {verb}", term(engine, verb, pos="verb").sense)
    assert ".v." in found.sense


@pytest.mark.parametrize("noun", ["to-do", "to do list", "Togo"])
def test_a_noun_may_begin_like_an_infinitive(engine, noun):
    assert ".n." in term(engine, noun).sense


@pytest.mark.parametrize("people", ["Germans", "Greeks", "tamils", "Czechs", "Ukrainians", "estonians", "Galicians"])
def test_the_plural_of_a_language_is_its_people(engine, people):
    assert engine.entailment([(people, "language")])[0].entails < 0.5
    assert engine.attributes([people])[0].category.label == "people"
