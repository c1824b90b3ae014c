import torch

from lexsem.training import teachers
from lexsem.training.recipe import fit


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
