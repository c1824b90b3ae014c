import random
from collections import defaultdict
from itertools import product

import numpy as np
import pytest
import torch

from lexsem.models.attributes.model import AttributeModel
from lexsem.models.entailment.features import feature, with_heads_refitted
from lexsem.models.entailment.judgement import RELATIONS, verdicts
from lexsem.models.entailment.model import CONVERSE, EntailmentModel
from lexsem.models.entailment.pairing import SENSES
from lexsem.models.entailment.rival_groups import are_rivals, groups_by_entry
from lexsem.models.entailment.word_overlap import OverlapFeatures, WordOverlap
from lexsem.models.errors import InputError
from lexsem.models.terms.lexicon import SENSES_KEPT
from lexsem.models.terms.sense_ids import ADDED_ID
from lexsem.training.data.wordnet import looked_up

NO_CONTINENT = pytest.mark.xfail(strict=True, reason="The dictionary gives this people no continent.")
TOO_NEAR = pytest.mark.xfail(strict=True, reason="The network still passes this neighbour.")


@pytest.mark.parametrize(
    ("word1", "word2", "relation"),
    [
        ("poodle", "dog", "hypernym"),
        ("dog", "poodle", "hyponym"),
        ("portugal", "country", "hypernym"),
        ("dog", "pet", "hypernym"),
        ("tomato", "fruit", "hypernym"),
        ("knife", "utensil", "hypernym"),
        ("cordless drill", "power tool", "hypernym"),
        ("smartphone", "phone", "hypernym"),
        ("air fryer", "appliance", "hypernym"),
        ("wireless earbuds", "device", "hypernym"),
        ("oat milk", "drink", "hypernym"),
        ("dog", "dog", "synonym"),
        ("air fryer", "Air-Fryer", "synonym"),
        ("couch", "sofa", "synonym"),
        ("wheel", "car", "holonym"),
        ("car", "wheel", "meronym"),
        ("dog", "cat", "cohyponym"),
        ("dog", "hammer", "unrelated"),
    ],
)
def test_relations(engine, word1, word2, relation):
    assert engine.entailment([(word1, word2)])[0].relation == relation


@pytest.mark.parametrize(
    "pair",
    [
        ("toy car", "vehicle"),
        ("fake gun", "weapon"),
        ("phone case", "phone"),
        ("wheel", "car"),
        ("crane (bird)", "machine"),
        ("green tea", "kitchen appliance"),
        ("cordless drill", "toy"),
        ("wireless earbuds", "clothing"),
        ("bookshelf", "electronics"),
        ("cooktop", "couch"),
        ("acetaminophen", "opioids"),
        ("cashew milk", "dairy product"),
        ("hair dryer diffuser", "hair dryer"),
        ("rabbit hutches", "aquarium supplies"),
        ("chronic kidney infection", "liver disease"),
        ("severe spleen injury", "head injury"),
        ("kayak paddles", "climbing gear"),
        pytest.param(("dog leashes", "cat supplies"), marks=TOO_NEAR),
        pytest.param(("snowboard bindings", "skateboarding gear"), marks=TOO_NEAR),
    ],
)
def test_what_only_resembles_a_kind_does_not_entail(engine, pair):
    assert engine.entailment([pair])[0].entails < 0.5


def test_the_pair_chooses_its_senses(engine):
    answers = engine.entailment([("crane", "bird"), ("crane", "machine")])
    assert [(a.relation, a.terms[0].sense) for a in answers] == [("hypernym", "crane.n.05"), ("hypernym", "crane.n.04")]


def test_a_pair_reaches_past_a_words_usual_senses(engine):
    [answer] = engine.entailment([("bass", "fish")])
    assert list(engine.senses("bass")).index(answer.terms[0].sense) >= SENSES_KEPT
    assert answer.relation == "hypernym"


def test_a_made_up_word_is_not_surely_anything(engine):
    words = ["blorfle", "flurbish", "zantorp", "quibnick", "snarfle", "dwimple", "trovax", "mokrat"]
    found = engine.hypernyms(words, candidates=["food", "person", "animal", "tool", "drug", "music"], threshold=0)
    assert max(kind.score for answer in found for kind in answer.hypernyms) < 0.9


def test_paths_agree_with_wordnet_in_every_sense(engine):
    rng, judge = random.Random(0), engine.networks.entailment
    words = [word for word in engine.networks.hypernyms.config.categories if 0 < len(engine.senses(word)) <= SENSES]
    words = [
        word
        for word in words
        if word.isalpha() and not word.endswith("s") and word not in engine.networks.space.aliases
    ]
    words = [word for word in words if not any(map(ADDED_ID.fullmatch, engine.senses(word)))]
    first, second = (
        rng.sample([word for word in words if engine.networks.space.read(word, pos="noun").listed], 60) for _ in "12"
    )
    rows = torch.arange(60)
    found = judge.judge(engine.networks.space.terms(first, "noun"), engine.networks.space.terms(second, "noun"))(
        rows[:, None], rows[None]
    )
    linked = (feature(found.pairing.features[0], "path_chance") > 0).tolist()
    assert linked == [looked_up(one, other) for one in first for other in second]
    assert 5 < sum(linked) < 1000


