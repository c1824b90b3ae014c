"""The encoder's objectives and the classifier's recipe, for a few steps on a sliver of data."""

import random

import pytest
import torch

from lexsem.models.terms.context import passage
from lexsem.training.data import categories, sense_examples, trees
from lexsem.training.data.categories import Category
from lexsem.training.data.exclusions import Exclusions
from lexsem.training.data.sense_examples import SenseExample
from lexsem.training.device import training_on
from lexsem.training.recipe import Run
from lexsem.training.retrieval import classifier
from lexsem.training.terms import encoder, objectives, training_set
from lexsem.training.terms.student import Student
from lexsem.training.terms.training_set import TermTargets
from tests.simulated_gpu import CUDA, simulating

SHELVES = [
    Category((["Mugs"], ["Drinkware"], ["Kitchen"]), ["blue *mug* 12oz", "travel *tumbler*"]),
    Category((["Drills"], ["Power Tools"], ["DIY"]), ["18V *drill*", "hammer *drill* kit"]),
]


def test_every_objective_trains_the_student_on_a_gpu(engine, monkeypatch):
    monkeypatch.setattr(training_set, "embed", lambda texts, name: torch.eye(len(texts), 384))
    lexicon = engine.bundle.space()
    student = lexicon.encoder = Student(lexicon.encoder.config.model_copy(update={"layers": 1}))
    student.pieces = engine.networks.space.encoder.pieces
    torch.nn.init.normal_(student.table)
    before = {name: weights.detach().clone() for name, weights in student.named_parameters()}
    terms = TermTargets(["walrus", "toy car"], torch.randn(2, lexicon.dimensions), torch.ones(2))
    crane = SenseExample("crane", "The crane lifted steel.", int(lexicon.sense[lexicon.read("crane.n.04").candidate]))
    sorting = objectives.Sorting(SHELVES, random.Random(0))
    losses = [
        lambda: objectives.term_loss(lexicon, terms, 2) + objectives.sense_loss(lexicon, [crane]),
        lambda: objectives.text_loss(student, ["is wet"]) + sorting.loss(student, 1),
    ]
    with simulating("H100") as gpu, training_on(CUDA):
        encoder.tune(lexicon, "test", losses, steps=2, rate=1e-3)
    assert gpu.counts["operations"]
    assert [name for name, weights in student.named_parameters() if torch.equal(weights, before[name])] == []
    texts = ["blue mug", "is wet"]
    assert torch.cosine_similarity(student.rounded().text_vectors(texts), student.text_vectors(texts)).min() > 0.95


def test_test_terms_and_compounds_are_never_drawn():
    texts = ["walrus", "sport", "olive oils", "olive tree"]
    excluded = Exclusions.of(terms=["sports"], compounds=[("olive", "oil")])
    assert training_set.joined([TermTargets(texts, torch.ones(4, 2), torch.ones(4))], excluded).rates.tolist() == [
        1,
        0,
        0,
        1,
    ]


def test_no_tested_category_or_document_trains(data):
    tested = {node.name.lower() for node in trees.shopify("test")}
    trained = categories.model_labelled("shops", "train") + categories.products()
    assert tested.isdisjoint(name.lower() for category in trained for name in category.names[0])
    assert (len(sense_examples.tagged_nouns("dev")), len(sense_examples.tagged_nouns("test"))) == (159, 4141)


@pytest.mark.parametrize("length", [3, 40, 41, 200])
def test_a_passage_holds_its_term_and_is_shared_by_neighbours(length):
    words = [f"w{at}x" for at in range(length)]
    passages = [passage(word, " ".join(words)) for word in words]
    assert [found.words[found.term.start] for found in passages] == words
    assert len({found.words for found in passages}) <= max(1, length // 20)


def test_the_classifier_trains(data, engine, monkeypatch):
    monkeypatch.setattr(classifier, "TRIALS", {"shops": 2, "trades": 2, "jobs": 2})
    monkeypatch.setattr(classifier, "GROUPS", 64)
    monkeypatch.setattr(classifier, "CATEGORY_STEP", 80)
    monkeypatch.setattr("lexsem.training.retrieval.trials.MOST_LABELS", 40)
    run = Run(engine.bundle)
    run.space = engine.networks.space
    examples, untrained = classifier.gather(run)
    trained = classifier.fitted(examples, untrained)
    unweighted = type(trained)(trained.config)
    assert sum(classifier.loss(trained, each) for each in examples) < sum(
        classifier.loss(unweighted, each) for each in examples
    )
