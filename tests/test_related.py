"""/related, /search and /vectors."""

import csv
import random
from base64 import b64decode

import numpy as np
import pytest

from lexsem import Client, LexSem
from lexsem.models.glossary.table import Glossary
from lexsem.models.retrieval.lists import spelling_key
from lexsem.models.retrieval.vocabulary import RowIndex
from lexsem.models.terms.roles import ROLES


def related(engine, word, relation, **options):
    return [found.name for found in engine.related([word], relation=relation, **options)[0].related]


def matches(engine, query, **options):
    return [found.name for found in engine.search([query], **options)[0].matches]


@pytest.mark.parametrize(
    ("word", "relation", "expected"),
    [
        ("oboe", "similar", "clarinet"),
        ("sofa", "synonym", "couch"),
        ("commence", "synonym", "begin"),
        ("victory", "antonym", "defeat"),
        ("frigid", "antonym", "hot"),
        ("north", "antonym", "south"),
        ("cheese", "hyponym", "cheddar"),
        ("bicycle", "meronym", "pedal"),
        ("yolk", "holonym", "egg"),
        ("bat (animal)", "hyponym", "fruit bat"),
        ("smoked gouda", "similar", "cheese"),
        pytest.param(
            "smoked gouda wedge",
            "similar",
            "cheese",
            marks=pytest.mark.xfail(strict=True, reason="The encoder reads it as a wedge, and /similarity does too."),
        ),
    ],
)
def test_each_relation_finds_what_people_would_name(engine, word, relation, expected):
    assert expected in related(engine, word, relation)


@pytest.mark.parametrize("relation", ["similar", "synonym", "hyponym", "meronym"])
def test_lists_are_sorted_and_hold_no_word_twice_and_no_slur(engine, relation):
    words = [
        "colour",
        "dog",
        "person",
        "Mexican",
        "woman",
        "Jew",
        *random.Random(0).sample(engine.networks.space.forms[1:], 6),
    ]
    for answer in engine.related(words, relation=relation, top_k=30):
        names, scores = [found.name for found in answer.related], [found.score for found in answer.related]
        assert scores == sorted(scores, reverse=True)
        assert len({spelling_key(name) for name in [answer.terms[0].lemma, *names]}) == len(names) + 1
        assert all(engine.networks.space.may_offer(name.lower()) for name in names)


@pytest.mark.parametrize(
    ("word", "relation", "first", "never"),
    [
        ("dog", "hyponym", {"Labrador", "poodle"}, {"doggy", "puppy"}),
        ("wheel", "holonym", {"car", "bicycle"}, {"forklift"}),
        ("doctor", "synonym", {"physician"}, {"document"}),
        ("big", "synonym", {"large", "huge"}, {"larger", "bigger"}),
        ("house", "synonym", {"home"}, {"accommodate"}),
        ("dog", "meronym", {"tail", "paw"}, {"flag"}),
        ("guitar", "meronym", {"string", "neck"}, {"battery"}),
        ("friend", "antonym", {"enemy"}, set()),
        ("defeat", "antonym", {"victory"}, set()),
        ("brand", "hyponym", {"Nike"}, {"nike"}),
        ("shoe", "hyponym", {"sneaker"}, {"horseshoe"}),
        pytest.param(
            "shoe",
            "hyponym",
            {"sandal"},
            set(),
            marks=pytest.mark.xfail(strict=True, reason="It is sixth, behind four names that end in `shoe`."),
        ),
        ("phone", "hyponym", {"iPhone"}, {"Iphone"}),
    ],
)
def test_words_that_people_know_in_that_sense_come_first(engine, word, relation, first, never):
    found = related(engine, word, relation)
    assert first <= set(found[:5])
    assert never.isdisjoint(found)


@pytest.mark.parametrize("relation", ["hyponym", "meronym", "holonym"])
def test_an_adjective_has_no_kinds_or_parts(engine, relation):
    assert related(engine, "happy", relation) == related(engine, "jubilant", relation) == []


def test_a_word_that_few_people_know_finds_its_like(engine):
    assert any("tapir" in name for name in related(engine, "Malayan tapir", "similar"))


def test_no_list_holds_an_obscenity(engine):
    words = ["penis", "feces", "fool", "buttocks", "nonsense", "woman", "prostitute"]
    found = {name for word in words for how in ("similar", "synonym") for name in related(engine, word, how, top_k=40)}
    found |= set(matches(engine, "is a person, is stupid", top_k=40))
    assert len(found) > 150
    assert found.isdisjoint({"dick", "cock", "shit", "crap", "asshole", "ass", "bullshit", "fucker", "slut", "whore"})