def test_a_robin_is_more_of_a_bird_than_a_penguin(engine):
    robin, penguin = engine.entailment([("robin", "bird"), ("penguin", "bird")])
    assert min(robin.entails, penguin.entails) > 0.9
    assert robin.degree > penguin.degree


def test_swapping_the_words_swaps_the_answer(engine):
    words = random.Random(0).sample(engine.networks.hypernyms.config.categories, 150)
    pairs = [
        (found.terms[0].text, kind.name) for found in engine.hypernyms(words, top_k=12) for kind in found.hypernyms[::4]
    ]
    for forth, back in zip(engine.entailment(pairs), engine.entailment([pair[::-1] for pair in pairs]), strict=True):
        assert back.relation == CONVERSE.get(forth.relation, forth.relation)
        swapped = {CONVERSE.get(name, name): chance for name, chance in back.probabilities.items()}
        assert forth.probabilities == pytest.approx(swapped, abs=0.005)


def test_the_relation_never_contradicts_entails():
    probabilities = (2 * torch.randn(5000, 7, generator=torch.Generator().manual_seed(0))).softmax(1)
    for relation, entails in zip(*(column.tolist() for column in verdicts(probabilities)), strict=True):
        assert (RELATIONS[relation] in ("hypernym", "synonym")) == (entails > 0.5)


def test_hypernyms_come_most_useful_first(engine):
    poodle, noise = engine.hypernyms(["poodle", "xqzzy"])
    names = [kind.name for kind in poodle.hypernyms]
    assert names[0] == "dog"
    assert "animal" in names
    assert not {"poodle", "entity"} & set(names)
    assert noise.hypernyms == []


@pytest.mark.parametrize("top_k", [1, 15, 80])
def test_top_k_gives_that_many_hypernyms(engine, top_k):
    assert [len(found.hypernyms) for found in engine.hypernyms(["dog", "justice"], top_k=top_k)] == [top_k] * 2


def test_candidates_are_scored_as_entailment_scores_them(engine):
    words, candidates = ["sneakers", "kombucha", "crane"], ["Footwear", "drinks", "bird", "power tool"]
    for word, found in zip(words, engine.hypernyms(words, candidates=candidates, top_k=4), strict=True):
        pairs = engine.entailment([(word, kind.name) for kind in found.hypernyms])
        assert [kind.score for kind in found.hypernyms] == pytest.approx([pair.entails for pair in pairs], abs=0.005)
    assert [found.hypernyms[0].name for found in engine.hypernyms(words, candidates=candidates)] == candidates[:3]


def test_candidates_over_http(client):
    body = {"words": ["hammer"], "candidates": ["fruit", {"text": "tool", "context": "a hand tool in the workshop"}]}
    assert [kind["name"] for kind in client.post("/hypernyms", json=body).json()["results"][0]["hypernyms"]] == ["tool"]


@pytest.mark.parametrize(
    ("candidates", "message"), [(["tool", ""], r"candidates\[1\]"), ([], "empty"), ("tool", "candidates")]
)
def test_bad_candidates_are_refused(engine, candidates, message):
    with pytest.raises(InputError, match=message):
        engine.hypernyms(["hammer"], candidates=candidates)


def test_an_explanation_follows_the_senses_that_the_pair_chose(engine):
    [plain] = engine.entailment([("crane", "bird")])
    [answer] = engine.entailment([("crane", "bird")], explain=True)
    assert plain.explanation is None
    assert "wading bird" in answer.explanation.glosses[0]
    assert {attribute.name for attribute in answer.explanation.shared} & {"has_feathers", "has_wings", "flies"}


def test_an_explanation_lists_the_attributes_that_moved_the_answer(engine):
    model, pair = engine.networks.entailment, ("trout", "bird")
    [answer] = engine.entailment([pair], explain=True)
    with torch.inference_mode():
        [effects] = model.attribute_effects(*(engine.networks.space.terms([word]) for word in pair))
    effect = dict(zip(model.config.attributes.names, effects.tolist(), strict=True))
    lacking = [effect[attribute.name] for attribute in answer.explanation.only_second]
    assert lacking
    assert lacking == sorted(lacking)
    assert max(lacking) < 0
    assert all(effect[attribute.name] > 0 for attribute in answer.explanation.shared)


