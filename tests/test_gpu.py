"""Tests that take `gpu` run on a simulated one everywhere, and on a real one under the mark `cuda`."""

import multiprocessing
import random
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pytest
import torch

from lexsem import LexSem
from lexsem.models.api import tasks
from lexsem.models.errors import DeviceError, InputError
from lexsem.models.runtime.gpu import Gpu
from lexsem.training import teachers
from lexsem.training.device import current_device, mixed_precision, training_on
from lexsem.training.recipe import fit, shuffled
from tests.simulated_gpu import CAPABILITIES, CUDA, PRODUCTS, simulating
from tests.test_engine import assert_alike

REAL = pytest.param(
    "real", marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.device_count(), reason="no GPU")]
)
LISTED = ["poodle", "dog", "spoon", "justice", "oak", "violin", "hot", "potato"]
WORDS = [*LISTED, "yam fryer", "crane (bird)", "xqzzy", "Geese", "bat.n.05", "spelt milk", ""]
WORDS += [{"text": "crane", "context": "The crane lifted steel beams onto the building site."}]
QUESTIONS = [
    *((task, task.required_options) for task in tasks.TASKS),
    (tasks.ATTRIBUTES, {"top_k": 5, "type": "part", "pos": "noun"}),
    (tasks.ENTAILMENT, {"explain": True}),
    (tasks.PARAPHRASE, {"relation": "purpose", "w_l": 0.1}),
    (tasks.HYPERNYMS, {"candidates": ["animal", "tool", "smart home device", "drink"], "top_k": 4}),
    (tasks.SIMILARITY, {"explain": True}),
]


def items(task, words=WORDS, count=32):
    rng = random.Random(0)
    firsts = ([word for word in words if isinstance(word, str) or not task.free_text] * count)[:count]
    return firsts if task.terms == 1 else [(word, rng.choice(words)) for word in firsts]


@pytest.fixture
def simulated():
    with simulating("H100") as gpu:
        yield gpu


@pytest.fixture(params=[*CAPABILITIES, REAL])
def gpu(request):
    with nullcontext() if request.param == "real" else simulating(request.param):
        yield request.param


@pytest.fixture(scope="module")
def engines():
    return {}


def on_cuda(engines, kind):
    if kind not in engines:
        engines[kind] = LexSem.load(device="cuda")
        engines[kind].warm_up()
    return engines[kind]


def clearly_explained(engine, answer):
    """Without the attributes that a term has or lacks only just, which rounding may move between the lists."""
    if explanation := answer.get("explanation"):
        scores, names = engine.attribute_matrix([term["sense"] or term["text"] for term in answer["terms"]])
        is_doubtful = dict(zip(names, (abs(scores - 0.7) < 0.06).any(0), strict=True))
        for side in "shared", "only_first", "only_second":
            explanation[side] = [entry for entry in explanation[side] if not is_doubtful[entry["name"]]]
    return answer


@pytest.mark.parametrize(("task", "options"), QUESTIONS, ids=[f"{task.name} {list(o)}" for task, o in QUESTIONS])
def test_a_gpu_answers_as_the_cpu_does(gpu, engines, engine, task, options):
    batch = items(task)
    answers = on_cuda(engines, gpu).ask(task, batch, **options), engine.ask(task, batch, **options)
    for there, here in zip(*answers, strict=True):
        assert_alike(*(clearly_explained(engine, asdict(answer)) for answer in (there, here)), 0.06)


def test_a_gpu_gives_the_same_attribute_matrix(gpu, engines, engine):
    there, here = (each.attribute_matrix(WORDS).values for each in (on_cuda(engines, gpu), engine))
    np.testing.assert_allclose(there, here, atol=0.06)


def test_dictionary_terms_go_up_once_and_only_answers_come_down(simulated, engines):
    engine = on_cuda(engines, "H100")
    simulated.counts.clear()
    engine.attributes(items(tasks.ATTRIBUTES, LISTED), top_k=5)
    assert (simulated.counts["uploads"], simulated.counts["downloads"], simulated.counts["waits"]) == (1, 2, 0)


@pytest.mark.parametrize("task", tasks.TASKS, ids=lambda task: task.name)
def test_transfers_do_not_grow_with_the_batch(simulated, engines, task):
    engine, crossings = on_cuda(engines, "H100"), []
    for copies in 1, 1, 6:  # the first may fill a cache
        simulated.counts.clear()
        engine.ask(task, items(task, count=16) * copies, **task.required_options)
        crossings.append(sum(simulated.counts[kind] for kind in ("uploads", "downloads", "waits")))
    assert crossings[2] < 1.5 * crossings[1] if task.uses_gpu else not any(crossings)


def test_a_batch_that_does_not_fit_is_split(simulated, engines):
    engine, batch = on_cuda(engines, "H100"), items(tasks.ATTRIBUTES, LISTED, 100)
    whole, simulated.room = engine.attributes(batch), 15 * len(engine.info()["attributes"])
    for one, other in zip(engine.attributes(batch), whole, strict=True):
        assert_alike(asdict(one), asdict(other), 0.005)
    assert simulated.counts["out of memory"] == 3


@pytest.mark.parametrize("seed", range(20))
def test_no_item_is_lost_or_repeated_as_memory_comes_and_goes(seed):
    rng = random.Random(seed)

    def on_gpu(batch):
        if len(batch) > rng.randrange(12):
            raise torch.OutOfMemoryError
        return list(batch)

    assert Gpu(torch.device("cuda"), None, optional=True).run(range(50), on_gpu, list) == list(range(50))


def assert_all_alike(answers, expected):
    for one, other in zip(answers, expected, strict=True):
        assert_alike(asdict(one), asdict(other), 0.06)


