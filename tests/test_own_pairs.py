import copy
import random

import pytest

from lexsem import LexSem
from lexsem.models.entailment.judgement import UNRELATED
from lexsem.models.errors import DataError
from lexsem.training.pipeline import adapt
from lexsem.training.user import pairs as own_pairs

TOOLS = ["hammer", "wrench", "chisel", "pliers", "screwdriver", "drill", "mallet", "crowbar", "trowel", "rasp"]
TOOLS += ["hacksaw", "spanner", "awl", "hatchet", "shovel", "rake", "hoe", "pickaxe", "clamp", "sander"]
FOODS = ["apple", "bread", "cheese", "carrot", "pasta", "yogurt", "banana", "rice", "soup", "butter"]


def write(path, rows, header="word1,word2,label"):
    path.write_text("\n".join([header, *(",".join(row) for row in rows)]))
    return path


def shop_pairs():
    """A shop whose aisle for tools is called `garage`."""
    rows = [(word, "garage", "yes") for word in TOOLS] + [(word, "garage", "no") for word in FOODS]
    return random.Random(0).sample(rows, len(rows))


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """The held-out F1, and the engine."""
    folder = tmp_path_factory.mktemp("shop")
    path = write(folder / "pairs.csv", shop_pairs())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEXSEM_DATA", str(folder / "no data sets"))
        f1, _ = adapt("entailment", folder / "bundle", lambda run: own_pairs.train(run, path))
    return f1, LexSem.load(folder / "bundle")


def test_adapting_learns_the_users_categories_and_keeps_the_rest(engine, adapted):
    f1, shop = adapted
    assert f1.value > f1.baseline_value + 0.5
    new = [("jigsaw (tool)", "garage"), ("lettuce", "garage")]
    assert engine.entailment(new)[0].entails < 0.5
    answers = shop.entailment([*new, ("poodle", "dog"), ("wheel", "car"), ("hammer", "tool")])
    assert [answer.entails > 0.5 for answer in answers] == [True, False, True, False, True]


@pytest.mark.xfail(strict=True, reason="Nothing links the category to the tool's sense, so the puzzle's is taken.")
def test_an_adapted_category_takes_a_word_in_its_less_usual_sense(adapted):
    assert adapted[1].entailment([("jigsaw", "garage")])[0].entails > 0.5


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("saw", "garage", "maybe"), "row 32.*'maybe'"),
        (("saw", "", "yes"), "row 32"),
        (("saw.n.99", "garage", "yes"), "row 32.*no sense"),
        (("Hammer", "garage", "no"), "row 32.*opposite"),
    ],
)
def test_an_unusable_row_is_reported_by_number(tmp_path, engine, extra, message):
    with pytest.raises(DataError, match=message):
        own_pairs.read_pairs(write(tmp_path / "pairs.csv", [*shop_pairs(), extra]), engine.networks.space)


def test_too_few_pairs_are_refused(tmp_path, engine):
    with pytest.raises(DataError, match="at least 20"):
        own_pairs.read_pairs(write(tmp_path / "pairs.csv", shop_pairs()[:5]), engine.networks.space)


def test_a_network_that_adapting_makes_worse_is_kept_as_it_was(tmp_path, engine, monkeypatch, caplog):
    def spoil(base, *_):
        model = copy.deepcopy(base)
        model.network.semantic_layer.output.bias.data[UNRELATED] += 30
        return model

    monkeypatch.setattr(own_pairs, "adapt", spoil)
    monkeypatch.setattr(own_pairs, "replay_set", lambda *_: None)
    path = write(tmp_path / "pairs.csv", [(word, "tool", "yes") for word in TOOLS] + [(w, "tool", "no") for w in FOODS])
    f1, _ = adapt("entailment", tmp_path / "bundle", lambda run: own_pairs.train(run, path))
    assert (f1.value > 0.8, f1.baseline, f1.baseline_value) == (True, "adapted, and discarded", 0)
    assert "keeps the network that it had" in caplog.text
    pairs = [("jigsaw", "tool"), ("poodle", "dog"), ("wheel", "car")]
    assert LexSem.load(tmp_path / "bundle", device="cpu").entailment(pairs) == engine.entailment(pairs)
