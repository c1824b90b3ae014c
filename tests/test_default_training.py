"""Each default recipe from end to end: a sliver of its data, a few steps, stand-in teachers and a simulated GPU.

Test items are planted in the sources, beside others that must get through, to show that the exclusions remove them.
"""

from itertools import islice
from types import SimpleNamespace

import pytest
import torch

from lexsem import LexSem
from lexsem.models.bundle import Bundle
from lexsem.models.terms.roles import ROLES
from lexsem.training import recipe
from lexsem.training.attributes import default as attributes
from lexsem.training.attributes import listed, properties, similarity, targets
from lexsem.training.data import compounds, features, glossary, labels, norms, pairs, wordnet
from lexsem.training.data.exclusions import held_out, held_out_from_pairs
from lexsem.training.data.near_misses import TREES
from lexsem.training.data.similarity import simlex
from lexsem.training.entailment import default as entailment
from lexsem.training.entailment import (
    degree,
    fine_tuning,
    hypernyms,
    joint,
    near_misses,
    pair_sources,
    people,
    rivals,
    unlisted_negatives,
    wordnet_pairs,
)
from lexsem.training.paraphrase import default as paraphrase
from lexsem.training.paraphrase import evidence, literalness, nouns, relations, single_compounds, wording
from lexsem.training.pipeline import train_part
from tests.simulated_gpu import CUDA, simulating

pytestmark = pytest.mark.skipif(not wordnet.folder().is_dir(), reason="WordNet is not installed")


