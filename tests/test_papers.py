import json
from collections import Counter

import pytest
import torch

from lexsem.models.bundle import Bundle, Record
from lexsem.models.engine import LexSem
from lexsem.models.errors import InputError
from lexsem.models.papers.compounds import Paraphraser, SequenceConfig, label_weight
from lexsem.models.papers.word2attr import LayerConfig, Word2Attr, WordLayer
from lexsem.training import recipe
from lexsem.training.data import compounds, norms, similarity, wordnet
from lexsem.training.data.exclusions import held_out
from lexsem.training.entailment import hypernyms
from lexsem.training.paper import paraphrase as paper
from lexsem.training.paper import vectors, word2attr
from lexsem.training.paper.reproduce.command import reproduce
from lexsem.training.paper.reproduce.report import Findings, Report
from lexsem.training.paper.reproduce.word2attr import agreement
from lexsem.training.paraphrase import templates
from lexsem.training.pipeline import train_part

needs_wordnet = pytest.mark.skipif(not (wordnet.folder() / "index.sense").is_file(), reason="WordNet is not installed")


@pytest.fixture(scope="module")
def vector_file(data, tmp_path_factory):
    """Random vectors for some of the data sets' words."""
    words = {concept.word for concept in norms.visa()} | {pair.word1 for pair in similarity.men()} | {"office"}
    words |= {word for part in ("train", "test") for compound in compounds.semeval2013(part) for word in compound}
    rows = torch.randn(len(words), 12, generator=torch.Generator().manual_seed(0)).tolist()
    path = tmp_path_factory.mktemp("vectors") / "random.txt"
    lines = [" ".join([word.replace(" ", "_"), *map(str, row)]) for word, row in zip(sorted(words), rows, strict=True)]
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def brief(data, monkeypatch):
    """One step for each network, and few compounds to score."""

    def fit(model, name, *, batches, **settings):
        recipe.fit(model, name, batches=lambda: batches()[:1], **settings | {"epochs": 1})

    held_out()
    few = {part: dict(list(compounds.semeval2013(part).items())[:12]) for part in ("train", "test")}
    monkeypatch.setattr(compounds, "semeval2013", few.get)
    monkeypatch.setattr(compounds, "corpus_phrases", dict)
    for module in (word2attr, paper):
        monkeypatch.setattr(module, "fit", fit)


def test_the_paper_preset_normalises_its_input():
    layer, words = WordLayer(LayerConfig(dimensions=4, outputs=3, hidden=8, l1_input=True)), torch.randn(2, 4)
    assert torch.allclose(layer(words), layer(7 * words), atol=1e-5)


@pytest.mark.parametrize("inputs", ["a", "f+a", "f"])
def test_the_relation_loss_reaches_the_attribute_layer_only_through_attributes(inputs):
    network = Word2Attr(LayerConfig(dimensions=4, outputs=3, hidden=8), inputs=inputs, hidden=5, outputs=3)
    network(*torch.randn(2, 6, 4))[0].sum().backward()
    assert (network.attribute_layer.layers[0].weight.grad is not None) == ("a" in inputs)


def test_w_l_pools_between_the_label_and_the_nouns():
    network = Paraphraser(SequenceConfig(dimensions=4, outputs=3, lstm=6, hidden=5, input_dropout=0, dropout=0))
    network.perceptron = torch.nn.Identity()
    words = torch.randn(3, 1, 4)
    modifier, label, head = network.lstm(6 * words.transpose(0, 1))[0][0]
    assert torch.allclose(network(*words, torch.tensor([0.2]))[0], 0.4 * modifier + 0.2 * label + 0.4 * head, atol=1e-6)
    assert label_weight(torch.tensor([0, 5, 10])).tolist() == pytest.approx([0.9933, 0.5, 0.0067], abs=1e-4)


def test_words_without_training_norms_take_their_categorys_mean():
    attributes = torch.tensor([[1.0, 0, 0], [1, 1, 0], [0, 0, 1]])
    train, held = torch.tensor([0, 1]), torch.tensor([2])
    data = word2attr.Norms(["cat", "dog", "fox"], None, attributes, torch.zeros(3).long(), train, held, [], ["animals"])
    words = word2attr.Pairs(["dog", "fox", "yak"], torch.ones(3, 1), None, None)
    targets = word2attr.attribute_targets(data, torch.nn.Identity(), words)
    assert targets.tolist() == [[1, 1, 0], [1, 0.5, 0], [1, 0.5, 0]]


def test_agreement_is_averaged_over_words():
    scores = agreement(torch.tensor([[True, True], [False, False]]), torch.tensor([[1.0, 0], [1, 1]]))
    assert scores == pytest.approx({"P": 0.25, "R": 0.5, "F1": 1 / 3, "Attributes": 1})