def test_the_network_reads_the_attribute_layer_that_is_served(engine):
    model, served = (
        engine.bundle.network(*part) for part in (("entailment", EntailmentModel), ("attributes", AttributeModel))
    )
    vectors = engine.networks.space.terms(["otter", "kayak", "grief", "oat milk latte"]).vectors.clone()
    columns = list(map(list(served.config.types).index, model.config.attributes.names))
    assert torch.allclose(model.attribute_reader(vectors), served.probabilities(vectors)[:, columns], atol=1e-4)


def test_word_overlap_tells_a_head_from_a_modifier(engine):
    terms = engine.networks.space.terms(["steel garden spades", "spade", "spade handle grip", "tool"])
    compared = WordOverlap(terms).compare(np.array([[0, 2, 1], [1, 1, 3]]))
    kind, accessory, plain = (OverlapFeatures(*row.tolist()) for row in compared[0])
    assert (kind.same_head, kind.its_head_modifies, kind.all_repeated) == (1, 0, 1)
    assert (accessory.same_head, accessory.its_head_modifies) == (0, 1)
    assert not any(plain)


def test_a_listed_name_with_and_has_no_head(engine):
    terms = engine.networks.space.terms(["gin and tonic", "tonic"])
    [compared] = WordOverlap(terms).compare(np.array([[0], [1]]))[0]
    assert not OverlapFeatures(*compared.tolist()).same_head


def test_word_overlap_tells_a_rival_modifier_from_a_broader_one(engine):
    terms = engine.networks.space.terms(["trout pellets", "salmon food", "fish food"])
    rival, broader = (OverlapFeatures(*row) for row in WordOverlap(terms).compare(np.array([[0, 0], [1, 2]]))[0])
    assert (rival.modifier_above, broader.modifier_above) == (0, 1)
    assert rival.rival_cosine > broader.rival_cosine == 0


def test_only_an_unlisted_phrase_without_a_hint_has_its_senses_weighed_again(engine):
    terms = engine.networks.space.terms(["wireless speaker", "speaker", "wireless speaker (person)"])
    _, weights = terms.all_senses
    refitted = with_heads_refitted(weights, terms)
    assert (refitted[1:] == weights[1:]).all()
    assert refitted[0].sum() == pytest.approx(1)
    assert engine.networks.space.sense_ids[terms.rows[0, refitted[0].argmax()]] == "loudspeaker.n.01"


@pytest.mark.parametrize(
    ("term", "own", "rival"),
    [
        ("Senegalese", "African", "European"),
        ("Belgians", "European", "Asian"),
        ("Peruvian", "South American", "African"),
        ("Japanese woman", "Asian", "European"),
        ("Portugal", "European country", "Asian country"),
        ("Methodist", "Christian", "Muslim"),
        ("Shiite", "Muslim", "Buddhist"),
        pytest.param("Ukrainians", "European", "Asian", marks=NO_CONTINENT),
        pytest.param("Ghanaian", "African", "European", marks=NO_CONTINENT),
    ],
)
def test_no_one_is_of_a_rival_continent_or_faith(engine, term, own, rival):
    right, wrong = engine.entailment([(term, own), (term, rival)])
    assert right.entails > 0.5 > wrong.entails
    assert wrong.degree < 0.3


@pytest.mark.parametrize(
    "pair",
    [
        ("African bullfrog", "frog"),
        ("Moroccan footstool", "ottoman"),
        ("Japanese bamboo rod", "pole"),
        ("Italian porcelain", "china"),
        ("Brazil", "Portuguese speaking country"),
        ("Brazilian chef", "Italian restaurant worker"),
        pytest.param(
            ("Brazilian", "Portuguese speaker"),
            marks=pytest.mark.xfail(strict=True, reason="An origin is refused as any particular kind of person."),
        ),
        ("Nigerian American", "North American"),
    ],
)
def test_a_mention_of_another_continent_rules_nothing_out(engine, pair):
    assert engine.entailment([pair])[0].entails > 0.5


def test_no_word_is_the_rival_of_its_own_ancestor(engine):
    lexicon, entries_of = engine.networks.space, defaultdict(list)
    for entry in (groups := groups_by_entry(lexicon)):
        for candidate in lexicon.candidates_of(entry):
            entries_of[int(lexicon.on_host.sense[candidate])].append(entry)
    pairs = {
        (entry, other)
        for sense, entries in entries_of.items()
        for above in (sense, *lexicon.taxonomy.ancestors_of(sense))
        for entry, other in product(entries, entries_of.get(above, ()))
    }
    refused = {lexicon.forms[pair[1]] for pair in pairs if are_rivals(*map(groups.get, pair))}
    assert len(pairs) > 1000
    assert refused <= {"aboriginal", "aborigine"}  # which mean an Australian, and also any native
