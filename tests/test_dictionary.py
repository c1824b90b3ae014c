"""The senses that the dictionary part adds to WordNet, and what people usually mean by a word."""

import random

import pytest
import torch

from lexsem.models.api.results import Failure
from lexsem.models.engine import LexSem
from lexsem.models.glossary.table import Glossary
from lexsem.models.runtime.packing import pack_integers, unpack_integers
from lexsem.models.terms.definitions import Definitions, Lines
from lexsem.models.terms.roles import ROLES
from lexsem.models.terms.sense_ids import ADDED_ID, parse
from lexsem.models.terms.text import key
from lexsem.training.data import wiktionary
from lexsem.training.data.labels import table
from lexsem.training.dictionary import from_trees, from_wiktionary
from lexsem.training.dictionary.entries import Entry, shortened
from lexsem.training.dictionary.gather import hides_inflection
from lexsem.training.dictionary.merging import merge
from lexsem.training.dictionary.parents import Attacher


@pytest.fixture(scope="module")
def lexicon(engine):
    return engine.networks.space


@pytest.fixture(scope="module")
def wordnet_alone(engine):
    return engine.bundle.only("lexicon", "annotations").space()


def term(engine, word, **options):
    return engine.attributes([word], **options)[0].terms[0]


def kinds(engine, word):
    return [hypernym.name for hypernym in engine.hypernyms([word])[0].hypernyms]


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        *[("smartphones", "phone"), ("Ozempic", "drug"), ("Samsung", "company"), ("kimchi", "food")],
        *[("fumarole", "opening"), ("swan goose", "goose"), ("Opole", "city"), ("eavestrough", "gutter")],  # no label
    ],
)
def test_a_new_term_is_listed_under_its_kind(engine, word, kind):
    found = term(engine, word)
    assert (found.source, bool(ADDED_ID.fullmatch(found.sense))) == ("lexicon", True)
    assert engine.entailment([(word, kind)])[0].entails > 0.5


def test_a_new_sense_is_named_as_a_parent(engine):
    assert "cryptocurrency" in kinds(engine, "Monero")


def test_new_ids_round_trip_and_are_not_wordnets(engine, lexicon):
    ids = random.Random(0).sample(lexicon.sense_ids[len(lexicon.codes) :], 300)
    assert [answer.terms[0].sense for answer in engine.attributes(ids, top_k=1)] == ids
    assert not any(map(parse, ids))
    [failure] = engine.attributes(["tweet.n.x9"])
    assert isinstance(failure, Failure)
    assert failure.error.code == "unknown_sense"
    assert "tweet.n.x1" in failure.error.message


def test_wordnets_senses_and_entries_keep_their_rows_and_vectors(lexicon, wordnet_alone):
    assert lexicon.forms[: len(wordnet_alone.forms)] == wordnet_alone.forms
    assert all(lexicon.index[form] == entry for form, entry in wordnet_alone.index.items())
    for senses in torch.arange(len(wordnet_alone.table)).split(4096):
        assert torch.equal(lexicon.sense_vectors(senses), wordnet_alone.sense_vectors(senses))
    for form in "tweet", "spade", "apple":
        assert wordnet_alone.senses(wordnet_alone.read(form)).keys() <= lexicon.senses(lexicon.read(form)).keys()
    assert not lexicon.was_added("smartphone", or_redefined=True)


def test_every_new_noun_has_a_root_and_no_cycle(lexicon):
    first = len(lexicon.codes)
    above = lexicon.taxonomy.above[first:]
    is_noun = torch.tensor([".n.x" in name for name in lexicon.sense_ids[first:]])
    assert ((above >= 0) & (above < first)).any(1)[is_noun].all()
    assert not (above[:, 1:] == above[:, :1]).any()


@pytest.mark.parametrize(
    ("word", "sense"),
    [
        *[("Apple", "apple.n.x1"), ("apple", "apple.n.01"), ("Python", "python.n.x1"), ("python", "python.n.01")],
        *[("egg", "egg.n.02"), ("kite", "kite.n.03"), ("ruler", "rule.n.12"), ("menu", "menu.n.01")],
        *[("tablet", "tablet.n.x1"), ("china", "china.n.02"), ("China", "china.n.01")],
        *[("cell phone", "cellular_telephone.n.01"), ("overalls", "overall.n.01"), ("flip flops", "flip-flop.n.02")],
        ("cleans", "clean.v.01"),
        ("python (language)", "python.n.x1"),
        ({"text": "cloud", "context": "We back up the database to the cloud every night."}, "cloud.n.x1"),
    ],
)
def test_a_word_takes_the_sense_that_people_mean(engine, word, sense):
    assert term(engine, word).sense == sense


def test_only_a_label_lets_a_new_sense_displace_an_old_one(lexicon, wordnet_alone):
    labelled = {key(form) for name in ("usual_senses", "usual_senses_frequent") for form, _ in table(name)}
    usual = lexicon.usual_candidates[: len(wordnet_alone.forms), 0]
    displaced = (lexicon.rows(usual) >= len(lexicon.codes)).nonzero()[:, 0].tolist()
    lemmas = {lexicon.forms[lexicon.lemma[usual[entry]]] for entry in displaced}
    assert "tweet" in lemmas
    assert lemmas <= labelled