def test_ranks():
    assert paper.ranks({("a", "b"): Counter(x=5, y=2, z=2, w=1)}, "nc-wise") == [{"x": 0, "y": 1, "z": 1, "w": 2}]
    [overall] = paper.ranks({("a", "b"): Counter({str(n): n for n in range(1, 111)})}, "overall")
    assert Counter(overall.values()) == {0: 40, 5: 60, 10: 10}
    assert overall["110"] == 0


@needs_wordnet
def test_templates():
    assert templates.from_paraphrase("Accidents happened by a car", "car", "accident") == "H happened by M"
    assert templates.from_paraphrase("a crash of cars", "car", "accident") is None
    assert list(map(templates.from_verb, ["be made of", "carry"])) == ["H made of M", "H that carries M"]
    assert templates.recurring({1: Counter(x=1, y=9), 2: Counter(x=1)}) == {1: {"x": 1}, 2: {"x": 1}}


def test_a_report_sets_seeds_beside_the_published_figure():
    seeds = [Findings({"T": {"ours": {"F1": value, "Pairs": 7}}}, {}) for value in (0.5, 0.7)]
    report = Report(seeds, {"T": {"ours": {"F1": 0.65}, "theirs": {"F1": 0.4}}}, {"f1": ("T", "ours", "F1")})
    assert "| ours | 0.600 ± 0.141 (0.65) | 7 |\n| theirs | (0.4) |  |" in report.markdown()
    assert report.json()["headline"] == pytest.approx({"f1": 0.6})


def test_bad_options_are_refused_before_the_vectors_are_read(tmp_path):
    for name, options, cause in [
        ("word2attr", {"seeds": 0}, "at least 1"),
        ("word2attr", {"json": tmp_path / "absent" / "out.json"}, "cannot be written"),
        ("word2attr", {"json": tmp_path}, "cannot be written"),
        ("word2attr", {"plot": tmp_path / "out.png"}, "no plot"),
        ("paraphrase", {"plot": tmp_path / "out"}, ".png"),
    ]:
        with pytest.raises(InputError, match=cause):
            reproduce(name, tmp_path / "absent.txt", **options)


@needs_wordnet
def test_reproduce_word2attr(vector_file, brief, tmp_path):
    printed = reproduce("word2attr", vector_file, json=tmp_path / "out.json")
    assert "| VisA | 506 (506) | 404 (404) | 102 (102) |" in printed
    assert "| MEN | 2005 (2005) | 101 (101) |" in printed
    assert "| gold VisA | 0.698 (0.69) | 0.593 (0.59) |" in printed
    assert list(json.loads((tmp_path / "out.json").read_text())["headline"]) == ["semsim", "vissim", "men", "simlex"]


@needs_wordnet
def test_reproduce_paraphrase(vector_file, brief, tmp_path):
    printed = reproduce("paraphrase", vector_file, json=tmp_path / "out.json", plot=tmp_path / "figure.png")
    assert "| Tratz training compounds | 14093 (14093) |" in printed
    headline = json.loads((tmp_path / "out.json").read_text())["headline"]
    assert list(headline) == ["isomorphic", "non_isomorphic", "constant_isomorphic"]
    assert headline["isomorphic"] < headline["constant_isomorphic"]  # one step teaches nothing
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


@needs_wordnet
def test_a_bundle_from_word_vectors_answers_every_task(vector_file, brief, tmp_path, monkeypatch):
    kinds = [("dog", ["animal"]), ("desk", ["table"]), ("apple", ["fruit", "food"])]
    monkeypatch.setattr(hypernyms, "hypernym_lists", lambda _: (kinds, kinds))
    bundle = Bundle()
    bundle.put("vectors", vectors.read(vector_file), Record())
    recipes = word2attr.train_attributes, word2attr.train_entailment, hypernyms.train, paper.train
    for name, part in zip(["attributes", "entailment", "hypernyms", "paraphrase"], recipes, strict=True):
        train_part(recipe.Run(bundle, "paper"), name, part)
    bundle.write(tmp_path / "bundle", "")
    engine = LexSem.load(tmp_path / "bundle")
    assert [len(answer.attributes) for answer in engine.attributes(["dog", "xqzzy"], top_k=3)] == [3, 0]
    assert 0 < engine.entailment([("dog", "cat")])[0].entails < 1
    assert len(engine.hypernyms(["cat"], top_k=1)[0].hypernyms) == 1
    assert all("desk" in found.text for found in engine.paraphrase(["office desk"], top_k=3)[0].paraphrases)
