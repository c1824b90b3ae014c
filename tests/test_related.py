"""/related, /search and /vectors."""

import csv
import random
from base64 import b64decode

import numpy as np
import pytest

from lexsem import Client, LexSem
from lexsem.models.glossary.table import Glossary
from lexsem.models.retrieval.lists import spelling_key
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
        ("cheese", "hyponym", "cheddar"),
        ("bicycle", "meronym", "pedal"),
        ("yolk", "holonym", "egg"),
        ("bat (animal)", "hyponym", "fruit bat"),
        ("smoked gouda wedge", "similar", "cheese"),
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


def test_a_query_without_properties_fails_in_place(engine):
    assert [hasattr(answer, "error") for answer in engine.search([", ,", "red", "red," * 13])] == [True, False, True]


def test_own_candidates_are_all_that_is_looked_in(engine):
    own = ["Beagle", "fluffy little puppy", "tabby", "xqzzy", "Bing cherry", "house brick"]
    assert set(related(engine, "dog", "hyponym", candidates=own)) == {"Beagle", "fluffy little puppy"}
    assert matches(engine, "red, edible", candidates=own)[0] == "Bing cherry"
    assert related(engine, "dog", "similar", candidates=["xqzzy"]) == matches(engine, "red", candidates=["xqzzy"]) == []


def test_glossary_terms_are_found_like_any_other(engine, tmp_path):
    path = tmp_path / "terms.csv"
    path.write_text("term,kind,definition\nzorvex,cheese,a soft blue cheese made from goat's milk\n")
    team = LexSem(engine.bundle, device="cpu", glossary=Glossary.read(path))
    assert "zorvex" in related(team, "cheese", "hyponym")
    assert "zorvex" in matches(team, "is a cheese", top_k=30)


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