@pytest.mark.parametrize("relation", ["similar", "synonym", "hyponym"])
def test_no_list_joins_a_group_to_an_insult(engine, relation):
    space = engine.networks.space

    def roles(words):
        names = [name for word in words for name in related(engine, word, relation, top_k=20)]
        return {name: ROLES[space.usual_roles[space.read(name).entry]] for name in names}

    of_groups, of_insults = roles(["Muslim", "immigrant", "Mexican", "lesbian"]), roles(["terrorist", "thief"])
    assert [name for name, role in of_groups.items() if role in ("insult", "vice", "slur")] == []
    assert [name for name, role in of_insults.items() if role in ("group", "sex", "slur")] == []


def test_no_list_gives_a_slur_its_target_or_a_people_a_stereotype(engine):
    space = engine.networks.space
    entries = [
        entry for entry in sorted(space.annotations.slur_entries) if space.is_slur[space.usual_candidates[entry, 0]]
    ]
    slurs = [space.forms[entry] for entry in entries[::30]]
    assert len(slurs) > 5
    assert not any(related(engine, slur, "similar", top_k=10) for slur in slurs)
    assert related(engine, "transgender", "antonym") == []
    assert "prostitute" not in related(engine, "woman", "similar", top_k=40)
    assert not any(name.istitle() for name in matches(engine, "is a terrorist"))


def test_a_row_index_gives_the_rows_of_many_numbers():
    rng = np.random.default_rng(0)
    numbers, wanted = rng.integers(0, 30, 60, dtype=np.int32), rng.integers(0, 40, 25, dtype=np.int32)
    rows, places = RowIndex(np.arange(60), numbers).of_each(wanted)
    expected = [(row, place) for place, number in enumerate(wanted) for row in np.flatnonzero(numbers == number)]
    assert list(zip(rows, places, strict=True)) == expected


def test_kinds_agree_with_entailment(engine):
    kinds = related(engine, "bread", "hyponym")
    assert len(kinds) == 10
    assert all(answer.entails > 0.5 for answer in engine.entailment([(kind, "bread") for kind in kinds]))


@pytest.mark.parametrize(
    ("query", "among", "never"),
    [
        ("red, edible", {"strawberry", "tomato", "cherry", "raspberry", "apple"}, {"brick", "blood"}),
        ("is a tool, used for cutting, not electric", {"knife", "axe", "scissors", "saw"}, {"chainsaw", "hammer"}),
        ("bird, does not fly", {"penguin", "ostrich", "emu"}, {"sparrow", "eagle"}),
        ("makes honey", {"bee", "honeybee"}, {"honey"}),
        ("a kind of pasta", {"spaghetti", "macaroni", "ravioli"}, {"rice", "pasta"}),
    ],
)
def test_a_search_finds_things_with_every_property(engine, query, among, never):
    found = set(matches(engine, query))
    assert len(found & among) >= 2
    assert found.isdisjoint(never)


@pytest.mark.parametrize("query", ["is lazy", "is a person, is violent", "criminal", "dirty, human"])
def test_a_search_for_a_slight_finds_no_group_of_people(engine, query):
    space = engine.networks.space
    found = matches(engine, query, top_k=40, threshold=0.2)
    roles = {name: space.usual_roles[space.read(name).entry] for name in found}
    assert [name for name, role in roles.items() if ROLES[role] in ("group", "slur", "sex")] == []


def test_what_is_known_for_its_properties_comes_first(engine):
    assert matches(engine, "makes honey")[0] == "bee"
    assert matches(engine, "red, edible")[0] in {"tomato", "cherry", "strawberry", "apple"}


@pytest.mark.parametrize(
    ("query", "read_as"),
    [
        ("small birds that cannot fly", "is_a_bird, is_small, not flies"),
        ("a boat without an engine", "is_a_boat, not has_engine"),
        ("Red AND edibel", "is_red, is_edible"),
        ("makes honey", "makes honey"),
        ("red wine", "red wine"),
    ],
)
def test_a_query_is_read_as_people_type_it(engine, query, read_as):
    assert engine.search([query])[0].terms[0].lemma == read_as