@pytest.mark.parametrize("status", ["CUBLAS_STATUS_ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED"])
@pytest.mark.parametrize("most_rows", [30, 0])
def test_on_a_nearly_full_card_a_batch_is_halved_and_then_left_to_the_cpu(
    simulated, engines, engine, status, most_rows
):
    on_gpu, batch, tried = on_cuda(engines, "H100"), items(tasks.ATTRIBUTES, LISTED, 100), []

    def fault(name, operands):
        if name in PRODUCTS and len(operands[0]) > most_rows:
            tried.append(len(operands[0]))
            return f"CUDA error: {status} when calling `cublasCreate(handle)`"
        return None

    simulated.fault = fault
    assert_all_alike(on_gpu.attributes(batch, top_k=3), engine.attributes(batch, top_k=3))
    assert tried == ([100, 50] if most_rows else [100, 50, 25, 12, 6, 3, 1])
    assert not on_gpu.device_lost
    assert on_gpu.info()["device"] == "cuda"


def test_an_error_that_passes_costs_the_gpu_one_batch(simulated, engines, engine):
    on_gpu, errors = on_cuda(engines, "H100"), ["CUDA error: CUBLAS_STATUS_EXECUTION_FAILED"]
    simulated.fault = lambda name, _: errors.pop() if errors else None
    assert_all_alike(on_gpu.attributes(LISTED, top_k=3), engine.attributes(LISTED, top_k=3))
    assert (simulated.counts["faults"], on_gpu.device_lost) == (1, False)
    simulated.counts.clear()
    on_gpu.attributes(LISTED)
    assert simulated.counts["operations"]


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_after_a_permanent_error_auto_uses_the_cpu_and_cuda_refuses(simulated, engine, device):
    on_gpu, batch = LexSem.load(device=device), items(tasks.ATTRIBUTES, LISTED, 64)
    expected = engine.attributes(batch, top_k=3)
    on_gpu.attributes(batch)
    assert not on_gpu.device_lost
    simulated.fault = lambda *_: "CUDA error: an illegal memory access was encountered"
    assert_all_alike(on_gpu.attributes(batch, top_k=3), expected)
    assert on_gpu.device_lost
    simulated.counts.clear()
    if device == "auto":
        assert on_gpu.attributes(batch, top_k=3) == expected
        assert on_gpu.info()["device"] == "cpu"
    else:
        with pytest.raises(DeviceError, match="stopped working"):
            on_gpu.attributes(batch)
    assert not +simulated.counts


def test_auto_starts_the_gpu_only_for_a_large_batch(simulated):
    engine = LexSem.load(device="auto")
    for task in tasks.TASKS:
        engine.ask(task, items(task, count=1), **task.required_options)
    assert not +simulated.counts
    engine.attributes(["dog"] * 64)
    assert simulated.counts["operations"]
    assert engine.info()["device"] == "cuda"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not start")
def test_a_gpu_that_does_not_start_is_an_error_only_if_it_was_asked_for(monkeypatch, caplog):
    def refuse():
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", refuse)
    engine = LexSem.load(device="auto")
    assert engine.attributes(["dog"] * 64)[0].terms[0].lemma == "dog"
    assert engine.info()["device"] == "cpu"
    assert "too old" in caplog.text
    engine.gpu.optional, engine.gpu.by_process = False, {}
    with pytest.raises(InputError, match="cannot be used: The NVIDIA driver"):
        engine.warm_up()


def load_then_fork():
    torch.set_num_threads(1)
    engine = LexSem.load(device="cuda")
    worker = multiprocessing.get_context("fork").Process(target=engine.warm_up)
    worker.start()
    worker.join()
    assert worker.exitcode == 0


@pytest.mark.parametrize("kind", [REAL])
def test_a_worker_forked_after_loading_can_start_the_gpu(kind):
    parent = multiprocessing.get_context("spawn").Process(target=load_then_fork)
    parent.start()
    parent.join()
    assert parent.exitcode == 0


def test_a_network_trains_on_the_gpu_and_comes_back(gpu):
    torch.manual_seed(0)
    model, inputs, computed = torch.nn.Linear(3, 1), torch.randn(256, 3), set()
    targets = inputs @ torch.tensor([1.0, -2.0, 0.5])

    def loss(rows):
        with mixed_precision():
            outputs = model(inputs[rows].to(current_device()))[:, 0]
        computed.add((outputs.device.type, outputs.dtype))
        return (targets[rows].to(current_device()) - outputs).square().mean()

    with training_on(CUDA):
        fit(model, "test", batches=lambda: shuffled(256, 32), loss=loss, epochs=15, rate=0.1)
    assert computed == {("cuda", torch.bfloat16 if torch.cuda.get_device_capability(CUDA) >= (8, 0) else torch.float)}
    assert model.weight.is_cpu
    assert torch.corrcoef(torch.stack([model(inputs)[:, 0], targets]))[0, 1] > 0.999


def test_a_teacher_runs_on_the_gpu(gpu, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    folder, places = tmp_path / "teacher", set()
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.BertModel(transformers.BertConfig(vocab_size=7, **sizes)).save_pretrained(folder)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dog", "house"]
    transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    monkeypatch.setattr(teachers, "EMBEDDER", str(folder))
    vectors = []
    for device in "cpu", "cuda":
        monkeypatch.setenv("LEXSEM_CACHE", str(tmp_path / device))
        teachers.pretrained.cache_clear()
        with training_on(torch.device(device)):
            vectors.append(teachers.embed(["dog", "dog house"]))
            places.add(teachers.pretrained(str(folder), "AutoModel")[1].device.type)
    assert places == {"cpu", "cuda"}
    assert torch.allclose(*vectors, atol=0.03)
