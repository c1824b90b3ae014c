"""The engine neither changes the state of the program that hosts it, nor depends on that state."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from threading import Barrier

import host_programs
import numpy as np
import pytest
import torch
from host_programs import every_task

from benchmarks.soak import agree
from lexsem import LexSem
from lexsem.models.api.tasks import Limits
from lexsem.models.bundle import Bundle
from lexsem.models.errors import BundleError
from lexsem.models.runtime import precision
from lexsem.models.runtime.isolation import standard_settings
from lexsem.models.runtime.network import in_blocks, linear
from lexsem.models.runtime.precision import IntegerLinear


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "autocast": partial(torch.autocast, "cpu"),
    "float64": partial(default_dtype, torch.float64),
    "float16": partial(default_dtype, torch.float16),
    "bfloat16": partial(default_dtype, torch.bfloat16),
    "device": partial(torch.device, "meta"),
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "numpy errors": partial(np.errstate, all="raise"),
}


def run(program):
    env = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    env["OMP_WAIT_POLICY"] = "passive"  # spinning threads crawl on a busy machine
    done = subprocess.run([sys.executable, host_programs.__file__, program], env=env, capture_output=True, text=True)
    assert not done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def bundle():
    return Bundle.read()


@pytest.fixture(scope="module")
def expected(engine):
    return every_task(engine)


@contextmanager
def reduced_precision():
    """As on a CPU with eight-bit and bfloat16 instructions."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(precision, "has_avx512", lambda: True)
        patch.setattr(precision, "most_levels", lambda: precision.AVX2_LEVELS)
        patch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
        yield


@pytest.fixture(scope="module")
def expected_in_reduced_precision(bundle):
    with reduced_precision():
        engine = LexSem(bundle, device="cpu")
        assert any(isinstance(layer, IntegerLinear) for layer in engine.networks.space.modules())
        assert engine.networks.entailment.dtype == torch.bfloat16
        return every_task(engine, large=0)


def test_forked_and_spawned_workers_answer_as_their_parent_does(expected):
    found = run("workers")
    assert found.pop("threads") == 2
    assert {name: agree(answers, expected) for name, answers in found.items()} == dict.fromkeys(found, True)


def test_import_load_and_calls_change_no_global_state():
    assert run("changes") == {"import": [], "load": [], "calls": [], "collecting": [True]}


def test_settings_made_before_the_import_change_no_answer(expected):
    assert agree(run("settings_before_import"), expected)


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_hosts_settings_change_no_answer(bundle, expected, setting):
    with SETTINGS[setting]():
        engine = LexSem(bundle, device="cpu")
        assert every_task(engine) == expected
    assert every_task(engine) == expected


@pytest.mark.parametrize("settings", [("bfloat16", "autocast", "device"), ("float16", "inference_mode")], ids="+".join)
def test_nor_do_they_in_reduced_precision(bundle, expected_in_reduced_precision, settings):
    with reduced_precision(), ExitStack() as host:
        for setting in settings:
            host.enter_context(SETTINGS[setting]())
        assert every_task(LexSem(bundle, device="cpu"), large=0) == expected_in_reduced_precision


def test_the_hosts_settings_hold_again_after_a_call(engine):
    with default_dtype(torch.float64), torch.autocast("cpu"), torch.device("meta"):
        engine.attributes(["yam fryer"])
        made = torch.ones(1)
        assert (made.dtype, made.is_meta) == (torch.float64, True)
        assert torch.is_autocast_enabled("cpu")
        assert torch.is_grad_enabled()


@pytest.mark.parametrize("default", [torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.tensor([0.1234567, 1e6]),
        lambda: torch.full((2,), fill_value=1e6),
        lambda: torch.arange(70_000, 70_003) / 7,
        lambda: 0.1234567 * torch.tensor([True]),
        lambda: 1 / torch.tensor([3]),
        lambda: torch.tensor([70_001]).log(),
        lambda: torch.where(torch.tensor([True]), 0.1234567, 0.0),
        lambda: torch.ones(1).half() * 2,
        lambda: torch.ones(1).double() * 2,
        lambda: torch.ones(1).bfloat16().to(torch.float16),
        lambda: torch.tensor(np.array([0.1])),
    ],
)
def test_a_default_dtype_costs_no_precision(default, make):
    with default_dtype(default), standard_settings():
        found = make()
    torch.testing.assert_close(found, make())


def test_threads_with_their_own_settings_share_an_engine_from_its_first_call(bundle, expected):
    engine = LexSem(bundle, device="cpu")
    settings = [nullcontext, SETTINGS["autocast"], SETTINGS["device"], torch.inference_mode]
    start = Barrier(len(settings))

    def ask(setting):
        with setting():
            start.wait()
            return every_task(engine)

    with ThreadPoolExecutor(len(settings)) as threads:
        assert list(threads.map(ask, settings)) == [expected] * len(settings)


def test_an_engine_pickles_by_its_path_and_refuses_a_changed_bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = Bundle.read()
    own.write(tmp_path / "own", "")
    engine = LexSem.load("own", device="cpu", limits=Limits(max_term_chars=5))
    pickled, never_opened = pickle.dumps(engine), pickle.dumps(LexSem.load("own", device="cpu"))
    assert len(pickled) < 1000
    monkeypatch.chdir(tmp_path.parent)
    copy = pickle.loads(pickled)
    assert copy.attributes(["dog", "poodle"]) == engine.attributes(["dog", "poodle"])
    assert pickle.loads(pickled) is copy

    own.records["attributes"].config["threshold"] = 0.123
    own.write(tmp_path / "own", "")
    with pytest.raises(BundleError, match="has changed"):
        pickle.loads(never_opened).attributes(["dog"])


def test_batches_of_any_size_need_few_compiled_kernels(monkeypatch):
    monkeypatch.setattr("lexsem.models.runtime.network.ONEDNN_IS_FASTER", torch.backends.mkldnn.is_available())
    sizes = set()
    for count in range(1, 600):
        rows = torch.arange(count)[:, None]
        assert torch.equal(in_blocks(lambda block: sizes.add(len(block)) or 2 * block, rows), 2 * rows)
    assert len(sizes) <= 5
    generator = torch.Generator().manual_seed(0)
    inputs, weight = torch.rand(67, 256, generator=generator), torch.rand(512, 256, generator=generator)
    with torch.inference_mode():
        torch.testing.assert_close(linear(inputs, weight), inputs @ weight.T, rtol=1e-4, atol=0)
