import pytest
import torch

from lexsem.models.bundle import Bundle
from lexsem.models.errors import DataError
from lexsem.models.paraphrase.model import ParaphraseModel
from lexsem.training import teachers
from lexsem.training.data.sources import DATA_SETS
from lexsem.training.pipeline import adapt, train_part
from lexsem.training.recipe import Run, Trained, fit


def test_training_stops_early_and_keeps_the_best_epoch():
    model, scores, weights = torch.nn.Linear(1, 1), iter([1, 3, 2, 2, 9]), []

    def quality():
        weights.append(model.weight.item())
        return next(scores)

    fit(
        model,
        "test",
        batches=lambda: [torch.ones(1)],
        loss=lambda x: model(x).sum(),
        quality=quality,
        epochs=9,
        patience=2,
    )
    assert len(set(weights)) == 4
    assert model.weight.item() == weights[1]


def test_a_teacher_answers_each_text_once(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXSEM_CACHE", str(tmp_path))
    asked = []

    def lengths(texts):
        asked.extend(texts)
        return torch.tensor([[float(len(text))] for text in texts])

    teachers.cached("lengths", ["ox", "dog", "ox"], lengths)
    assert teachers.cached("lengths", ["horse", "dog"], lengths).tolist() == [[5], [3]]
    assert asked == ["ox", "dog", "horse"]


def test_a_part_that_learned_from_a_data_set_for_scoring_is_refused():
    run = Run(Bundle())
    with pytest.raises(DataError, match="McRae feature norms"):
        train_part(run, "vectors", lambda _: Trained({"vectors": torch.ones(1)}, ["visa", "mcrae"]))
    assert not run.bundle.records


def test_the_shipped_parts_learned_only_from_what_they_may(engine):
    assert all(DATA_SETS[key].trainable for record in engine.bundle.records.values() for key in record.data)


def test_an_adapted_part_keeps_its_preset(tmp_path):
    base = Bundle.read()
    base.records["paraphrase"] = base.records["paraphrase"].model_copy(update={"preset": "paper"})
    base.write(tmp_path / "base", "")

    def unchanged(run):
        return Trained(run.bundle.network("paraphrase", ParaphraseModel), [])

    adapt("paraphrase", tmp_path / "adapted", unchanged, base=tmp_path / "base")
    assert Bundle.read(tmp_path / "adapted").records["paraphrase"].preset == "paper"
