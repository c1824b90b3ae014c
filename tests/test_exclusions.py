from lexsem.training.data import compounds, labels, pairs
from lexsem.training.data.exclusions import Exclusions, held_out, held_out_from_pairs


def test_terms_match_whatever_their_case_separators_or_number():
    exclusions = Exclusions.of(terms=["Ice-cream", "berries"])
    assert not any(map(exclusions.allows_term, ["ice cream", "ICE_CREAMS", "icecream", "berry", "berries"]))
    assert all(map(exclusions.allows_term, ["ice", "cream", "ferry"]))


def test_pairs_match_in_either_order_and_through_terms():
    exclusions = Exclusions.of(pairs=[("bat (animal)", "mammals")], terms=["fox"])
    for a, b in [("bat", "mammal"), ("Mammal", "bats"), ("foxes", "dog"), ("dog", "fox")]:
        assert not exclusions.allows_pair(a, b)
    assert exclusions.allows_pair("bat", "animal")
    assert exclusions.allows_term("bat")


def test_compounds_keep_their_order_and_match_terms():
    exclusions = Exclusions.of(compounds=[("arms", "race")], terms=["olive oil"])
    assert not exclusions.allows_compound("Arm", "races")
    assert not exclusions.allows_compound("olive", "oils")
    assert exclusions.allows_compound("race", "arms")
    assert exclusions.allows_compound("olive oil", "bottle")


def test_union():
    first, second = Exclusions.of(pairs=[("a", "b")], terms=["c"]), Exclusions.of(compounds=[("d", "e")], terms=["f"])
    assert first | second == Exclusions.of([("a", "b")], [("d", "e")], ["c", "f"])


def test_held_out_runs_across_sources(data):
    exclusions = held_out()
    assert not any(exclusions.allows_pair(pair.word2, pair.word1) for pair, _ in pairs.checked_pairs(filtered=False))
    assert not any(exclusions.allows_term(row[0]) for row in labels.table("modern_test"))
    assert not any(exclusions.allows_compound(*compound) for compound in compounds.semeval2013("test"))
    train = compounds.tratz("fine", "random", "train")
    assert 2800 <= sum(not exclusions.allows_compound(*row[:2]) for row in train) < len(train) / 2


def test_a_discovery_term_may_be_a_category_but_is_never_asked_about(data):
    exclusions, gold = held_out_from_pairs(), pairs.semeval2018("test")
    assert "sport" in gold
    assert exclusions.allows_pair("curling", "sport")
    assert not held_out().allows_pair("curling", "sport")
    assert not any(exclusions.allows_pair(term, "widget") for term in gold)
    assert not any(exclusions.allows_pair(name, term) for term, names in gold.items() for name in names)
    assert not any(exclusions.allows_pair("widget", row[0]) for row in labels.table("modern_test"))
    assert exclusions.pairs > held_out().pairs