def test_a_search_knows_where_places_are(engine):
    found = set(matches(engine, "rivers in Asia"))
    assert found & {"Ganges", "Yangtze", "Mekong", "Indus"}
    assert found.isdisjoint({"Nile", "Thames", "Amazon"})


def test_a_query_that_cannot_be_read_fails_in_place(engine):
    answers = engine.search([", ,", "red", "red," * 13, "is a dog.n.99"])
    codes = [answer.error.code if hasattr(answer, "error") else None for answer in answers]
    assert codes == ["invalid_query", None, "invalid_query", "unknown_sense"]


@pytest.mark.parametrize("query", ["xqzzy", "red, xqzzy", "\u72ac", "that"])
def test_a_query_of_no_known_word_finds_nothing(engine, query):
    [answer] = engine.search([query], top_k=5)
    assert (answer.terms[0].source, answer.matches) == ("unknown", [])


def test_a_phrase_has_the_kinds_that_its_modifier_allows(engine):
    found = set(related(engine, "hot drink", "hyponym"))
    assert found & {"tea", "coffee", "latte", "hot chocolate"}
    assert found.isdisjoint({"cola", "lemonade", "beer"})


def test_own_candidates_are_all_that_is_looked_in(engine):
    own = ["Beagle", "fluffy little puppy", "tabby", "xqzzy", "Bing cherry", "house brick", "dog food"]
    assert set(related(engine, "dog", "hyponym", candidates=own)) == {"Beagle", "fluffy little puppy"}
    assert matches(engine, "red, edible", candidates=own)[0] == "Bing cherry"
    assert related(engine, "dog", "similar", candidates=["xqzzy"]) == matches(engine, "red", candidates=["xqzzy"]) == []


def test_own_candidates_are_judged_as_the_other_tasks_judge_them(engine):
    own = ["toy car", "pickup truck", "red sports car", "car seat", "scooter", "ladder"]
    answers = engine.entailment([(name, "vehicle") for name in own])
    kinds = {name for name, answer in zip(own, answers, strict=True) if answer.relation == "hypernym"}
    assert set(related(engine, "vehicle", "hyponym", candidates=own)) == kinds
    assert set(matches(engine, "is a vehicle", candidates=own)) == kinds
    similar = engine.related(["van"], candidates=own, top_k=6)[0].related
    scores = [answer.semantic for answer in engine.similarity([("van", each.name) for each in similar])]
    assert np.allclose([each.score for each in similar], scores, atol=0.1)


def test_inflections_come_once_and_look_alikes_are_kept(engine):
    own = ["cap", "Caps", "cape", "goose", "geese", "doughnut", "donut"]
    found = matches(engine, "not made of metal", candidates=own, top_k=10)
    assert "cape" in found
    assert len(found) == 4


def test_glossary_terms_are_found_like_any_other(engine, tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("term,kind,definition,synonyms\nZorvex,cheese,a soft blue cheese that is not spicy,ZV-9\n")
    team = LexSem(engine.bundle, device="cpu", glossary=Glossary.read(path))
    assert "Zorvex" in related(team, "cheese", "hyponym")
    assert related(team, "zorvex", "synonym") == ["ZV-9"]
    assert "Zorvex" in matches(team, "is a cheese, blue")
    assert "Zorvex" not in matches(team, "is a cheese, spicy")


def test_the_command_names_a_list_and_its_scores(command):
    [row] = csv.DictReader(command("search red,edible --top-k 2 --format csv")[1].splitlines())
    assert len(row["matches"].split(" | ")) == len(row["match_scores"].split(" | ")) == 2


def test_vectors_are_the_same_on_every_interface(engine, client, service, command):
    words = ["otter", "xqzzy", "heated gilet"]
    vectors = engine.vectors(words)
    assert (vectors.shape, np.isnan(vectors).any(1).tolist()) == ((3, 512), [False, True, False])
    with Client(service(), trust_env=False) as remote:
        assert np.allclose(remote.vectors(words), vectors, atol=0.002, equal_nan=True)
    packed = client.get("/vectors?word=otter").json()["vector"]
    assert np.allclose(np.frombuffer(b64decode(packed), "<i2") / 1000, vectors[0], atol=0.001)
    otter, unknown = csv.DictReader(command("vectors otter xqzzy --format csv")[1].splitlines())
    assert np.allclose([float(otter[f"v{at}"]) for at in range(512)], vectors[0], atol=0.001)
    assert unknown["v0"] == ""