def sliver(rows, count):
    """About `count` rows of a list or a dict, evenly spread."""
    step = max(1, len(rows) // count)
    return dict(list(rows.items())[::step]) if isinstance(rows, dict) else rows[::step]


class Shrinker:
    def __init__(self, monkeypatch):
        self.set = monkeypatch.setattr
        held_out_from_pairs()  # cached now, from the whole sets

    def source(self, module, name, count, planted=None):
        whole = getattr(module, name)

        def few(*arguments, **options):
            rows = sliver(whole(*arguments, **options), count)
            return rows if planted is None else rows | planted if isinstance(rows, dict) else rows + planted

        self.set(module, name, few)

    def tables(self, module, count, **planted):
        self.set(module, "table", lambda name: sliver(labels.table(name), count) + planted.get(name, []))

    def training(self, *modules):
        def fit(model, name, *, batches, **settings):
            recipe.fit(model, name, batches=lambda: islice(batches(), 2), **settings | {"epochs": 1})

        for module in modules:
            self.set(module, "fit", fit)

    def watch(self, module, name):
        """The arguments and the result of each call."""
        function, calls = getattr(module, name), []

        def watched(*arguments):
            calls.append(SimpleNamespace(arguments=arguments, result=function(*arguments)))
            return calls[-1].result

        self.set(module, name, watched)
        return calls


@pytest.fixture
def shrink(data, monkeypatch):
    return Shrinker(monkeypatch)


def trained(**recipes):
    """An engine with these parts trained afresh."""
    run, shipped = recipe.Run(Bundle.read()), Bundle.read().records
    with simulating("H100") as gpu:
        for name, train in recipes.items():
            train_part(run, name, train, CUDA)
    assert gpu.counts["operations"]
    assert not gpu.counts["float16 LSTMs"]
    for name in recipes:
        assert run.bundle.records[name].sha256 != shipped[name].sha256
        assert all(tensor.isfinite().all() for tensor in run.bundle.tensors[name].values())
    return LexSem(run.bundle, device="cpu")


def test_attributes(shrink, engine):
    test_term = next(row[0] for row in labels.table("modern_test") if engine.senses(row[0]) == {})
    test_pair, kept = simlex()[0].words, ["walrus", "solar lantern"]
    assert not held_out().allows_term("sport")
    shrink.source(norms, "visa", 30)
    shrink.source(norms, "mcrae_x_things", 30)
    shrink.source(norms, "gajbhiye", 100, [("sport", "fun")])
    shrink.source(norms, "brysbaert", 50, {"sport": 4.0, kept[0]: 5.0})
    shrink.source(glossary, "entries", 10, [glossary.Entry(term, "device") for term in (test_term, kept[1])])
    shrink.source(features, "feature_norms", 60, [features.FeatureList("sport", "", "noun", ["is fun"], [])])
    shrink.source(features, "conceptnet", 30)
    shrink.set(listed, "defined_colours", lambda lexicon: ())
    shrink.source(similarity, "men", 30)
    shrink.tables(similarity, 30, similarity=[[*test_pair, "5", "5"], ["walrus", "narwhal", "7", "6"]])
    phrases = sliver(targets.phrases(), 20)
    shrink.set(targets, "phrases", lambda: phrases)
    shrink.set(targets, "RANDOM_SENSES", 20)
    shrink.set(targets, "KINDS_PER_CLASS", 0)
    shrink.set(similarity, "COMMON_WORDS", 200)
    shrink.set(similarity, "embed", lambda words: torch.randn(len(words), 256))
    shrink.training(attributes, properties)
    made, compared = shrink.watch(attributes, "targets"), shrink.watch(similarity, "compare")

    new = trained(attributes=attributes.train)

    vectors = recipe.Run(engine.bundle).vectors([*kept, test_term, "sport"])
    assert (torch.cdist(vectors, made[0].result.vectors).amin(1) < 0.02).tolist() == [True, True, False, False]
    batches = [[reading.text for reading in call.arguments[1].readings] for call in compared]
    rated = [pair for words in batches for pair in zip(words, words[len(words) // 2 :], strict=False)]
    assert ("walrus", "narwhal") in rated
    assert all(held_out().allows_pair(*pair) for pair in rated)
    assert len(new.attributes(["otter"], top_k=3)[0].attributes) == 3
    near, far = new.similarity([("dog", "wolf"), ("dog", "justice")])
    assert near.semantic > far.semantic


def test_entailment_and_hypernyms(shrink):
    test_pair = next(pair for pair in pairs.hyperlex("random", "test") if pair.relation == "hypernym").words
    kept = "kayak", "watercraft"
    planted = [glossary.Word(word, [hypernym], [], [], [], []) for word, hypernym in (test_pair, kept)]
    shrink.source(glossary, "words", 150, planted)
    shrink.source(glossary, "entries", 20)
    shrink.source(glossary, "categories", 3)
    shrink.source(glossary, "memberships", 5)
    shrink.source(pairs, "semeval2018", 20)
    shrink.source(pairs, "hyperlex", 60)
    shrink.source(norms, "gajbhiye", 50)
    shrink.source(compounds, "tratz", 60)
    shrink.tables(pair_sources, 4)
    shrink.set(unlisted_negatives, "meaningless_words", lambda *_: ["blorpet", "40417"])
    sample, nearest = wordnet_pairs.sample, unlisted_negatives.nearest_categories
    categories = sorted({row[1] for row in labels.table("modern_dev")})  # a sliver has too few common ones
    shrink.set(wordnet_pairs, "zipf_frequency", lambda *_: 3)
    shrink.set(wordnet_pairs, "sample", lambda *arguments: islice(sample(*arguments), 200))
    shrink.set(unlisted_negatives, "PHRASES", 200)
    for name in "from_definitions", "at_random":
        source = getattr(wordnet_pairs, name)
        shrink.set(wordnet_pairs, name, lambda *arguments, source=source: islice(source(*arguments), 200))
    shrink.set(near_misses, "joined_names", lambda lexicon, every=near_misses.joined_names: islice(every(lexicon), 50))
    shrink.set(
        unlisted_negatives,
        "nearest_categories",
        lambda lexicon, terms, _, rng, **options: nearest(lexicon, terms, categories, rng, **options),
    )
    shrink.set(hypernyms, "CATEGORIES", 60)
    few = {role: ["Welshman", "tyrant", "plumber"] for role in ROLES}
    shrink.set(people, "common_words", lambda *_: few)
    shrink.set(people, "REPLAYED", 100)
    shrink.tables(people, 10)
    shrink.tables(near_misses, 5)
    shrink.tables(rivals, 2)
    shrink.set(near_misses, "TREES", {name: lambda part, tree=tree: tree(part)[:400] for name, tree in TREES.items()})
    for name, count in ("DISEASES", 10), ("TITLES", 10), ("SENSES", 10), ("NEAREST", 3):
        shrink.set(near_misses, name, count)
    shrink.set(hypernyms, "SCREEN_FORMS", 10)
    shrink.set(hypernyms, "every_entry", lambda lexicon, every=hypernyms.every_entry: every(lexicon)[:10])
    shrink.training(entailment, degree, fine_tuning, joint, hypernyms)
    featurised = [shrink.watch(module, "featurise") for module in (entailment, degree, people)]
    lists = shrink.watch(hypernyms, "hypernym_lists")

    new = trained(entailment=entailment.train, hypernyms=hypernyms.train)

    labelled = {pair.words for calls in featurised for call in calls for pair in call.arguments[2]}
    named = {(term, name) for part in lists[0].result for term, names in part for name in names}
    for learned in labelled, named:
        assert kept in learned
        assert all(held_out_from_pairs().allows_pair(*pair) for pair in learned)
    assert new.bundle.records["attributes"].sha256 != Bundle.read().records["attributes"].sha256
    assert 0 < new.entailment([("otter", "animal")])[0].entails < 1
    assert len(new.hypernyms(["otter"], top_k=3)[0].hypernyms) == 3


def test_paraphrase(shrink, engine):
    test_compound, kept = next(iter(compounds.semeval2013("test"))), ("oak", "ladder")
    planted = [[*compound, "made of, that is"] for compound in (test_compound, kept)]
    for module in evidence, relations:
        shrink.tables(module, 15, compound_paraphrases=planted)
    shrink.tables(literalness, 20, compound_literalness=[[*test_compound, "4"], [*kept, "4"]])
    shrink.tables(wording, 40)
    shrink.source(compounds, "tratz", 100)
    shrink.source(compounds, "semeval2013", 20)
    shrink.source(compounds, "semeval2010", 10)
    shrink.source(compounds, "corpus_phrases", 20)
    net = wordnet.read()
    few_glosses = SimpleNamespace(synsets=sliver(net.synsets, 1500), senses=net.senses, counts=net.counts)
    shrink.set(evidence, "wordnet", SimpleNamespace(read=lambda: few_glosses))
    single = [[*compound, "made of M|that is a M", "of M", "that eats M"] for compound in (test_compound, kept)]
    shrink.tables(single_compounds, 100, compound_readings=single)
    shrink.set(evidence, "common_nouns", lambda _: ["oak", "steel", "gate", "rope", "pine"] * 4)
    words = sliver(sorted(engine.networks.paraphrase.nouns.rows), 300)
    shrink.set(nouns, "word_vectors", lambda _: (words, torch.randn(len(words), 160)))
    shrink.set(wording, "MIN_FREQUENCY", 5.3)
    shrink.set(literalness, "TRANSPARENT", 20)
    shrink.training(paraphrase, relations, wording)
    read = [shrink.watch(relations, "compound_vectors"), shrink.watch(literalness, "compound_terms")]
    read += [shrink.watch(paraphrase, "network_inputs"), shrink.watch(wording, "served_nouns")]

    new = trained(paraphrase=paraphrase.train)

    for calls in read:
        learned = {compound for call in calls for compound in next(a for a in call.arguments if type(a) is list)}
        assert kept in learned
        assert all(held_out().allows_compound(*compound) for compound in learned)
    paraphrases = new.paraphrase(["steel gate"], top_k=3)[0].paraphrases
    assert ["gate" in found.text and "steel" in found.text for found in paraphrases] == [True] * 3