def test_a_glossary_goes_on_top(engine, tmp_path):
    (tmp_path / "terms.csv").write_text("term,kind,sense\nZorvex,smartphone,\ncloud,,cloud.n.x1\ntweet,song,\n")
    own = LexSem(engine.bundle, device="cpu", glossary=Glossary.read(tmp_path / "terms.csv"))
    assert own.entailment([("Zorvex", "telephone")])[0].entails > 0.5
    found = [term(own, word) for word in ("clouds", "tweet", "tweet.n.x1", "tweet.n.01", "kimchi")]
    assert [(each.sense, each.source) for each in found] == [
        ("cloud.n.x1", "glossary"),
        ("tweet.n.glossary", "glossary"),
        ("tweet.n.x1", "lexicon"),
        ("tweet.n.01", "lexicon"),
        ("kimchi.n.x1", "lexicon"),
    ]


@pytest.mark.parametrize(
    ("word", "role"), [("Yorkshireman", "group"), ("asylum seeker", "group"), ("scumbag", "insult"), ("udon", "other")]
)
def test_a_new_sense_has_its_role(lexicon, word, role):
    assert ROLES[lexicon.usual_roles[lexicon.read(word).entry]] == role


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        *[("happy", "feeling"), ("spicy", "taste property"), ("triangular", "shape"), ("tiny", "size")],
        *[("enormous", "size"), ("lukewarm", "temperature"), ("stroll", "walk")],
    ],
)
def test_an_adjective_or_a_verb_has_kinds(engine, word, kind):
    assert kind in kinds(engine, word)


def test_similarity_and_entailment_read_a_pair_alike(engine):
    pairs = [("date", "fruit"), ("bass", "fish"), ("orange", "color"), ("pitcher", "jug"), ("Arab", "horse")]
    pairs += [("python", "language"), ("yam fryer", "oven"), ("犬", "dog")]
    first, second = (
        [[each.sense for each in answer.terms] for answer in task(pairs)]
        for task in (engine.similarity, engine.entailment)
    )
    assert first == second
    assert first[0][0] == "date.n.08"


def test_no_tested_name_is_added(data, lexicon, wordnet_alone):
    tested = from_trees.tested_forms() | {key(row[0]) for row in table("definitions_test")}
    assert [form for form in tested & lexicon.index.keys() if not wordnet_alone.find(form)[0]] == []


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("A small boat (of wood (oak)). It floats.", "a small boat"),
        ("Italian flatbread. [from 19th c.]", "Italian flatbread"),
        (f"A tool {'so long ' * 9}and thin, {'used often ' * 9}", f"a tool {'so long ' * 9}and thin"),
    ],
)
def test_a_definition_is_cut_to_a_gloss(definition, expected):
    assert shortened(definition) == expected


def test_wiktionarys_offensive_outdated_and_grammatical_words_are_left_out(wordnet_alone, monkeypatch):
    rows = [
        ("zorb", "n", "A ball for rolling in."),
        ("zorb", "n", "(obsolete) A cheese."),
        ("blarg", "n", "A kind of fish."),
        ("blarg", "n", "(ethnic slur) A foreigner."),
        ("whither", "n", "The place to which."),
        ("whither", "adv", "To where."),
        ("cloud", "n", "(computing) Servers on the Internet."),
        ("cloud", "n", "A mass of water drops."),
    ]
    definitions = [wiktionary.Definition(word, pos, *wiktionary.split_labels(text), 5) for word, pos, text in rows]
    monkeypatch.setattr(wiktionary, "definitions", lambda: definitions)
    assert [entry.text for entry in from_wiktionary.entries(wordnet_alone)] == [
        "zorb: a ball for rolling in",
        "cloud: servers on the Internet",
    ]


def test_a_rare_word_does_not_take_a_common_words_plural(wordnet_alone):
    assert hides_inflection(wordnet_alone, "tomatoe", "n")
    assert not hides_inflection(wordnet_alone, "zorb", "n")


def test_entries_are_merged_and_attached(data, wordnet_alone):
    def vector(name):
        return wordnet_alone.gloss_vectors(torch.tensor(wordnet_alone.sense_ids.index(name)))

    drafts = [
        (Entry(("dog",), "a domestic canine", "wiktionary"), "dog.n.01"),
        (Entry(("zorb",), "a large crane that wades in marshes", "wiktionary"), "heron.n.02"),
        (Entry(("zorblet",), "a young zorb", "wiktionary"), "heron.n.02"),
        (Entry(("zrb",), "abbreviation of zorb", "wiktionary", same_as="zorb"), "heron.n.02"),
    ]
    entries, vectors = [entry for entry, _ in drafts], torch.stack([vector(name) for _, name in drafts])
    merged, first = merge(wordnet_alone, entries, vectors), len(wordnet_alone.table)
    assert (merged.ids, merged.synonyms) == (["zorb.n.x1", "zorblet.n.x1"], [(entries[3], first)])
    parents = Attacher(wordnet_alone, entries[1:3], merged.ids).parents(vectors[1:3])
    assert parents == [wordnet_alone.sense_ids.index("crane.n.05"), first]


def test_definitions_are_found_by_sense_in_every_part():
    definitions = Definitions([Lines("café\nslur\n".encode()), ["two\nlines"]], {1: "reworded"})
    assert list(definitions) == [definitions[sense] for sense in range(4)] == ["café", "reworded", "", "two\nlines"]


def test_integers_survive_packing():
    values = torch.randint(-(2**31), 2**31 - 1, (1000,), generator=torch.Generator().manual_seed(0)).int()
    assert torch.equal(unpack_integers(pack_integers(values)), values)
